package dev.rdmaspring.transport.internal.buffer;

import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * One allocation of the pool, which is cut into blocks of one size and is registered with an adapter as a whole. The garbage collector
 * owns the memory, so no view can outlive it. Equal only to itself.
 */
public final class Slab {
    final BufferPool pool;
    final int blockCount;

    /** The blocks whose handles were never closed. They are not reused, since their views may live on. */
    final AtomicInteger lostBlocks = new AtomicInteger();

    private final ByteBuffer memory;
    private volatile boolean dropped;

    Slab(BufferPool pool, ByteBuffer memory, int blockCount) {
        this.pool = pool;
        this.memory = memory;
        this.blockCount = blockCount;
    }

    /** All of it. It is on the heap, and cannot be registered, only while direct memory is short. */
    public ByteBuffer memory() {
        return memory;
    }

    /** Whether the pool has let go of it. No block of it is in use then, and its registrations should be closed. */
    public boolean isDropped() {
        return dropped;
    }

    void drop() {
        dropped = true;
    }

    /** Tells health why it could not be registered, in a sentence that names the limit. */
    public void onRegistrationRefused(String why) {
        pool.lockedMemoryShortage.note(why);
    }
}
