package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.internal.message.Outbound;
import dev.rdmaspring.transport.internal.message.Outbox;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The numbered frames that the peer has not acknowledged. It points at their parcels, and copies nothing. */
final class ReplayLog {
    /** The offset of a parcel's first frame, which an empty chunk at offset 0 could not be told from. */
    static final int FIRST = -1;

    /** Hears of frames that leave the log. */
    interface Visitor {
        void visit(Outbound parcel, @Nullable Outlet outlet, int offset);
    }

    private final Outbox outbox;
    private @Nullable Outbound[] parcels = new Outbound[16];
    private @Nullable Outlet[] outlets = new Outlet[16];
    private int[] offsets = new int[16];
    private long acknowledged;
    private long next;

    ReplayLog(Outbox outbox) {
        this.outbox = outbox;
    }

    /** Returns the frame's sequence number. A range takes one for each message, and is filed under the first. */
    long append(Outbound parcel, @Nullable Outlet outlet, int offset) {
        int frames = offset == FIRST ? parcel.count : 1;
        while (next - acknowledged + frames > offsets.length) {
            grow();
        }
        parcel.retain();
        file(next, parcel, outlet, offset);
        next += frames;
        return next - frames;
    }

    private void file(long sequence, @Nullable Outbound parcel, @Nullable Outlet outlet, int offset) {
        int slot = slotOf(sequence);
        parcels[slot] = parcel;
        outlets[slot] = outlet;
        offsets[slot] = offset;
    }

    /** Files both parts of a range that was split, if it has the range. */
    void onSplit(Outbound part, Outbound rest, Outlet outlet) {
        if (part.sequence >= acknowledged && part.sequence < next && rest.equals(parcels[slotOf(part.sequence)])) {
            part.retain();
            file(part.sequence, part, outlet, FIRST);
            file(rest.sequence, rest, outlet, FIRST);
        }
    }

    boolean isEmpty() {
        return next == acknowledged;
    }

    /** Whether a peer could truly have received this many frames. */
    boolean covers(long count) {
        return count >= acknowledged && count <= next;
    }

    /** Drops the frames that the peer has, oldest first. */
    void acknowledge(long count, Visitor visitor) {
        while (acknowledged < count) {
            drop(acknowledged++, visitor);
        }
    }

    /** Takes back every frame, newest first, so that their numbers are used again. */
    void rewind(Visitor visitor) {
        while (next > acknowledged) {
            drop(--next, visitor);
        }
    }

    /** Lets go of parcels that will not be replayed on this session. */
    void forget(Predicate<Outbound> filter) {
        for (long sequence = acknowledged; sequence < next; sequence++) {
            Outbound parcel = parcels[slotOf(sequence)];
            if (parcel != null && filter.test(parcel)) {
                drop(sequence, (unused, outlet, offset) -> {});
            }
        }
    }

    /** Frees a partly sent message for another peer. Its frames stay as those of a cancelled one, for their credit. */
    void disown(Outbound message) {
        Outbound standIn = outbox.take();
        standIn.type = message.type;
        standIn.length = message.length;
        standIn.sequence = message.sequence;
        for (long sequence = acknowledged; sequence < next; sequence++) {
            if (message.equals(parcels[slotOf(sequence)])) {
                parcels[slotOf(sequence)] = standIn;
                standIn.retain();
                outbox.release(message);
            }
        }
        outbox.release(standIn);
    }

    private void drop(long sequence, Visitor visitor) {
        int slot = slotOf(sequence);
        Outbound parcel = parcels[slot];
        if (parcel != null) {
            parcels[slot] = null;
            visitor.visit(parcel, outlets[slot], offsets[slot]);
            outbox.release(parcel);
        }
    }

    private int slotOf(long sequence) {
        return (int) sequence & (offsets.length - 1);
    }

    private void grow() {
        @Nullable Outbound[] oldParcels = parcels;
        @Nullable Outlet[] oldOutlets = outlets;
        int[] oldOffsets = offsets;
        parcels = new Outbound[2 * oldOffsets.length];
        outlets = new Outlet[parcels.length];
        offsets = new int[parcels.length];
        for (long sequence = acknowledged; sequence < next; sequence++) {
            int slot = (int) sequence & (oldOffsets.length - 1);
            file(sequence, oldParcels[slot], oldOutlets[slot], oldOffsets[slot]);
        }
    }
}
