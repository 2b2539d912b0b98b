package dev.rdmaspring.transport.internal.stream;

import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.internal.buffer.Block;
import dev.rdmaspring.transport.internal.buffer.BufferPool;
import dev.rdmaspring.transport.internal.channel.Channel;
import dev.rdmaspring.transport.internal.channel.LoopChannels;
import dev.rdmaspring.transport.internal.wire.ChannelFrame;
import dev.rdmaspring.transport.internal.wire.Headers;
import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Gathers one end's items until the loop takes them. A writer that is ready may always add one more item, so it is never ahead of its
 * credit by more than that. The loop and one writing thread share it with no lock.
 */
final class StreamWriter {
    // Handles and not atomic objects, since an endpoint may have tens of thousands of streams.
    private static final VarHandle STAGED = ConstantBootstraps.fieldVarHandle(
            MethodHandles.lookup(), "staged", VarHandle.class, StreamWriter.class, Object.class);
    private static final VarHandle WAITER = ConstantBootstraps.fieldVarHandle(
            MethodHandles.lookup(), "waiter", VarHandle.class, StreamWriter.class, Runnable.class);

    /** From this size on, an item has a frame of its own. */
    static final int OWN_FRAME = 16 << 10;

    private static final int SMALLEST_BATCH = 256;
    private static final int LARGEST_BATCH = 32 << 10;

    /** Stands in for the chain while the writer is adding to it. */
    private static final Object BUSY = new Object();

    /** Whether the peer has begun to read, so that its first demand is known. */
    private volatile boolean heard;

    private volatile boolean heldBack;

    private final Channel channel;
    private final BufferPool buffers;
    private volatile @Nullable Object staged;
    private volatile @Nullable Runnable waiter;

    // Totals from the start of the stream: what the peer allows, and what has been written.
    private volatile long demand;
    private volatile long limit;
    private long items;
    private long written;

    /** The loop's guess at the next batch, from the last. */
    private volatile int batchSize = SMALLEST_BATCH;

    private volatile @Nullable Supplier<RdmaSendException> stopped;
    private volatile @Nullable Runnable onStopped;

    StreamWriter(Channel channel, BufferPool buffers) {
        this.channel = channel;
        this.buffers = buffers;
    }

    /** Whether the peer wants another item, and has room for all before it. */
    boolean isReady() {
        if (items >= demand || written > limit || stopped != null) {
            return false;
        }
        if (channel.session().shared.isFull()) {
            heldBack = true;
            channel.schedule();
            return false;
        }
        return true;
    }

    /** Wakes a writer that was held back while memory was full, or has that done later. Loop only. */
    void reviewHoldBack(LoopChannels shared) {
        if (heldBack && shared.isFull()) {
            shared.holdBack(channel);
        } else if (heldBack) {
            heldBack = false;
            wake();
        }
    }

    boolean hasHeard() {
        return heard;
    }

    /** Null while it may write. */
    @Nullable
    Supplier<RdmaSendException> stopped() {
        return stopped;
    }

    /** Has the action run once, on any thread, when the answers above may have changed. Ask them again afterwards. It must not block. */
    void notifyOnChange(Runnable action) {
        waiter = action;
    }

    /** Undoes {@link #notifyOnChange}, and returns false if the action has been run or will be. */
    boolean withdraw() {
        return (Runnable) WAITER.getAndSet(this, null) != null;
    }

    /** Runs the action when it is stopped, or now if it is. It must not block, and may run twice. */
    void notifyOnStop(Runnable action) {
        onStopped = action;
        if (stopped != null) {
            action.run();
        }
    }

    /** Copies the array, or else the buffer's remaining bytes. */
    void append(byte[] head, byte @Nullable [] array, @Nullable ByteBuffer buffer, int size) {
        int record = ChannelFrame.ITEM_PREFIX + head.length + size;
        if (size >= OWN_FRAME || record > LARGEST_BATCH) {
            Block block = buffers.take(size);
            copy(array, buffer, size, block.memory, 0);
            append(head, block, 0, size, false, size);
            return;
        }
        Batch chain = borrowChain();
        try {
            Batch batch = chain == null ? null : chain.last;
            if (batch == null
                    || batch.kind != ChannelFrame.ITEMS
                    || batch.length + record > batch.block.capacity()
                    || written + record > limit) {
                int capacity = Math.min(LARGEST_BATCH, batch == null ? batchSize : 4 * batch.block.capacity());
                batch = new Batch(ChannelFrame.ITEMS, Headers.NONE, buffers.take(Math.max(record, capacity)), 0, false);
                chain = Batch.join(chain, batch);
                written += ChannelFrame.OVERHEAD;
            }
            ByteBuffer memory = batch.block.memory;
            int at = batch.length;
            memory.putInt(at, head.length | size << 16);
            if (head.length > 0) {
                memory.put(at + ChannelFrame.ITEM_PREFIX, head);
            }
            copy(array, buffer, size, memory, at + record - size);
            batch.length = at + record;
            batch.items++;
            batch.payloadBytes += size;
            batch.copiedBytes += size;
            written += record;
            items++;
        } finally {
            returnChain(chain);
        }
    }

    private static void copy(
            byte @Nullable [] array, @Nullable ByteBuffer buffer, int size, ByteBuffer target, int at) {
        if (array != null) {
            target.put(at, array, 0, size);
        } else if (buffer != null) {
            target.put(at, buffer, buffer.position(), size);
        }
    }

    /** Adds an item that lies in a block, and takes over a reference to that. */
    void append(byte[] head, Block block, int offset, int size, boolean borrowed, int copiedBytes) {
        Batch batch = new Batch(ChannelFrame.ITEM, head, block, offset, borrowed);
        batch.length = size;
        batch.items = 1;
        batch.payloadBytes = size;
        batch.copiedBytes = copiedBytes;
        Batch chain = borrowChain();
        written += batch.cost();
        items++;
        returnChain(Batch.join(chain, batch));
    }

    private @Nullable Batch borrowChain() {
        Object chain = STAGED.getAndSet(this, BUSY);
        if (chain == BUSY) {
            throw new IllegalStateException("Two threads are writing to one stream. Let them take turns.");
        }
        return (Batch) chain;
    }

    private void returnChain(@Nullable Batch chain) {
        staged = chain;
        if (stopped != null) {
            Batch.releaseAll(take());
        } else {
            channel.schedule();
        }
    }

    /** What has been written since the last call. If the writer is busy, that is nothing, and it schedules the channel again. */
    @Nullable
    Batch take() {
        if (staged instanceof Batch chain && STAGED.compareAndSet(this, chain, null)) {
            int size = Math.max(SMALLEST_BATCH, chain.next != null ? LARGEST_BATCH : 2 * chain.length);
            if (size > batchSize || size < batchSize / 8) {
                batchSize = size;
            }
            return chain;
        }
        return null;
    }

    boolean isEmpty() {
        return staged == null;
    }

    /** Loop only. */
    void allow(long totalItems, long totalBytes) {
        if (totalItems != demand || totalBytes != limit || !heard) {
            demand = totalItems;
            limit = totalBytes;
            heard = true;
            wake();
        }
    }

    /** Drops what the loop has not taken, and all later items. Any thread. */
    void stop(Supplier<RdmaSendException> why) {
        if (stopped == null) {
            stopped = why;
            Batch.releaseAll(take());
            wake();
            Runnable action = onStopped;
            if (action != null) {
                action.run();
            }
        }
    }

    private void wake() {
        Runnable action = waiter == null ? null : (Runnable) WAITER.getAndSet(this, null);
        if (action != null) {
            action.run();
        }
    }
}
