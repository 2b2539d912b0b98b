package dev.rdmaspring.transport.internal.buffer;

import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A transport's memory for payloads. It sets no bound of its own: budgets and credit bound what is taken, and what lies idle is
 * dropped. No method waits for a lock. Thread-safe.
 */
public final class BufferPool {
    /** The largest block. */
    public static final int MAX_SIZE = 1 << 30;

    private static final int SMALLEST_SHIFT = 7;

    /** Up to this size, blocks are powers of two and share slabs. Larger ones come in four steps to each doubling. */
    private static final int SHARED_SHIFT = 16;

    private static final int SLAB_SIZE = 256 << 10;
    private static final int PAGE = 4096;
    private static final long IDLE_NANOS = 2_000_000_000;

    /** The JVM collects garbage and sleeps before it refuses direct memory, so it is not asked again at once. */
    private static final long RETRY_NANOS = 10_000_000_000L;

    final Shortage lockedMemoryShortage;
    private final Shortage directMemoryShortage;
    private final LongSupplier clock;
    private final SizeClass[] sizes = new SizeClass[indexOf(MAX_SIZE) + 1];
    private final AtomicLong lastTrim;
    private final AtomicLong pooledBytes = new AtomicLong();
    private final LongAdder usedBytes = new LongAdder();

    /** The least size that was refused lately. */
    private volatile int refusedSize;

    public BufferPool(LongSupplier clock) {
        this.clock = clock;
        lastTrim = new AtomicLong(clock.getAsLong());
        lockedMemoryShortage = new Shortage(clock);
        directMemoryShortage = new Shortage(clock);
        Arrays.setAll(sizes, index -> new SizeClass());
    }

    /** The size of the block that holds this many bytes. */
    public static int capacityFor(int size) {
        int step = size <= 1 << SHARED_SHIFT
                ? Integer.highestOneBit(Math.max(1 << SMALLEST_SHIFT, 2 * size - 1))
                : Integer.highestOneBit(size - 1) >> 2;
        return (Math.max(1, size) + step - 1) & -step;
    }

    private static int indexOf(int capacity) {
        int shift = 31 - Integer.numberOfLeadingZeros(capacity);
        return capacity <= 1 << SHARED_SHIFT
                ? shift - SMALLEST_SHIFT
                : SHARED_SHIFT - SMALLEST_SHIFT + 4 * (shift - SHARED_SHIFT) + ((capacity >> (shift - 2)) & 3);
    }

    /**
     * A block with one reference. While direct memory is short it is on the heap, which works but is copied once more.
     *
     * @throws OutOfMemoryError if the heap has no room either
     */
    public Block take(int size) {
        Block block = takeDirect(size);
        if (block == null) {
            block = lend(new Block(new Slab(this, ByteBuffer.allocate(size), 1), 0, size));
        }
        return block;
    }

    /** As {@link #take}, or null if direct memory is short. */
    public @Nullable Block takeDirect(int size) {
        int capacity = capacityFor(size);
        SizeClass sizeClass = sizes[indexOf(capacity)];
        sizeClass.wanted = true;
        Block block = sizeClass.idle.pollFirst();
        if (block == null) {
            int slabSize = capacity <= 1 << SHARED_SHIFT ? SLAB_SIZE : capacity;
            ByteBuffer memory = sizeClass.revive();
            memory = memory != null ? memory : allocate(slabSize);
            if (memory == null) {
                return null;
            }
            Slab slab = new Slab(this, memory.alignedSlice(PAGE).slice(0, slabSize), slabSize / capacity);
            sizeClass.allocations.put(slab, memory);
            pooledBytes.addAndGet(slabSize);
            for (int offset = capacity; offset < slabSize; offset += capacity) {
                sizeClass.idle.addLast(new Block(slab, offset, capacity));
            }
            block = new Block(slab, 0, capacity);
        }
        return lend(block);
    }

    private Block lend(Block block) {
        usedBytes.add(block.capacity());
        return block.retain();
    }

    private @Nullable ByteBuffer allocate(int size) {
        if (size >= refusedSize && directMemoryShortage.wasNotedWithin(RETRY_NANOS)) {
            return null;
        }
        try {
            return ByteBuffer.allocateDirect(size + PAGE - 1);
        } catch (OutOfMemoryError full) {
            if (dropIdle(true)) {
                return allocate(size);
            }
            refusedSize = size;
            directMemoryShortage.note(
                    "Direct memory is short, so messages take heap and are copied more often. Raise -XX:MaxDirectMemorySize, or lower max-pending. The JVM said: "
                            + full.getMessage());
            return null;
        }
    }

    void give(Block block, boolean lost) {
        usedBytes.add(-block.capacity());
        if (block.memory.isDirect()) {
            SizeClass sizeClass = sizes[indexOf(block.capacity())];
            if (!lost) {
                sizeClass.idle.addFirst(block);
            } else if (block.slab.lostBlocks.incrementAndGet() == block.slab.blockCount) {
                drop(sizeClass, block.slab);
            } else {
                sizeClass.hasLosses = true;
            }
        }
    }

    /** Drops the slabs of sizes that nobody has asked for lately. Call it every second or two. */
    public void trim() {
        long last = lastTrim.get();
        long now = clock.getAsLong();
        if (now - last >= IDLE_NANOS && lastTrim.compareAndSet(last, now)) {
            dropIdle(false);
        }
    }

    private boolean dropIdle(boolean evenIfWanted) {
        boolean any = false;
        for (SizeClass sizeClass : sizes) {
            if (!sizeClass.idle.isEmpty() && (evenIfWanted || !sizeClass.wanted || sizeClass.hasLosses)) {
                sizeClass.hasLosses = false;
                any |= dropIdle(sizeClass);
            }
            sizeClass.wanted = false;
        }
        return any;
    }

    private boolean dropIdle(SizeClass sizeClass) {
        Map<Slab, List<Block>> bySlab = new LinkedHashMap<>();
        for (Block block = sizeClass.idle.pollFirst(); block != null; block = sizeClass.idle.pollFirst()) {
            bySlab.computeIfAbsent(block.slab, slab -> new ArrayList<>()).add(block);
        }
        boolean any = false;
        for (Map.Entry<Slab, List<Block>> idle : bySlab.entrySet()) {
            Slab slab = idle.getKey();
            if (idle.getValue().size() + slab.lostBlocks.get() == slab.blockCount) {
                drop(sizeClass, slab);
                any = true;
            } else {
                sizeClass.idle.addAll(idle.getValue());
            }
        }
        return any;
    }

    private void drop(SizeClass sizeClass, Slab slab) {
        slab.drop();
        pooledBytes.addAndGet(-slab.memory().capacity());
        ByteBuffer memory = sizeClass.allocations.remove(slab);
        if (memory != null && slab.lostBlocks.get() == 0) {
            sizeClass.dropped.add(new WeakReference<>(memory));
        }
    }

    /** The direct memory that it holds, in use or idle. */
    public long pooledBytes() {
        return pooledBytes.get();
    }

    /** The bytes of the blocks that have references. */
    public long usedBytes() {
        return usedBytes.sum();
    }

    /** A sentence for each limit on memory that has slowed messages in the last minute. */
    public List<String> shortages() {
        return Stream.of(lockedMemoryShortage.text(), directMemoryShortage.text())
                .filter(Objects::nonNull)
                .toList();
    }

    private static final class SizeClass {
        /** Most recently used first. */
        final Deque<Block> idle = new ConcurrentLinkedDeque<>();

        /** What each slab was cut from. */
        final Map<Slab, ByteBuffer> allocations = new ConcurrentHashMap<>();

        /** Only a collection frees direct memory, and an application that allocates nothing may see none for long. */
        final Queue<WeakReference<ByteBuffer>> dropped = new ConcurrentLinkedQueue<>();

        // Races on these only move a trim.
        boolean wanted;
        boolean hasLosses;

        @Nullable
        ByteBuffer revive() {
            for (WeakReference<ByteBuffer> weak = dropped.poll(); weak != null; weak = dropped.poll()) {
                ByteBuffer memory = weak.get();
                if (memory != null) {
                    return memory;
                }
            }
            return null;
        }
    }
}
