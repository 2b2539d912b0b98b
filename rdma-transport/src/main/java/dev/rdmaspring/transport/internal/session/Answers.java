package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.message.Inbox;
import dev.rdmaspring.transport.internal.message.Outbound;
import dev.rdmaspring.transport.internal.message.Outbox;
import dev.rdmaspring.transport.internal.message.Parcel;
import dev.rdmaspring.transport.internal.message.ParcelQueue;
import dev.rdmaspring.transport.internal.wire.Frame;
import dev.rdmaspring.transport.internal.wire.Headers;
import dev.rdmaspring.transport.internal.wire.Reasons;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/** A session's replies, outcomes and control frames, from now until they are acknowledged. */
final class Answers implements ReceiveWindow.Grants {
    // A peer can use only the grants that it has read, so few are ever unacknowledged: a window's doublings and
    // quarters.
    private static final int GRANTS_IN_FLIGHT = 512;
    private static final int GRANTS_PER_LANE = 32;

    /** Frames that fit any packet. They go before every lane. */
    final ParcelQueue<Outbound> queue = new ParcelQueue<>();

    private final Sender sender;
    private final Outbox outbox;
    private final long budget;
    final List<Outlet> replyOutlets = new ArrayList<>();
    private long bytes;
    private long published;
    private int controlFrames;
    private int outcomes;
    private int grants;

    Answers(Sender sender, Environment environment) {
        this.sender = sender;
        this.outbox = environment.outbox();
        this.budget = environment.settings().maxPending();
    }

    void control(byte type, int index, int size, long reference) {
        enqueue(outbox.take(), type, index, size, reference);
    }

    void route(int id, int lane, String name) {
        enqueue(outbox.take(Headers.NONE, name.getBytes(StandardCharsets.UTF_8)), Frame.ROUTE, id, lane, 0);
    }

    /** Each lane's replies queue apart, so that a huge one holds up no other lane's. */
    void openLane() {
        replyOutlets.add(new Outlet(sender, replyOutlets.size(), true));
    }

    @Override
    public void grant(int index, int granted, int keptWhenIdle) {
        control(Frame.GRANT, index, granted, keptWhenIdle);
    }

    /** Says DONE or UNRUN of one message, in the same frame as its neighbours where it can. */
    void range(byte type, long sequence) {
        Outbound last = queue.last();
        if (last != null
                && last.type == type
                && last.reference + last.size == sequence
                && last.size < Frame.MAX_RANGE) {
            last.size++;
        } else {
            control(type, 0, 1, sequence);
        }
    }

    void failure(Outbound text, Reason reason, long sequence) {
        enqueue(text, Frame.FAILED, Reasons.codeOf(reason), 0, sequence);
    }

    private void enqueue(Outbound frame, byte type, int index, int size, long reference) {
        frame.size = size;
        charge(frame, type, index, reference);
        controlFrames++;
        queue.addLast(frame);
        sender.session.markDirty();
    }

    void reply(Outbound value, int lane, long sequence) {
        Outlet outlet = replyOutlets.get(lane);
        charge(value, Frame.REPLY, lane, sequence);
        outlet.queue.addLast(value);
        sender.packer.review(outlet);
    }

    private void charge(Outbound parcel, byte type, int index, long reference) {
        parcel.type = type;
        parcel.index = index;
        parcel.reference = reference;
        outcomes += isOutcome(type) ? 1 : 0;
        grants += type == Frame.GRANT ? 1 : 0;
        bytes += parcel.footprint();
    }

    /** One of the parcel's frames is leaving the log, which still holds its reference. */
    void onAcknowledged(Outbound parcel) {
        if (parcel.type != Frame.MESSAGE) {
            retireIfDelivered(parcel, 2);
        }
    }

    /** Frees a parcel that has only so many references left, unless some of it has yet to reach the peer. */
    void retireIfDelivered(Outbound parcel, int references) {
        if (!parcel.isQueued() && parcel.exposure == null && parcel.references() == references) {
            retire(parcel);
        }
    }

    private void retire(Outbound parcel) {
        outcomes -= isOutcome(parcel.type) ? 1 : 0;
        grants -= parcel.type == Frame.GRANT ? 1 : 0;
        controlFrames -= parcel.type == Frame.REPLY ? 0 : 1;
        bytes -= parcel.footprint();
        outbox.release(parcel);
    }

    private static boolean isOutcome(byte type) {
        return type >= Frame.REPLY && type <= Frame.FAILED;
    }

    /** After a rewind: a WANT is made again when it is true, and a CANCEL must not hit the number's next owner. */
    void dropStale(long peerReceived) {
        List<Outbound> stale = new ArrayList<>();
        queue.moveTo(
                stale,
                frame -> frame.type == Frame.WANT || (frame.type == Frame.CANCEL && frame.reference >= peerReceived));
        stale.forEach(this::retire);
    }

    /** Brings the endpoint's budget up to date, and returns whether this peer's next messages must wait. */
    boolean settle() {
        if (bytes != published) {
            outbox.budget.addReplies(bytes - published);
            published = bytes;
        }
        // Every flush comes here, and what is free lies on the senders' cache lines.
        return bytes > Inbox.ANSWERS_ALWAYS_ALLOWED && Inbox.isTooMuch(bytes, budget, outbox.budget.free());
    }

    /** Like {@link #settle()}, and free of cost while the answers are few. */
    boolean isBacklogged() {
        return bytes > Inbox.ANSWERS_ALWAYS_ALLOWED && settle();
    }

    /** Whether the peer causes more frames than its credit explains, and acknowledges none. */
    boolean isFlooded() {
        return grants
                        > GRANTS_IN_FLIGHT
                                + GRANTS_PER_LANE
                                        * (replyOutlets.size()
                                                + sender.outlets().size())
                || controlFrames > 4L * Frame.MAX_ROUTES + budget / Parcel.OVERHEAD;
    }

    boolean owesOutcomes() {
        return outcomes > 0;
    }

    void close() {
        List<Outbound> unsent = new ArrayList<>();
        queue.moveTo(unsent, frame -> true);
        replyOutlets.forEach(outlet -> outlet.queue.moveTo(unsent, reply -> true));
        unsent.forEach(this::retire);
        settle();
    }
}
