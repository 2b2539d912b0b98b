package dev.rdmaspring.transport.internal.plain;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.internal.dispatch.Inbound;
import dev.rdmaspring.transport.internal.dispatch.Lane;
import dev.rdmaspring.transport.internal.dispatch.PeerQueue;
import dev.rdmaspring.transport.internal.message.Descriptor;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.session.Environment;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A peer without a session: its way into each lane, and the memory that its messages and their answers hold. */
abstract class SessionlessPeer implements RdmaPeer {
    final UncreditedReceiver receiver;
    final Environment environment;
    long held;

    private final Map<Lane, PeerQueue> peerQueues = new HashMap<>();
    private long answerBytes;
    private volatile boolean backlogged;

    SessionlessPeer(UncreditedReceiver receiver) {
        this.receiver = receiver;
        this.environment = receiver.environment;
    }

    /** Sends what the handler gave, if anything. Takes over the message's answer. */
    abstract void answer(Inbound message);

    void onHeldChanged() {}

    final void deliver(Inbound message) {
        deliver(message, false);
    }

    final void dropUnstarted(Lane lane) {
        PeerQueue peerQueue = peerQueues.remove(lane);
        if (peerQueue instanceof Way way) {
            lane.removeAll(way).forEach(way::onFinished);
        }
    }

    final void deliver(Inbound message, boolean subscribed) {
        Lane lane = requireNonNull(message.route).lane();
        PeerQueue peerQueue = peerQueues.get(lane);
        if (peerQueue == null) {
            peerQueue = new Way(lane, subscribed);
            peerQueues.put(lane, peerQueue);
        }
        message.peerQueue = peerQueue;
        hold(lane, message.length + Descriptor.OVERHEAD);
        environment.outbox().counters.onReceived(message);
        lane.offer(message);
    }

    /** An answer waits in a queue. Until it is released, it holds back or crowds out this peer's next messages. */
    final Outbound keep(Outbound answer) {
        holdAnswer(answer.length + Descriptor.OVERHEAD);
        return answer;
    }

    final void release(Outbound answer) {
        holdAnswer(-answer.length - Descriptor.OVERHEAD);
        environment.outbox().release(answer);
    }

    /** Messages that have arrived already must wait too, since each may bring a far larger answer. */
    private void holdAnswer(int bytes) {
        hold(null, bytes);
        answerBytes += bytes;
        if (backlogged
                != PeerQueue.isTooMuch(answerBytes, environment.settings().maxPending(), receiver.free())) {
            backlogged = !backlogged;
            if (!backlogged) {
                peerQueues.forEach(Lane::release);
            }
        }
    }

    private void hold(@Nullable Lane lane, int bytes) {
        held += bytes;
        receiver.hold(lane, bytes);
        onHeldChanged();
    }

    @Override
    public final String toString() {
        return instanceId();
    }

    private final class Way extends PeerQueue {
        private final boolean subscribed;

        Way(Lane lane, boolean subscribed) {
            super(lane, environment.dispatcher());
            this.subscribed = subscribed;
        }

        @Override
        protected boolean isSubscription() {
            return subscribed;
        }

        @Override
        protected RdmaPeer peer() {
            return SessionlessPeer.this;
        }

        @Override
        protected int replyLimit() {
            return environment.settings().maxMessageSize();
        }

        @Override
        protected boolean isHeldBack() {
            return backlogged || receiver.closed;
        }

        @Override
        protected void onFinished(Inbound message) {
            answer(message);
            hold(lane, -message.length - Descriptor.OVERHEAD);
            environment.dispatcher().release(message);
        }
    }
}
