package dev.rdmaspring.transport.internal.link.shm;

import java.nio.ByteBuffer;

/** The reading end of a ring. The peer can rewrite the memory at any moment, so each header is read once. */
final class RingReader {
    /** The writer hears of room in steps, so that a small packet costs no cache line for that. A full ring holds several. */
    private static final int PUBLISH_STEP = 32 << 10;

    private final ByteBuffer memory;
    private final int base;
    private final int headAt;
    private long head;
    private long published;
    private int packets;

    RingReader(ByteBuffer memory, int writer) {
        this.memory = memory;
        base = Layout.ring(writer);
        headAt = Layout.head(writer);
    }

    /** The length of the next packet, or 0 if there is none yet. */
    int nextLength() {
        long header = (long) Layout.WORDS.getAcquire(memory, offset() - Layout.HEADER);
        int length = (int) header;
        if (header != 0 && ((int) (header >>> 32) != packets + 1 || length <= 0 || length > Layout.MAX_PACKET)) {
            throw new Corruption("a packet has a bad number or length");
        }
        return length;
    }

    /** Where the next packet starts. */
    int offset() {
        return base + ((int) head & (Layout.RING - 1)) + Layout.HEADER;
    }

    void skip(int length) {
        packets++;
        head += Layout.span(length);
    }

    /** Gives the writer the room of what has been skipped, and returns whether it did. */
    boolean publishIfDue() {
        if (head - published < PUBLISH_STEP) {
            return false;
        }
        published = head;
        Layout.WORDS.setRelease(memory, headAt, head);
        return true;
    }
}
