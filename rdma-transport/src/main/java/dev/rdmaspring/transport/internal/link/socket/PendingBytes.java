package dev.rdmaspring.transport.internal.link.socket;

import java.nio.ByteBuffer;

/** The bytes that one link still needs from a buffer that it shares with the others. */
final class PendingBytes {
    private byte[] bytes = {};
    private int start;
    private int end;

    void keep(ByteBuffer buffer, int from, int to) {
        start = 0;
        end = to - from;
        if (end > bytes.length) {
            bytes = new byte[Integer.highestOneBit(2 * end - 1)];
        }
        if (end > 0) {
            buffer.get(from, bytes, 0, end);
        }
    }

    /** Copies the bytes to the start of the buffer, whose position stays. */
    void copyTo(ByteBuffer buffer) {
        if (end > start) {
            buffer.put(0, bytes, start, end - start);
        }
    }

    void skip(int count) {
        start += count;
    }

    int size() {
        return end - start;
    }

    boolean isEmpty() {
        return end == start;
    }
}
