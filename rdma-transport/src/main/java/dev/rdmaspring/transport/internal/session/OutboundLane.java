package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.internal.dispatch.Inbound;
import dev.rdmaspring.transport.internal.message.Descriptor;
import dev.rdmaspring.transport.internal.message.DescriptorQueue;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.wire.Frame;
import org.jspecify.annotations.Nullable;

/** The queue into one of the peer's lanes, or of one of our lanes' replies, with its credit. */
public final class OutboundLane {
    final int lane;
    final boolean carriesReplies;
    public final DescriptorQueue<Outbound> queue = new DescriptorQueue<>();
    final boolean needsCredit;

    long credit;
    /** The credit that the peer lets us keep while idle. */
    long keep;
    /** On {@code uc}: the cost of all that was sent, and how much of that the peer has been told of. */
    long spent;

    long tallied;

    /** The need that the peer was last told of, or 0. */
    int wanted;

    boolean inRotation;
    boolean grantedLately;
    /** The credit for this lane's replies, unless the peer's release sends them without. */
    @Nullable
    ReceiveWindow replyWindow;

    /** The latest reply from this lane whose chunks are arriving. */
    @Nullable
    Inbound partialReply;

    OutboundLane(int lane, boolean carriesReplies, boolean needsCredit) {
        this.lane = lane;
        this.carriesReplies = carriesReplies;
        this.needsCredit = needsCredit;
        credit = needsCredit ? 0 : Long.MAX_VALUE / 2;
    }

    /** What frames about its credit name it by. */
    int index() {
        return carriesReplies ? lane | Frame.REPLIES : lane;
    }

    public static int costOf(int length) {
        return length + Descriptor.OVERHEAD;
    }

    void spend(Outbound descriptor) {
        credit -= descriptor.cost();
        wanted = 0;
    }

    /** The descriptor that may go now, or null. */
    @Nullable
    Outbound sendable() {
        Outbound head = queue.first();
        return head != null && (head.sequence >= 0 || credit >= costOf(head.firstLength())) ? head : null;
    }

    /** Whether its next message needs an amount that the peer has not been told of. */
    boolean needsOtherCredit() {
        Outbound head = queue.first();
        return head != null && wanted != costOf(head.firstLength());
    }
}
