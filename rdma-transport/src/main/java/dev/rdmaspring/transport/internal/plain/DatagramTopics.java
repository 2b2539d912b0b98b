package dev.rdmaspring.transport.internal.plain;

import dev.rdmaspring.transport.TopicGap;
import dev.rdmaspring.transport.internal.carrier.Subscription;
import dev.rdmaspring.transport.internal.dispatch.Inbound;
import dev.rdmaspring.transport.internal.dispatch.Route;
import dev.rdmaspring.transport.internal.session.Environment;
import dev.rdmaspring.transport.internal.wire.Hashes;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;

/**
 * Takes the publications that arrive as datagrams to an endpoint's subscriptions. A publisher numbers them over all its topics, so a loss
 * is a gap of every subscription.
 */
final class DatagramTopics {
    private final UncreditedReceiver receiver;
    private final Environment environment;
    private final Map<Subscription, Progress> subscriptions = new LinkedHashMap<>();

    /** When a subscription began to hear, and what its next message follows. */
    private static final class Progress {
        long since;
        long missed;
    }

    DatagramTopics(UncreditedReceiver receiver) {
        this.receiver = receiver;
        environment = receiver.environment;
    }

    void subscribe(Subscription subscription) {
        Progress progress = new Progress();
        progress.since = environment.loop().now();
        subscriptions.put(subscription, progress);
        receiver.addUnrouted(subscription.lane());
    }

    void onStarted() {
        subscriptions
                .values()
                .forEach(progress -> progress.since = environment.loop().now());
    }

    void unsubscribe(Subscription subscription, Collection<DatagramPeer> senders) {
        subscriptions.remove(subscription);
        senders.forEach(sender -> sender.dropUnstarted(subscription.lane()));
        receiver.removeIfIdle(subscription.lane());
    }

    /** Looks at the number in a publication or a tally. */
    void count(DatagramPeer peer, Envelope envelope) {
        int number = (int) envelope.request;
        boolean known = peer.publishes && peer.publisherStream == envelope.stream;
        int lost = number - peer.nextPublication;
        if (known && lost < 0) {
            return;
        }
        // Those before the first that is heard are a gap only if they were published while a subscription listened.
        long firstPublishedAt = environment.loop().now() - envelope.millisLeft * 1_000_000;
        subscriptions.forEach((subscription, progress) -> {
            if (known ? lost > 0 : number != 0 && firstPublishedAt - progress.since > 0) {
                onGap(subscription, peer, known ? lost : Integer.toUnsignedLong(number), TopicGap.Cause.LOSS);
            }
        });
        peer.publishes = true;
        peer.publisherStream = envelope.stream;
        peer.nextPublication = envelope.type == Envelope.PUBLICATION ? number + 1 : number;
    }

    /** The maker gives the message for a subscription's route. */
    void deliver(DatagramPeer peer, String topic, int length, Function<Route, Inbound> maker) {
        subscriptions.forEach((subscription, progress) -> {
            if (!subscription.pattern().matches(topic)) {
                return;
            }
            if (!receiver.hasRoom(subscription.lane(), length)) {
                environment.outbox().counters.onLost(1);
                onGap(subscription, peer, 1, TopicGap.Cause.SLOW);
                return;
            }
            Inbound message = maker.apply(subscription.route());
            if (!message.keyed && subscription.lane().isConcurrent()) {
                message.keyed = true;
                message.keyHash = Hashes.of(topic);
            }
            message.missed = progress.missed;
            progress.missed = 0;
            peer.deliver(message, true);
        });
    }

    /** Nothing has come from it for long, or its place is needed. */
    void onForgotten(DatagramPeer peer) {
        if (peer.publishes && !receiver.closed) {
            subscriptions.keySet().forEach(each -> onGap(each, peer, TopicGap.UNKNOWN, TopicGap.Cause.PEER_LOST));
        }
    }

    private void onGap(Subscription subscription, DatagramPeer peer, long missed, TopicGap.Cause cause) {
        Progress progress = Objects.requireNonNull(subscriptions.get(subscription));
        progress.missed = Subscription.sum(progress.missed, missed);
        subscription.onGap(peer, missed, cause);
    }
}
