package dev.rdmaspring.transport.internal.send;

import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaCallback;
import dev.rdmaspring.transport.internal.loop.SharedLoop;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.wire.Frame;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;

/**
 * The loop's end of a {@link SendLog}. It takes committed messages in order, and gathers neighbours that share their call into one range,
 * which from then on has one deadline, one charge and one place in each queue. Loop only.
 */
@SuppressWarnings("ReferenceEquality")
final class LogReader {
    private static final int MESSAGES_PER_PASS = 4096;
    private static final int ENOUGH_FOR_A_PASS = 1024;
    private static final int KIND = (1 << LogSegment.KIND_BITS) - 1;

    /** How far apart the deadlines in one range may be. It ends at the latest of them. */
    private static final long DEADLINE_SPREAD_NANOS = 100_000;

    /** How long others wait behind a claim whose sender is not running, or never commits. */
    private static final long PATIENCE_NANOS = 1_000_000;

    private final SendLog log;
    private final Outbox outbox;
    private final SharedLoop loop;
    private final StreamRate rate = new StreamRate();
    private final Timer patience;
    private LogSegment segment;
    private int slot;

    /** The latest slot that has a call, a callback and a token of its own. */
    private int lead;

    private boolean anySkipped;
    private boolean waiting;
    private long waitingSince;

    LogReader(SendLog log, Outbox outbox, SharedLoop loop) {
        this.log = log;
        this.outbox = outbox;
        this.loop = loop;
        patience = Timer.of(loop::wake);
        segment = log.start;
    }

    /** Hands messages to the outbox, and returns how many. */
    int poll() {
        int taken = 0;
        while (taken < MESSAGES_PER_PASS) {
            int state = stateAt(slot);
            if (state != LogSegment.OPEN) {
                taken += take(state);
            } else if (!advance() && !skipIfOverdue()) {
                if (taken > 0 && rate.isFast(loop.now()) && taken < ENOUGH_FOR_A_PASS) {
                    loop.expectBatch();
                }
                return taken;
            }
        }
        loop.wake();
        return taken;
    }

    private int stateAt(int index) {
        return index < LogSegment.SLOTS ? segment.state(index) : LogSegment.OPEN;
    }

    private boolean advance() {
        LogSegment next = segment.next.get();
        if (next == null || !segment.endsAt(slot)) {
            return false;
        }
        if (segment.number >= 0) {
            segment.block().release();
            // The sender of a skipped slot may yet write to it.
            if (!anySkipped) {
                log.recycle(segment.slots);
            }
        }
        log.unlink(segment, next);
        segment = next;
        slot = 0;
        anySkipped = false;
        return true;
    }

    private boolean skipIfOverdue() {
        int claimed = segment.claimed();
        if (claimed == slot || (claimed == slot + 1 && segment.next.get() == null)) {
            return false;
        }
        if (!waiting) {
            waiting = true;
            waitingSince = loop.now();
        }
        if (loop.now() - waitingSince < PATIENCE_NANOS) {
            loop.schedule(patience, waitingSince + PATIENCE_NANOS);
            return false;
        }
        skip();
        return true;
    }

    private void skip() {
        segment.block().retain();
        if (segment.settle(slot, LogSegment.SKIPPED)) {
            anySkipped = true;
        } else {
            segment.block().release();
        }
    }

    /** Takes what is committed, and leaves the senders of the rest to find the log closed. */
    void close() {
        while (segment != log.end) {
            segment.seal();
            segment.next.compareAndSet(null, log.end);
            while (!advance()) {
                int state = stateAt(slot);
                if (state == LogSegment.OPEN) {
                    skip();
                } else {
                    take(state);
                }
            }
        }
        loop.cancel(patience);
    }

    /** The number of the segment that it has reached. */
    long position() {
        return segment.number;
    }

    private int take(int state) {
        waiting = false;
        int kind = state & KIND;
        if (kind > LogSegment.FOLLOWS) {
            slot++;
            return 1;
        }
        LogSegment.Slots slots = segment.slots;
        int from = slot;
        if (kind == LogSegment.FOLLOWS) {
            inherit(slots);
        }
        RdmaCall call = Objects.requireNonNull(slots.calls[from]);
        Outbound descriptor;
        if (kind == LogSegment.DESCRIPTOR) {
            descriptor = Objects.requireNonNull(slots.descriptors[from]);
            slots.descriptors[from] = null;
            descriptor.deadline = slots.deadlines[from];
        } else {
            descriptor = gather(call, state);
        }
        int count = descriptor.count;
        slot += count;
        rate.add(call.wantsReply() ? 0 : count);
        lead = kind == LogSegment.FOLLOWS ? from : slot - 1;
        descriptor.call = call;
        descriptor.account = slots.accounts[from];
        descriptor.callback = slots.callbacks[from];
        descriptor.token = slots.tokens[from];
        if ((kind == LogSegment.COPIED || kind == LogSegment.DESCRIPTOR)
                && (count == 1 || descriptor.callbacks != null)) {
            // A future holds its result, which the slots must not keep alive.
            Arrays.fill(slots.callbacks, from, from + count, null);
        }
        outbox.admit(descriptor);
        return count;
    }

    private void inherit(LogSegment.Slots slots) {
        RdmaCall call = Objects.requireNonNull(slots.calls[lead]);
        slots.calls[slot] = call;
        slots.accounts[slot] = slots.accounts[lead];
        slots.callbacks[slot] = slots.callbacks[lead];
        slots.tokens[slot] = slots.tokens[lead] + slot - lead;
        slots.deadlines[slot] = loop.readClock() + outbox.publisher.timeoutOf(call);
    }

    @SuppressWarnings("NullAway") // A committed slot has a callback.
    private Outbound gather(RdmaCall call, int state) {
        LogSegment.Slots slots = segment.slots;
        ByteBuffer memory = segment.block().memory;
        int start = state >>> LogSegment.KIND_BITS;
        int last = start;
        long deadline = slots.deadlines[slot];
        boolean uniform = true;
        int end = slot + 1;
        boolean gathers = stateAt(end) != LogSegment.OPEN && outbox.takesRanges(call);
        if (gathers && (state & KIND) == LogSegment.FOLLOWS) {
            for (int next = stateAt(end); (next & KIND) == LogSegment.FOLLOWS; next = stateAt(++end)) {
                last = next >>> LogSegment.KIND_BITS;
            }
        } else if (gathers) {
            for (int next = stateAt(end);
                    (next & KIND) == (state & KIND) && belongsWithFirst(end);
                    next = stateAt(++end)) {
                last = next >>> LogSegment.KIND_BITS;
                deadline = slots.deadlines[end] - deadline > 0 ? slots.deadlines[end] : deadline;
                uniform &=
                        slots.callbacks[end] == slots.callbacks[slot] && slots.tokens[end] == slots.tokens[end - 1] + 1;
            }
        }
        RdmaCallback[] callbacks = uniform ? null : Arrays.copyOfRange(slots.callbacks, slot, end);
        long[] tokens = uniform ? null : Arrays.copyOfRange(slots.tokens, slot, end);
        Outbound range = outbox.take();
        range.callbacks = callbacks;
        range.tokens = tokens;
        range.first = 0;
        range.count = end - slot;
        range.length = last + Frame.sizeAt(memory, last) - start - (range.count - 1) * Frame.HEADER_SIZE;
        range.headersLength = Frame.headersLengthAt(memory, start);
        range.keyed = Frame.isKeyedAt(memory, start);
        range.keyHash = Frame.keyHashAt(memory, start);
        range.deadline = deadline;
        range.block = segment.block().retain();
        range.offset = start + Frame.HEADER_SIZE;
        range.framed = true;
        range.segment = segment.number;
        range.copied = (state & KIND) == LogSegment.COPIED;
        range.charge = range.cost();
        return range;
    }

    private boolean belongsWithFirst(int other) {
        LogSegment.Slots slots = segment.slots;
        return slots.calls[other] == slots.calls[slot]
                && slots.accounts[other] == slots.accounts[slot]
                && Math.abs(slots.deadlines[other] - slots.deadlines[slot]) <= DEADLINE_SPREAD_NANOS;
    }
}
