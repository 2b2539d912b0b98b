package dev.rdmaspring.transport.internal.link.rdma.device;

import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.SetupFailures;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Iterator;

/**
 * One loop's source of page-aligned memory. The garbage collector owns it, so a view that outlives its link cannot
 * crash the JVM. A few buffers are kept for reuse, or redialling an absent peer would pile them up between collections.
 */
final class RingAllocator {
    private static final int SPARES = 8;
    private static final long SPARE_BYTES = 16 << 20;

    private final ArrayDeque<ByteBuffer> spares = new ArrayDeque<>();

    ByteBuffer take(int bytes) {
        for (Iterator<ByteBuffer> each = spares.iterator(); each.hasNext(); ) {
            ByteBuffer spare = each.next();
            if (spare.capacity() == bytes) {
                each.remove();
                return spare;
            }
        }
        try {
            return ByteBuffer.allocateDirect(bytes + QueueSizes.PAGE - 1).alignedSlice(QueueSizes.PAGE);
        } catch (OutOfMemoryError e) {
            throw new RdmaException(SetupFailures.directMemory(bytes), e);
        }
    }

    /** Takes back memory that no adapter can reach any more. */
    void give(ByteBuffer memory) {
        spares.addFirst(memory);
        while (spares.size() > SPARES
                || spares.stream().mapToLong(ByteBuffer::capacity).sum() > SPARE_BYTES) {
            spares.removeLast();
        }
    }
}
