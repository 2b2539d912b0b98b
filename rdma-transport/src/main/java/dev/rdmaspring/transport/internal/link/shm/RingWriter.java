package dev.rdmaspring.transport.internal.link.shm;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** The writing end of a ring. */
final class RingWriter {
    /** The longest packet, and the line after it, whose header is cleared. */
    private static final int ROOM_NEEDED = Layout.span(Layout.MAX_PACKET) + Layout.LINE;

    private final ByteBuffer memory;
    private final ByteBuffer view;
    private final int base;
    private final int headAt;
    private long tail;
    private long head;
    private int packets;

    RingWriter(ByteBuffer memory, int end) {
        this.memory = memory;
        view = memory.duplicate().order(ByteOrder.LITTLE_ENDIAN);
        base = Layout.ring(end);
        headAt = Layout.head(end);
    }

    boolean hasRoom() {
        if (tail - head > Layout.RING - ROOM_NEEDED) {
            long claimed = (long) Layout.WORDS.getAcquire(memory, headAt);
            if (claimed < head || claimed > tail) {
                throw new Corruption("its reading position is out of range");
            }
            head = claimed;
        }
        return tail - head <= Layout.RING - ROOM_NEEDED;
    }

    /** Once there is room. */
    ByteBuffer claim() {
        int start = offsetOf(tail) + Layout.HEADER;
        return view.limit(start + Layout.MAX_PACKET).position(start);
    }

    void commit() {
        int at = offsetOf(tail);
        int length = view.position() - at - Layout.HEADER;
        tail += Layout.span(length);
        // What an earlier lap left there must not be taken for a header.
        Layout.WORDS.set(memory, offsetOf(tail), 0L);
        Layout.WORDS.setRelease(memory, at, (long) ++packets << 32 | length);
    }

    private int offsetOf(long position) {
        return base + ((int) position & (Layout.RING - 1));
    }
}
