package dev.rdmaspring.transport.internal.send;

import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaCallback;
import dev.rdmaspring.transport.internal.buffer.Block;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * One block of a {@link SendLog}, with a slot for each message in it. A sender claims a slot and bytes with one atomic instruction, and
 * commits with another. The object is never reused, so a sender that is slow can never claim in the wrong segment; its block and slots are.
 */
@SuppressWarnings("ReferenceEquality")
final class LogSegment {
    static final int SIZE = 16 << 10;
    static final int SLOTS = 256;

    // The states of a slot. A committed one has its offset in the bits above these.
    static final int OPEN = 0;
    static final int COPIED = 1;
    static final int WRITTEN = 2;
    /** It has no bytes here, and its descriptor is ready made. */
    static final int DESCRIPTOR = 3;

    /** Written, with the call and the callback of the slot before it and the next token. Its deadline starts when the loop takes it. */
    static final int FOLLOWS = 4;

    static final int ABORTED = 5;
    /** The loop has stopped waiting for it, and has left its sender a reference to the block. */
    static final int SKIPPED = 6;

    static final int KIND_BITS = 3;

    private static final int CACHE_LINE = 64;
    private static final long SEALED = Long.MIN_VALUE;
    private static final VarHandle STATES = MethodHandles.arrayElementVarHandle(int[].class);

    /** What goes with each message, and does not travel. */
    static final class Slots {
        static final Slots NONE = new Slots();

        final int[] states = new int[SLOTS];
        final @Nullable RdmaCall[] calls = new RdmaCall[SLOTS];
        final @Nullable AtomicLong[] accounts = new AtomicLong[SLOTS];
        final @Nullable RdmaCallback[] callbacks = new RdmaCallback[SLOTS];
        final @Nullable Outbound[] descriptors = new Outbound[SLOTS];
        final long[] tokens = new long[SLOTS];
        final long[] deadlines = new long[SLOTS];
    }

    final long number;
    private final @Nullable Block block;
    final Slots slots;
    final AtomicReference<@Nullable LogSegment> next = new AtomicReference<>();

    /** The slots that are claimed in the high half, and the bytes in the low. */
    private final AtomicLong tail = new AtomicLong();

    LogSegment(long number, @Nullable Block block, Slots slots) {
        this.number = number;
        this.block = block;
        this.slots = slots;
    }

    /** One that is sealed from the start. */
    static LogSegment empty() {
        LogSegment segment = new LogSegment(-1, null, Slots.NONE);
        segment.seal();
        return segment;
    }

    /**
     * Before it is published. It also writes to each cache line, so that the misses overlap. Otherwise the atomic instructions of each message
     * would wait for that message's own.
     */
    void reset() {
        Arrays.fill(slots.states, OPEN);
        ByteBuffer memory = block().memory;
        for (int at = 0; at < SIZE; at += CACHE_LINE) {
            memory.put(at, (byte) 0);
        }
    }

    /** Only a segment that has claims has one. */
    Block block() {
        return Objects.requireNonNull(block);
    }

    /** Returns the slot in the high half and the offset in the low, or a negative number once it is full. */
    long claim(int bytes) {
        while (true) {
            long at = tail.get();
            if (at < 0) {
                return at;
            }
            if ((int) at + bytes > SIZE || slotOf(at) == SLOTS) {
                seal();
            } else if (tail.compareAndSet(at, at + (1L << 32) + bytes)) {
                return at;
            }
        }
    }

    static int slotOf(long claim) {
        return (int) ((claim & ~SEALED) >>> 32);
    }

    /** Returns false if the loop has skipped the slot, in which case the caller must release the block. */
    boolean commit(
            long claim, int kind, RdmaCall call, AtomicLong account, long deadline, RdmaCallback callback, long token) {
        int slot = slotOf(claim);
        // The collector's barrier makes storing a reference dearer than reading it, and a stream repeats them.
        if (slots.calls[slot] != call) {
            slots.calls[slot] = call;
        }
        if (slots.accounts[slot] != account) {
            slots.accounts[slot] = account;
        }
        if (slots.callbacks[slot] != callback) {
            slots.callbacks[slot] = callback;
        }
        slots.tokens[slot] = token;
        slots.deadlines[slot] = deadline;
        return settle(slot, (int) claim << KIND_BITS | kind);
    }

    /** As {@link #commit}, for a message that {@link #FOLLOWS} the last. */
    boolean commitFollower(long claim) {
        return settle(slotOf(claim), (int) claim << KIND_BITS | FOLLOWS);
    }

    /** Gives an open slot its state, unless the other side has done so first. */
    boolean settle(int slot, int state) {
        return STATES.compareAndSet(slots.states, slot, OPEN, state);
    }

    int state(int slot) {
        return (int) STATES.getAcquire(slots.states, slot);
    }

    void seal() {
        tail.getAndUpdate(at -> at | SEALED);
    }

    int claimed() {
        return slotOf(tail.get());
    }

    /** Whether it takes no more claims, and has no slot from this one on. */
    boolean endsAt(int slot) {
        long at = tail.get();
        return at < 0 && slotOf(at) == slot;
    }
}
