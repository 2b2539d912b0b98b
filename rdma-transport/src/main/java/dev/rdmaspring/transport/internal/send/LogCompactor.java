package dev.rdmaspring.transport.internal.send;

import dev.rdmaspring.transport.internal.buffer.Block;
import dev.rdmaspring.transport.internal.buffer.BufferPool;
import dev.rdmaspring.transport.internal.message.Counters;
import dev.rdmaspring.transport.internal.wire.Frame;
import org.jspecify.annotations.Nullable;

/**
 * The unfinished messages that lie in the send log, oldest first. One that is stuck would keep its whole segment in use, so when the log has
 * run far ahead of what they explain, the oldest move to blocks of their own. Loop only.
 */
final class LogCompactor {
    private static final long SLACK_BYTES = 1 << 20;

    private final BufferPool buffers;
    private final Counters counters;
    private @Nullable Outbound oldest;
    private @Nullable Outbound newest;
    private long cost;

    LogCompactor(BufferPool buffers, Counters counters) {
        this.buffers = buffers;
        this.counters = counters;
    }

    void add(Outbound range) {
        link(newest, range);
        link(range, null);
        cost += range.cost();
    }

    /** Adds a part that was cut off the front of a resident. */
    void addPart(Outbound part, Outbound rest) {
        part.segment = rest.segment;
        link(rest.older, part);
        link(part, rest);
    }

    void remove(Outbound range) {
        link(range.older, range.newer);
        range.older = null;
        range.newer = null;
        range.segment = -1;
        cost -= range.cost();
    }

    private void link(@Nullable Outbound older, @Nullable Outbound newer) {
        if (older == null) {
            oldest = newer;
        } else {
            older.newer = newer;
        }
        if (newer == null) {
            newest = older;
        } else {
            newer.older = older;
        }
    }

    void compact(long currentSegment) {
        for (Outbound range = oldest;
                range != null && (currentSegment - range.segment) * LogSegment.SIZE > 2 * cost + SLACK_BYTES;
                range = oldest) {
            Block own = buffers.take(range.span());
            own.memory.put(0, range.memory(), range.offset - Frame.HEADER_SIZE, range.span());
            counters.onCopiedOut(range.payloadLength());
            remove(range);
            range.releaseBlock();
            range.block = own;
            range.offset = Frame.HEADER_SIZE;
        }
    }
}
