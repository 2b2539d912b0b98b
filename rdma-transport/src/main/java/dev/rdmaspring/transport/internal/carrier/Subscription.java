package dev.rdmaspring.transport.internal.carrier;

import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.RdmaSubscription;
import dev.rdmaspring.transport.TopicGap;
import dev.rdmaspring.transport.TopicPattern;
import dev.rdmaspring.transport.internal.dispatch.Lane;
import dev.rdmaspring.transport.internal.dispatch.Route;

/** One of an endpoint's subscriptions. It outlasts the endpoint's runs. Thread-safe. */
public final class Subscription implements RdmaSubscription {
    /** The most that an endpoint has, and so the most that it takes from one peer. */
    public static final int LIMIT = 1024;

    private final TopicPattern pattern;
    private final Lane lane;
    private final Subscriptions owner;
    private volatile boolean closed;

    Subscription(TopicPattern pattern, Lane lane, Subscriptions owner) {
        this.pattern = pattern;
        this.lane = lane;
        this.owner = owner;
    }

    @Override
    public TopicPattern pattern() {
        return pattern;
    }

    @Override
    public Lane lane() {
        return lane;
    }

    public Route route() {
        return lane.routes().get(0);
    }

    public boolean isClosed() {
        return closed;
    }

    /** Counts a gap, and tells the log and the observers. */
    public void onGap(RdmaPeer publisher, long missed, TopicGap.Cause cause) {
        if (!closed) {
            owner.onGap(pattern, publisher, missed, cause);
        }
    }

    /** The size of two gaps together. */
    public static long sum(long missed, long more) {
        return missed < 0 || more < 0 || missed + more < 0 ? TopicGap.UNKNOWN : missed + more;
    }

    @Override
    public void close() {
        closed = true;
        lane.pause();
        owner.remove(this);
    }
}
