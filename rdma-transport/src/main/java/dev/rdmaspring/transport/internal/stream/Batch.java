package dev.rdmaspring.transport.internal.stream;

import dev.rdmaspring.transport.internal.buffer.Block;
import dev.rdmaspring.transport.internal.wire.ChannelFrame;
import org.jspecify.annotations.Nullable;

/** Items on their way from a writer to the loop, which will travel as one frame. Whoever has its chain has it. */
final class Batch {
    final int kind;
    final byte[] head;
    final Block block;
    final int offset;
    final boolean borrowed;
    int length;
    int items;
    int payloadBytes;
    int copiedBytes;

    @Nullable
    Batch next;

    /** In the first of a chain, the last. */
    Batch last = this;

    Batch(int kind, byte[] head, Block block, int offset, boolean borrowed) {
        this.kind = kind;
        this.head = head;
        this.block = block;
        this.offset = offset;
        this.borrowed = borrowed;
    }

    long cost() {
        return (long) head.length + length + ChannelFrame.OVERHEAD;
    }

    /** Joins two chains, either of which may be empty. */
    static @Nullable Batch join(@Nullable Batch first, @Nullable Batch second) {
        if (first == null || second == null) {
            return first == null ? second : first;
        }
        first.last.next = second;
        first.last = second.last;
        return first;
    }

    /** Takes this one off the front of its chain, and returns the rest. */
    @Nullable
    Batch removeFirst() {
        if (next != null) {
            next.last = last;
        }
        return next;
    }

    static void releaseAll(@Nullable Batch chain) {
        for (Batch batch = chain; batch != null; batch = batch.next) {
            batch.block.release();
        }
    }
}
