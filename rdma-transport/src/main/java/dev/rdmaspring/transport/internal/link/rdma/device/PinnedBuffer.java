package dev.rdmaspring.transport.internal.link.rdma.device;

import dev.rdmaspring.transport.internal.verbs.MemoryRegion;
import java.nio.ByteBuffer;

/** Memory for queue pairs' own buffers, with its registration. */
record PinnedBuffer(ByteBuffer memory, MemoryRegion region) {}
