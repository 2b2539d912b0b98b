package dev.rdmaspring.transport.internal.send;

import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.internal.buffer.BufferPool;
import dev.rdmaspring.transport.internal.wire.Frame;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import org.jctools.queues.atomic.MpmcAtomicArrayQueue;

/**
 * The queue from an endpoint's senders to its loop. A small message is written into it as the frame that will travel, and stays there
 * until its outcome, so the queue, the packet and the replay log are the same bytes. The budget bounds it. This is the senders' end,
 * and {@link LogReader} is the loop's. Thread-safe.
 */
final class SendLog {
    /** The longest content that goes into the log. */
    static final int MAX_CONTENT = 4096;

    private static final int SPARE_SLOTS = 64;

    /** An empty segment, so that an endpoint that never sends takes no memory. */
    final LogSegment start;

    /** Follows the last segment of a closed log. */
    final LogSegment end;

    private final BufferPool buffers;
    private final MpmcAtomicArrayQueue<LogSegment.Slots> spareSlots = new MpmcAtomicArrayQueue<>(SPARE_SLOTS);
    private final AtomicReference<LogSegment> current;

    SendLog(BufferPool buffers) {
        this.buffers = buffers;
        start = LogSegment.empty();
        end = LogSegment.empty();
        current = new AtomicReference<>(start);
    }

    /** The segment to claim in. */
    LogSegment current() {
        return Objects.requireNonNull(current.get());
    }

    /** Moves on from a full segment, and returns false if the log is closed. */
    boolean advance(LogSegment full) {
        if (full.next.get() == null) {
            LogSegment.Slots slots = Objects.requireNonNullElseGet(spareSlots.relaxedPoll(), LogSegment.Slots::new);
            LogSegment made = new LogSegment(full.number + 1, buffers.take(LogSegment.SIZE), slots);
            made.reset();
            if (!full.next.compareAndSet(null, made)) {
                made.block().release();
                recycle(slots);
            }
        }
        LogSegment next = Objects.requireNonNull(full.next.get());
        if (next.equals(end)) {
            return false;
        }
        if (!next.equals(full)) {
            current.compareAndSet(full, next);
        }
        return true;
    }

    /** Links a segment that has been read to itself. Otherwise whoever still held it would keep all later ones from the collector. */
    void unlink(LogSegment read, LogSegment next) {
        if (!next.equals(end)) {
            current.compareAndSet(read, next);
            read.next.set(read);
        }
    }

    void recycle(LogSegment.Slots slots) {
        spareSlots.relaxedOffer(slots);
    }

    /** Writes what precedes a payload, and returns where that goes. */
    static int writePrefix(ByteBuffer memory, int at, RdmaCall call, Prepared prepared, int size) {
        byte[] headers = prepared.headers;
        int length = headers.length + size;
        int flags = Frame.flagsOf(call, prepared.keyed);
        int body = Frame.write(
                memory, at, Frame.MESSAGE, flags, 0, length, length, headers.length, 0, (long) prepared.keyHash << 32);
        if (headers.length > 0) {
            memory.put(body, headers);
        }
        return body + headers.length;
    }
}
