package dev.rdmaspring.transport.internal.buffer;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.atomic.AtomicInteger;

/** A part of a {@link Slab} that returns to the pool when its last reference is released. Thread-safe. */
public final class Block {
    /** The one shared, little-endian view, for access by absolute index. */
    public final ByteBuffer memory;

    public final Slab slab;

    /** Where it starts in its slab. */
    public final int slabOffset;

    private final AtomicInteger references = new AtomicInteger();
    private volatile boolean lost;

    Block(Slab slab, int slabOffset, int capacity) {
        this.slab = slab;
        this.slabOffset = slabOffset;
        memory = slab.memory().slice(slabOffset, capacity).order(ByteOrder.LITTLE_ENDIAN);
    }

    public int capacity() {
        return memory.capacity();
    }

    /** Adds a reference. The caller must have one. */
    public Block retain() {
        references.incrementAndGet();
        return this;
    }

    public void release() {
        int left = references.decrementAndGet();
        if (left == 0) {
            slab.pool.give(this, lost);
        } else if (left < 0) {
            throw new IllegalStateException("A block was released twice");
        }
    }

    /** Whether anybody but the caller has a reference. */
    public boolean isShared() {
        return references.get() > 1;
    }

    /** Keeps it from ever being reused, because somebody may hold a view that no reference covers. */
    public void markLost() {
        lost = true;
    }
}
