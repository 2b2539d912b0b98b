package dev.rdmaspring.transport.internal.stream;

import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.internal.loop.Unreachable;
import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** The bytes of a stream's items, joined. One thread reads it, and any may close it. */
final class ItemInputStream extends InputStream {
    private final Cursor cursor;
    private final Cleaner.Cleanable closer;
    private final byte[] one = new byte[1];

    ItemInputStream(SessionStream stream) {
        cursor = new Cursor(stream);
        closer = Unreachable.watch(this, cursor::close);
    }

    @Override
    public int read() throws IOException {
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
        Objects.checkFromIndexSize(offset, /* size= */ length, /* length= */ bytes.length);
        try {
            return length == 0 ? 0 : cursor.read(bytes, offset, length);
        } catch (RdmaSendException e) {
            throw new IOException(e.getMessage(), e);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    @Override
    public int available() {
        return cursor.rest.remaining();
    }

    @Override
    public void close() {
        closer.clean();
    }

    /** Apart from the stream, so that it can be closed when that is unreachable. */
    private static final class Cursor {
        private static final ByteBuffer NOTHING = ByteBuffer.allocate(0);

        private final SessionStream stream;
        private final BlockingReader items;

        /** Keeps a close from freeing the memory that is being read. The loop never takes it. */
        private final Lock lock = new ReentrantLock();

        private ByteBuffer rest = NOTHING;
        private boolean complete;

        Cursor(SessionStream stream) {
            this.stream = stream;
            items = new BlockingReader(stream);
        }

        int read(byte[] bytes, int offset, int length) {
            lock.lock();
            try {
                while (!rest.hasRemaining()) {
                    release();
                    complete = complete || !items.advance();
                    if (complete) {
                        return -1;
                    }
                    rest = stream.reader.item.payload();
                }
                int count = Math.min(length, rest.remaining());
                rest.get(bytes, offset, count);
                return count;
            } finally {
                lock.unlock();
            }
        }

        private void release() {
            rest = NOTHING;
            stream.reader.item.release();
        }

        void close() {
            // This wakes a thread that waits with the lock.
            stream.closeReader();
            lock.lock();
            try {
                release();
            } finally {
                lock.unlock();
            }
        }
    }
}
