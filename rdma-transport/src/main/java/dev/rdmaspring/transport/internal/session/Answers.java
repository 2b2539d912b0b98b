package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.dispatch.PeerQueue;
import dev.rdmaspring.transport.internal.message.Descriptor;
import dev.rdmaspring.transport.internal.message.DescriptorQueue;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.send.Outbox;
import dev.rdmaspring.transport.internal.wire.ChannelFrame;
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
    final DescriptorQueue<Outbound> queue = new DescriptorQueue<>();

    private final SessionState session;
    private final LaneRotation rotation;
    private final Outbox outbox;
    private final long budget;
    final List<OutboundLane> replyOutboundLanes = new ArrayList<>();
    /** The data of all channels. It is bounded by their own credit, and so holds back no message. */
    final OutboundLane channelLane = new OutboundLane(0, true, false);

    private long bytes;
    private long published;
    private int controlFrames;
    private int outcomes;
    private int grants;
    private int channelData;

    Answers(SessionState session, LaneRotation rotation, Environment environment) {
        this.session = session;
        this.rotation = rotation;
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
        replyOutboundLanes.add(new OutboundLane(replyOutboundLanes.size(), true, session.hasReplyCredit));
    }

    @Override
    public void grant(int index, int granted, int keptWhenIdle) {
        control(Frame.GRANT, index, granted, keptWhenIdle);
    }

    void askForCredit(OutboundLane lane) {
        Outbound head = lane.queue.first();
        if (head != null && lane.needsOtherCredit()) {
            lane.wanted = OutboundLane.costOf(head.firstLength());
            control(Frame.WANT, lane.index(), lane.wanted, lane.queue.cost());
        }
    }

    /** Says DONE or UNRUN of so many consecutive messages, in the same frame as their neighbours where it can. */
    void range(byte type, long first, int count) {
        Outbound last = queue.last();
        if (last != null
                && last.type == type
                && last.reference + last.size == first
                && last.size + count <= Frame.MAX_RANGE) {
            last.size += count;
        } else {
            control(type, 0, count, first);
        }
    }

    void channelControl(int kind, long id, int size, byte[] body) {
        enqueue(outbox.take(Headers.NONE, body), Frame.CHANNEL_CONTROL, kind, size, id);
    }

    void channelData(int kind, long id, Outbound data) {
        data.type = Frame.CHANNEL_DATA;
        data.index = kind;
        data.reference = id;
        channelData++;
        outcomes += ChannelFrame.isForCaller(id) ? 1 : 0;
        session.channels().onUnacknowledged(data.cost());
        channelLane.queue.addLast(data);
        rotation.review(channelLane);
    }

    void failure(Outbound text, Reason reason, long sequence) {
        enqueue(text, Frame.FAILED, Reasons.codeOf(reason), 0, sequence);
    }

    private void enqueue(Outbound frame, byte type, int index, int size, long reference) {
        frame.size = size;
        charge(frame, type, index, reference);
        controlFrames++;
        queue.addLast(frame);
        session.markDirty();
    }

    void reply(Outbound value, int lane, long sequence) {
        OutboundLane outboundLane = replyOutboundLanes.get(lane);
        charge(value, Frame.REPLY, lane, sequence);
        outboundLane.queue.addLast(value);
        rotation.review(outboundLane);
    }

    private void charge(Outbound descriptor, byte type, int index, long reference) {
        descriptor.type = type;
        descriptor.index = index;
        descriptor.reference = reference;
        outcomes += isOutcome(type) ? 1 : 0;
        grants += type == Frame.GRANT ? 1 : 0;
        bytes += descriptor.footprint();
    }

    /** One of the descriptor's frames is leaving the log, which still holds its reference. */
    void onAcknowledged(Outbound descriptor) {
        if (descriptor.type != Frame.MESSAGE) {
            retireIfDelivered(descriptor, 2);
        }
    }

    /** Frees a descriptor that has only so many references left, unless some of it has yet to reach the peer. */
    void retireIfDelivered(Outbound descriptor, int references) {
        if (!descriptor.isQueued() && descriptor.exposure == null && descriptor.references() == references) {
            retire(descriptor);
        }
    }

    private void retire(Outbound descriptor) {
        if (descriptor.type == Frame.CHANNEL_DATA) {
            channelData--;
            outcomes -= ChannelFrame.isForCaller(descriptor.reference) ? 1 : 0;
            session.channels().onUnacknowledged(-descriptor.cost());
            outbox.release(descriptor);
            return;
        }
        outcomes -= isOutcome(descriptor.type) ? 1 : 0;
        grants -= descriptor.type == Frame.GRANT ? 1 : 0;
        controlFrames -= descriptor.type == Frame.REPLY ? 0 : 1;
        bytes -= descriptor.footprint();
        outbox.release(descriptor);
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
        return bytes > PeerQueue.ANSWERS_ALWAYS_ALLOWED && PeerQueue.isTooMuch(bytes, budget, outbox.budget.free());
    }

    /** Like {@link #settle()}, and free of cost while the answers are few. */
    boolean isBacklogged() {
        return bytes > PeerQueue.ANSWERS_ALWAYS_ALLOWED && settle();
    }

    /** Whether the peer causes more frames than its credit explains, and acknowledges none. */
    boolean isFlooded(int peerLanes) {
        return grants > GRANTS_IN_FLIGHT + GRANTS_PER_LANE * (replyOutboundLanes.size() + peerLanes)
                || controlFrames > 4L * Frame.MAX_ROUTES + budget / Descriptor.OVERHEAD;
    }

    /** A payload that the peer reads may still be on its way when its frame has been acknowledged. */
    boolean hasChannelData() {
        return channelData > 0;
    }

    boolean owesOutcomes() {
        return outcomes > 0;
    }

    void close() {
        List<Outbound> unsent = new ArrayList<>();
        queue.moveTo(unsent, frame -> true);
        replyOutboundLanes.forEach(outboundLane -> outboundLane.queue.moveTo(unsent, reply -> true));
        channelLane.queue.moveTo(unsent, data -> true);
        unsent.forEach(this::retire);
        settle();
    }
}
