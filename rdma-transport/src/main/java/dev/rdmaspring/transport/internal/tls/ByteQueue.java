package dev.rdmaspring.transport.internal.tls;

import java.nio.ByteBuffer;

/** Bytes that one link keeps between its turns. */
final class ByteQueue {
    private byte[] bytes = {};
    private int start;
    private int end;

    /** Takes all that remains of the buffer. */
    void add(ByteBuffer from) {
        int count = from.remaining();
        if (end + count > bytes.length) {
            int size = size();
            byte[] room = size + count > bytes.length ? new byte[Math.max(size + count, 2 * size)] : bytes;
            System.arraycopy(bytes, start, room, 0, size);
            bytes = room;
            start = 0;
            end = size;
        }
        from.get(bytes, end, count);
        end += count;
    }

    /** Moves as many as fit. */
    void moveTo(ByteBuffer into) {
        int count = Math.min(size(), into.remaining());
        into.put(bytes, start, count);
        start += count;
    }

    /** Takes all of them, and gives up its memory. */
    ByteBuffer takeAll() {
        ByteBuffer all = ByteBuffer.wrap(bytes, start, size());
        bytes = new byte[0];
        start = 0;
        end = 0;
        return all;
    }

    int size() {
        return end - start;
    }

    boolean isEmpty() {
        return start == end;
    }
}
