package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.internal.buffer.Block;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.message.Counters;
import dev.rdmaspring.transport.internal.send.Outbound;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Puts the bytes of blocks into a packet: by reference where the link can, and neighbours together. */
final class PacketContent {
    private final Counters counters;

    // What has been added and is not in the packet yet.
    private @Nullable Block block;
    private int offset;
    private int length;
    private int at;
    private int payload;
    private boolean mustCopy;

    PacketContent(Counters counters) {
        this.counters = counters;
    }

    /** Adds bytes of a descriptor's block, of which so many are payload, at an index of the packet. */
    void add(Link link, ByteBuffer packet, int index, Outbound descriptor, int from, int bytes, int ofPayload) {
        if (descriptor.block != block || from != offset + length || index != at + length) {
            flush(link, packet);
            block = descriptor.block;
            offset = from;
            at = index;
            // The link may read after the message has ended, when the application has its buffer back.
            mustCopy = descriptor.borrowed;
        }
        length += bytes;
        payload += ofPayload;
    }

    /** Whether the link can take no further range by reference into this packet. */
    boolean isFull(Link link, ByteBuffer packet) {
        flush(link, packet);
        return link.hasUsedAllAttachments();
    }

    /** Must precede the packet's commit. */
    void flush(Link link, ByteBuffer packet) {
        if (block != null && (mustCopy || !link.attach(at, block, offset, length))) {
            packet.put(at, block.memory, offset, length);
            counters.onCopiedOut(payload);
        }
        block = null;
        length = 0;
        payload = 0;
    }
}
