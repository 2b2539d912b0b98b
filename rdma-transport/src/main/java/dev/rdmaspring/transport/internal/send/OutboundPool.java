package dev.rdmaspring.transport.internal.send;

import dev.rdmaspring.transport.internal.buffer.Block;
import dev.rdmaspring.transport.internal.buffer.BufferPool;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jctools.queues.atomic.MpmcAtomicArrayQueue;
import org.jspecify.annotations.Nullable;

/**
 * Keeps spare descriptors, so that steady traffic allocates nothing. Those for small answers keep their blocks. The loop has spares of its own,
 * which need no atomic instruction.
 */
final class OutboundPool {
    private static final int SMALLEST_SHIFT = 7;
    private static final int LARGEST_SHIFT = 14;
    private static final int BYTES_PER_SIZE = 256 << 10;
    private static final int WITHOUT_BLOCK = 8192;

    private final BufferPool buffers;
    private final Consumer<Outbound> onDeadline;
    private final Spares empty = new LoopSpares(WITHOUT_BLOCK);
    private final Spares[] ofLoop = new Spares[LARGEST_SHIFT - SMALLEST_SHIFT + 1];
    private final Spares[] ofOthers = new Spares[ofLoop.length];
    private boolean closed;

    OutboundPool(BufferPool buffers, Consumer<Outbound> onDeadline) {
        this.buffers = buffers;
        this.onDeadline = onDeadline;
        Arrays.setAll(ofLoop, i -> new LoopSpares(BYTES_PER_SIZE >> (SMALLEST_SHIFT + i)));
        Arrays.setAll(ofOthers, i -> new SharedSpares(BYTES_PER_SIZE >> (SMALLEST_SHIFT + i)));
    }

    /** One with no block. Any thread, which says whether it is on the loop. */
    Outbound take(boolean onLoop) {
        return take(onLoop ? empty : null);
    }

    /** One with a block for so many bytes. Any thread, which says whether it is on the loop. */
    Outbound take(int size, boolean onLoop) {
        if (size == 0) {
            return take(onLoop);
        }
        int index = 32 - Integer.numberOfLeadingZeros((size - 1) >> SMALLEST_SHIFT);
        Outbound descriptor = index < ofLoop.length ? take((onLoop ? ofLoop : ofOthers)[index]) : take(null);
        if (descriptor.block == null) {
            descriptor.block = buffers.take(size);
        }
        return descriptor;
    }

    private Outbound take(@Nullable Spares spares) {
        Outbound descriptor = spares == null ? null : spares.take();
        if (descriptor == null) {
            descriptor = new Outbound(onDeadline);
            descriptor.home = spares;
        }
        descriptor.references = 1;
        return descriptor;
    }

    /** Loop only. */
    void give(Outbound descriptor) {
        Spares home = descriptor.home;
        Block block = descriptor.block;
        // A link may still be sending from it.
        if (home == empty || (block != null && (block.isShared() || !block.memory.isDirect()))) {
            descriptor.releaseBlock();
        }
        descriptor.clear();
        if (home == null || closed || !home.give(descriptor)) {
            descriptor.releaseBlock();
        }
    }

    /** Returns the spares' blocks to the transport's pool, now and from now on. Loop only. */
    void close() {
        closed = true;
        Stream.concat(Stream.of(ofLoop), Stream.of(ofOthers)).forEach(spares -> {
            for (Outbound spare = spares.take(); spare != null; spare = spares.take()) {
                spare.releaseBlock();
            }
        });
    }

    /** The spares of one size. */
    interface Spares {
        @Nullable
        Outbound take();

        /** Returns false if it has enough. */
        boolean give(Outbound descriptor);
    }

    private static final class LoopSpares implements Spares {
        private final int capacity;
        private final ArrayDeque<Outbound> stack = new ArrayDeque<>(0);

        LoopSpares(int capacity) {
            this.capacity = capacity;
        }

        @Override
        public @Nullable Outbound take() {
            return stack.pollLast();
        }

        @Override
        public boolean give(Outbound descriptor) {
            return stack.size() < capacity && stack.add(descriptor);
        }
    }

    private static final class SharedSpares implements Spares {
        private final int capacity;
        private volatile @Nullable MpmcAtomicArrayQueue<Outbound> queue;

        SharedSpares(int capacity) {
            this.capacity = capacity;
        }

        @Override
        public @Nullable Outbound take() {
            MpmcAtomicArrayQueue<Outbound> spares = queue;
            return spares == null ? null : spares.relaxedPoll();
        }

        @Override
        public boolean give(Outbound descriptor) {
            MpmcAtomicArrayQueue<Outbound> spares = queue;
            if (spares == null) {
                spares = new MpmcAtomicArrayQueue<>(capacity);
                queue = spares;
            }
            return spares.relaxedOffer(descriptor);
        }
    }
}
