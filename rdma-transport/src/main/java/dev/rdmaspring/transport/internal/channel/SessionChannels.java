package dev.rdmaspring.transport.internal.channel;

import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.dispatch.Inbound;
import dev.rdmaspring.transport.internal.send.Outbox;
import dev.rdmaspring.transport.internal.session.ChannelFrames;
import dev.rdmaspring.transport.internal.session.ChannelHandler;
import dev.rdmaspring.transport.internal.session.Environment;
import dev.rdmaspring.transport.internal.wire.ChannelFrame;
import dev.rdmaspring.transport.internal.wire.Frame;
import dev.rdmaspring.transport.internal.wire.Violation;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The channels of one session, by id. Loop only unless noted. */
public abstract class SessionChannels implements ChannelHandler {
    public final LoopChannels shared;
    public final ChannelFrames frames;

    /** Those that hold more credit than they may keep while idle. */
    final Set<SendCredit> inCredit = new LinkedHashSet<>();

    /** Those that wait for the peer to acknowledge data. */
    final Set<Channel> awaitingRoom = new LinkedHashSet<>();

    private final Map<Long, Channel> byId = new LinkedHashMap<>();
    private long unacknowledged;
    private boolean draining;
    private boolean stopping;
    private @Nullable RdmaFailure endedBy;
    private Reason endReason = Reason.PEER_LOST;

    protected SessionChannels(LoopChannels shared, ChannelFrames frames) {
        this.shared = shared;
        this.frames = frames;
    }

    /** The peer has accepted the stream that this message asked for. */
    protected abstract void onAccepted(long sequence);

    /** The peer subscribes. */
    protected abstract void onSubscribe(long id, String pattern);

    /** Any thread. */
    public final Environment environment() {
        return shared.environment;
    }

    public final Outbox outbox() {
        return shared.environment.outbox();
    }

    public final boolean isOpen() {
        return endedBy == null;
    }

    /** Whether its endpoint takes no more calls. */
    public final boolean isDraining() {
        return draining;
    }

    /** Whether its endpoint makes no more calls either. */
    public final boolean isStopping() {
        return stopping;
    }

    public final int size() {
        return byId.size();
    }

    final void add(Channel channel) {
        shared.expectData();
        if (endedBy != null) {
            channel.onSessionEnded(endReason, endedBy);
        } else {
            byId.put(channel.id, channel);
        }
    }

    final void remove(Channel channel) {
        byId.remove(channel.id, channel);
        awaitingRoom.remove(channel);
    }

    /** Tells the peer to forget a channel that this end does not have. */
    public final void refuse(long id) {
        frames.sendControl(ChannelFrame.CANCEL, id ^ ChannelFrame.TO_OPENER, 0, Channel.NO_BODY);
    }

    /** Tells the peer that it may not have a subscription. */
    public final void deny(long id) {
        frames.sendControl(ChannelFrame.CANCEL, id ^ ChannelFrame.TO_OPENER, ChannelFrame.DENIED, Channel.NO_BODY);
    }

    @Override
    public final void onControl(Frame frame) {
        Channel channel = byId.get(frame.reference);
        long bits = frame.reference & (ChannelFrame.TO_OPENER | ChannelFrame.SUBSCRIPTION);
        if (frame.index == ChannelFrame.ACCEPT) {
            Violation.unless(channel == null && bits == ChannelFrame.TO_OPENER, "it accepted a stream twice");
            onAccepted(ChannelFrame.numberOf(frame.reference));
        } else if (frame.index == ChannelFrame.SUBSCRIBE) {
            Violation.unless(
                    channel == null && bits == ChannelFrame.SUBSCRIPTION && frame.length <= Frame.MAX_NAME,
                    "a subscription is malformed");
            onSubscribe(frame.reference, frame.text(0, frame.length));
        } else if (channel != null) {
            channel.onControl(frame);
        }
    }

    @Override
    public final boolean admit(int kind, long id, int size) {
        Channel channel = byId.get(id);
        if (kind < ChannelFrame.ITEMS) {
            Violation.unless(size <= ChannelFrame.MAX_FREE_SIZE, "it sent data without credit");
        } else if (channel != null) {
            return channel.admit((long) size + ChannelFrame.OVERHEAD);
        }
        return channel != null;
    }

    @Override
    public final void onData(int kind, long id, Inbound data) {
        Channel channel = byId.get(id);
        if (channel != null) {
            channel.onData(kind, data);
        }
    }

    @Override
    public final void onNoMemory(long id) {
        Channel channel = byId.get(id);
        if (channel != null) {
            channel.onNoMemory();
        }
    }

    @Override
    public final void onUnacknowledged(long change) {
        unacknowledged += change;
        shared.unacknowledged += change;
        if (change < 0 && !awaitingRoom.isEmpty() && !isCongested()) {
            awaitingRoom.forEach(Channel::schedule);
            awaitingRoom.clear();
        }
    }

    final boolean isCongested() {
        return shared.isCongested(unacknowledged);
    }

    /** Gives back the credit of channels that have sent nothing since the last call. */
    public void onTick() {
        if (!inCredit.isEmpty()) {
            inCredit.removeIf(SendCredit::returnIfIdle);
        }
    }

    @Override
    public final void onDrain() {
        if (!draining) {
            draining = true;
            pollAll();
        }
    }

    /** The last step of a drain has begun. */
    public final void onStopping() {
        stopping = true;
        pollAll();
    }

    private void pollAll() {
        List.copyOf(byId.values()).forEach(Channel::poll);
    }

    @Override
    public final boolean hasAnswered() {
        return byId.values().stream().noneMatch(Channel::isAnswering);
    }

    @Override
    public final boolean hasCalls() {
        return byId.keySet().stream().anyMatch(ChannelFrame::isForCaller);
    }

    public final boolean isSending() {
        return byId.values().stream().anyMatch(Channel::isSending);
    }

    /** The session has ended. */
    public void close(Reason reason, RdmaFailure failure) {
        endReason = reason;
        endedBy = failure;
        List.copyOf(byId.values()).forEach(channel -> channel.onSessionEnded(reason, failure));
        byId.clear();
    }

    @Override
    public final String toString() {
        return frames.toString();
    }
}
