package dev.rdmaspring.transport.internal.buffer;

import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.internal.loop.Throttle;
import dev.rdmaspring.transport.internal.loop.Unreachable;
import java.lang.ref.Cleaner;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A handle that holds one reference to a block. */
public final class PooledBuffer implements RdmaBuffer {
    private final Reference reference;
    private final int offset;
    private final int size;
    private final Cleaner.@Nullable Cleanable watch;

    private PooledBuffer(Block block, int offset, int size, boolean watched) {
        this.reference = new Reference(block, size);
        this.offset = offset;
        this.size = size;
        watch = watched ? Unreachable.watch(this, reference) : null;
    }

    /** A handle for the application to close. It takes over the caller's reference. */
    public static PooledBuffer owned(Block block, int offset, int size) {
        return new PooledBuffer(block, offset, size, true);
    }

    /** A handle that the engine will close. It takes over the caller's reference. */
    public static PooledBuffer lent(Block block, int offset, int size) {
        return new PooledBuffer(block, offset, size, false);
    }

    /** Checks that a buffer is one of ours. */
    public static PooledBuffer of(RdmaBuffer buffer) {
        if (buffer instanceof PooledBuffer pooled) {
            return pooled;
        }
        throw new IllegalArgumentException("A %s cannot be sent. Get an RdmaBuffer from allocate."
                .formatted(buffer.getClass().getName()));
    }

    /** Where its bytes start in its block. */
    public int offset() {
        return offset;
    }

    /** Its block, with a new reference for the caller. */
    public Block retainBlock() {
        return reference.retain();
    }

    public boolean isOpen() {
        return reference.state.get() >= 0;
    }

    /** Closes it while somebody may still use a view, so that its memory is never reused. */
    public void orphan() {
        if (isOpen()) {
            reference.block.markLost();
        }
        close();
    }

    @Override
    public int size() {
        return size;
    }

    @Override
    public ByteBuffer memory() {
        reference.checkOpen();
        return reference.block.memory.slice(offset, size).order(ByteOrder.LITTLE_ENDIAN);
    }

    @Override
    public RdmaBuffer retain(int from, int length) {
        Objects.checkFromIndexSize(from, /* size= */ length, /* length= */ size);
        return owned(retainBlock(), offset + from, length);
    }

    @Override
    public void close() {
        reference.close();
        if (watch != null) {
            watch.clean();
        }
    }

    @Override
    public String toString() {
        return "RdmaBuffer of " + size + " bytes";
    }

    /** Apart from the handle, so that it can run when the handle is unreachable. */
    private static final class Reference implements Runnable {
        private static final int CLOSED = Integer.MIN_VALUE;

        final Block block;
        private final int size;

        /** Counts the threads that are retaining the block, so that a close cannot free it under them. */
        private final AtomicInteger state = new AtomicInteger();

        Reference(Block block, int size) {
            this.block = block;
            this.size = size;
        }

        void checkOpen() {
            check(state.get());
        }

        private static int check(int state) {
            if (state < 0) {
                throw new IllegalStateException(
                        "The RdmaBuffer is closed. To keep one beyond a listener's call, or after returning it as a reply, use retain().");
            }
            return state;
        }

        Block retain() {
            state.updateAndGet(now -> check(now) + 1);
            block.retain();
            if (state.decrementAndGet() == CLOSED) {
                block.release();
            }
            return block;
        }

        void close() {
            if (state.getAndUpdate(now -> now | CLOSED) == 0) {
                block.release();
            }
        }

        @Override
        public void run() {
            if (state.get() >= 0) {
                block.markLost();
                close();
                Leaks.report(size);
            }
        }
    }

    private static final class Leaks {

        private static final Logger log = LoggerFactory.getLogger(RdmaBuffer.class);
        private static final Throttle THROTTLE = new Throttle();

        static void report(int size) {
            String suffix = THROTTLE.pass(System.nanoTime());
            if (suffix != null) {
                log.warn(
                        "An RdmaBuffer of {} bytes was never closed, and has been reclaimed. Close what allocate, retain and a request return{}",
                        size,
                        suffix);
            }
        }
    }
}
