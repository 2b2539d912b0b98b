package dev.rdmaspring.transport.internal.topic;

import dev.rdmaspring.transport.internal.carrier.Subscription;
import dev.rdmaspring.transport.internal.channel.SessionChannels;
import dev.rdmaspring.transport.internal.dispatch.Lane;
import dev.rdmaspring.transport.internal.wire.ChannelFrame;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;

/** Keeps an endpoint's subscriptions up with the peers on one loop. Loop only. */
public final class Feeds {
    private final List<Subscription> subscriptions = new ArrayList<>();

    /** One for each peer, with its feeds. Each tells whether it has ever had a link. */
    private final Map<SessionChannels, Peer> peers = new LinkedHashMap<>();

    /** Those that are open, or whose messages have not all finished. */
    private final Set<Feed> feeds = new LinkedHashSet<>();

    private long nextNumber;

    private record Peer(BooleanSupplier wasConnected, Map<Subscription, Feed> feeds) {}

    public void subscribe(Subscription subscription) {
        subscriptions.add(subscription);
        peers.forEach((session, peer) -> open(subscription, session, peer));
    }

    public void unsubscribe(Subscription subscription) {
        subscriptions.remove(subscription);
        peers.values().forEach(peer -> peer.feeds.remove(subscription));
        for (Feed feed : List.copyOf(feeds)) {
            if (feed.subscription.equals(subscription)) {
                feed.unsubscribe();
                feed.dropUnstarted();
            }
        }
    }

    /** Subscribes through this session, which must be its peer's only one that does. */
    public void add(SessionChannels session, BooleanSupplier wasConnected) {
        if (session.frames.areSupported()) {
            peers.put(session, new Peer(wasConnected, new HashMap<>(2)));
            renew(session);
        }
    }

    public boolean has(SessionChannels session) {
        return peers.containsKey(session);
    }

    public void remove(SessionChannels session) {
        peers.remove(session);
    }

    /** Asks again for the subscriptions that were refused. */
    public void renew(SessionChannels session) {
        Peer peer = peers.get(session);
        if (peer != null && peer.feeds.size() < subscriptions.size()) {
            subscriptions.stream()
                    .filter(subscription -> !peer.feeds.containsKey(subscription))
                    .toList()
                    .forEach(subscription -> open(subscription, session, peer));
        }
    }

    private void open(Subscription subscription, SessionChannels session, Peer peer) {
        if (session.isOpen() && !session.isDraining()) {
            long id = ChannelFrame.id(nextNumber++, ChannelFrame.SUBSCRIPTION | ChannelFrame.TO_OPENER);
            Feed feed = new Feed(this, subscription, session, id);
            peer.feeds.put(subscription, feed);
            feeds.add(feed);
        }
    }

    boolean wasConnected(SessionChannels session) {
        Peer peer = peers.get(session);
        return peer != null && peer.wasConnected.getAsBoolean();
    }

    void onBrokenOff(Feed feed) {
        Peer peer = peers.get(feed.session());
        if (peer != null) {
            peer.feeds.remove(feed.subscription);
        }
    }

    /** One feed of a subscription at a time may have memory beyond its window. */
    boolean isReserveFree(Subscription subscription) {
        return feeds.stream().noneMatch(feed -> feed.subscription.equals(subscription) && feed.holdsReserve());
    }

    void forgetUnusedReserves(Subscription subscription) {
        feeds.stream().filter(feed -> feed.subscription.equals(subscription)).forEach(Feed::forgetUnusedReserve);
    }

    void onReserveFree(Subscription subscription) {
        feeds.stream().filter(feed -> feed.subscription.equals(subscription)).forEach(Feed::schedule);
    }

    /** Those whose listeners may have messages from this loop. */
    public List<Lane> lanes() {
        return feeds.stream().map(feed -> feed.subscription.lane()).distinct().toList();
    }

    void forget(Feed feed) {
        feeds.remove(feed);
    }

    /** Whether a listener has messages that it will run, and that no publisher would send again. */
    public boolean isBusy() {
        return feeds.stream().anyMatch(Feed::isBusy);
    }

    /** After the sessions have ended. */
    public void close() {
        List.copyOf(feeds).forEach(Feed::dropUnstarted);
    }
}
