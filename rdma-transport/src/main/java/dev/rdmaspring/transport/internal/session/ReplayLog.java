package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.send.Outbox;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The numbered frames that the peer has not acknowledged. It points at their descriptors, and copies nothing. */
final class ReplayLog {
    /** The offset of a descriptor's first frame, which an empty chunk at offset 0 could not be told from. */
    static final int FIRST = -1;

    /** Hears of frames that leave the log. */
    interface Visitor {
        void visit(Outbound descriptor, @Nullable OutboundLane outboundLane, int offset);
    }

    private final Outbox outbox;
    private @Nullable Outbound[] descriptors = new Outbound[16];
    private @Nullable OutboundLane[] outboundLanes = new OutboundLane[16];
    private int[] offsets = new int[16];
    private long acknowledged;
    private long next;

    ReplayLog(Outbox outbox) {
        this.outbox = outbox;
    }

    /** Returns the frame's sequence number. A range takes one for each message, and is filed under the first. */
    long append(Outbound descriptor, @Nullable OutboundLane outboundLane, int offset) {
        int frames = offset == FIRST ? descriptor.count : 1;
        while (next - acknowledged + frames > offsets.length) {
            grow();
        }
        descriptor.retain();
        file(next, descriptor, outboundLane, offset);
        next += frames;
        return next - frames;
    }

    private void file(long sequence, @Nullable Outbound descriptor, @Nullable OutboundLane outboundLane, int offset) {
        int slot = slotOf(sequence);
        descriptors[slot] = descriptor;
        outboundLanes[slot] = outboundLane;
        offsets[slot] = offset;
    }

    /** Files both parts of a range that was split, if it has the range. */
    void onSplit(Outbound part, Outbound rest, OutboundLane outboundLane) {
        if (part.sequence >= acknowledged && part.sequence < next && rest.equals(descriptors[slotOf(part.sequence)])) {
            part.retain();
            file(part.sequence, part, outboundLane, FIRST);
            file(rest.sequence, rest, outboundLane, FIRST);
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

    /** Lets go of descriptors that will not be replayed on this session. */
    void forget(Predicate<Outbound> filter) {
        for (long sequence = acknowledged; sequence < next; sequence++) {
            Outbound descriptor = descriptors[slotOf(sequence)];
            if (descriptor != null && filter.test(descriptor)) {
                drop(sequence, (unused, outboundLane, offset) -> {});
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
            if (message.equals(descriptors[slotOf(sequence)])) {
                descriptors[slotOf(sequence)] = standIn;
                standIn.retain();
                outbox.release(message);
            }
        }
        outbox.release(standIn);
    }

    private void drop(long sequence, Visitor visitor) {
        int slot = slotOf(sequence);
        Outbound descriptor = descriptors[slot];
        if (descriptor != null) {
            descriptors[slot] = null;
            visitor.visit(descriptor, outboundLanes[slot], offsets[slot]);
            outbox.release(descriptor);
        }
    }

    private int slotOf(long sequence) {
        return (int) sequence & (offsets.length - 1);
    }

    private void grow() {
        @Nullable Outbound[] oldDescriptors = descriptors;
        @Nullable OutboundLane[] oldOutboundLanes = outboundLanes;
        int[] oldOffsets = offsets;
        descriptors = new Outbound[2 * oldOffsets.length];
        outboundLanes = new OutboundLane[descriptors.length];
        offsets = new int[descriptors.length];
        for (long sequence = acknowledged; sequence < next; sequence++) {
            int slot = (int) sequence & (oldOffsets.length - 1);
            file(sequence, oldDescriptors[slot], oldOutboundLanes[slot], oldOffsets[slot]);
        }
    }
}
