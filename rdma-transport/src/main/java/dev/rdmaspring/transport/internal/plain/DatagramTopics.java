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
import org.jspecify.annotations.Nullable;

/**
 * Takes the publications that arrive as datagrams to an endpoint's subscriptions. A publisher numbers them over all its topics, so a loss
 * is a gap of every subscription.
 */
final class DatagramTopics {
    private final UncreditedReceiver receiver;
    private final Environment environment;
    private final Map<Subscription, Progress> subscriptions = new LinkedHashMap<>();

    /** By the random number of their stream. */
    private final Map<Integer, Publisher> publishers = new LinkedHashMap<>();

    /** When a subscription began to hear, and what its next message follows. */
    private static final class Progress {
        long since;
        long missed;
    }

    /** One run's publications to one group. */
    private static final class Publisher {
        DatagramPeer peer;
        int next;
        long lastHeard;

        Publisher(DatagramPeer peer) {
            this.peer = peer;
        }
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
        publishers.values().stream()
                .findFirst()
                .ifPresent(known -> progress.missed = subscription.onPublisher(known.peer));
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
        Publisher publisher = publishers.get(envelope.stream);
        if (publisher == null) {
            publisher = onNewPublisher(peer, envelope);
        } else if (number - publisher.next < 0) {
            return;
        } else if (number != publisher.next) {
            onGapOfAll(peer, number - publisher.next, TopicGap.Cause.LOSS);
        }
        publisher.peer = peer;
        publisher.next = envelope.type == Envelope.PUBLICATION ? number + 1 : number;
        publisher.lastHeard = environment.loop().now();
    }

    private Publisher onNewPublisher(DatagramPeer peer, Envelope envelope) {
        if (publishers.size() >= environment.settings().maxConnections()) {
            onGone(publishers.remove(publishers.keySet().iterator().next()));
        }
        // Those before the first that is heard are a gap only if they were published while a subscription listened.
        long firstPublishedAt = environment.loop().now() - envelope.millisLeft * 1_000_000;
        subscriptions.forEach((subscription, progress) -> {
            progress.missed = Subscription.sum(progress.missed, subscription.onPublisher(peer));
            if (envelope.request != 0 && firstPublishedAt - progress.since > 0) {
                onGap(subscription, peer, envelope.request, TopicGap.Cause.LOSS);
            }
        });
        Publisher added = new Publisher(peer);
        publishers.put(envelope.stream, added);
        return added;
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

    /** Forgets the publishers that have sent no tally since that time. Their last messages may have been lost. */
    void expire(long time) {
        publishers.values().removeIf(publisher -> {
            boolean silent = publisher.lastHeard - time < 0;
            if (silent) {
                onGone(publisher);
            }
            return silent;
        });
    }

    private void onGone(@Nullable Publisher publisher) {
        onGapOfAll(Objects.requireNonNull(publisher).peer, TopicGap.UNKNOWN, TopicGap.Cause.PEER_LOST);
    }

    private void onGapOfAll(DatagramPeer peer, long missed, TopicGap.Cause cause) {
        subscriptions.keySet().forEach(each -> onGap(each, peer, missed, cause));
    }

    private void onGap(Subscription subscription, DatagramPeer peer, long missed, TopicGap.Cause cause) {
        Progress progress = Objects.requireNonNull(subscriptions.get(subscription));
        progress.missed = Subscription.sum(progress.missed, missed);
        subscription.onGap(peer, missed, cause);
    }
}
