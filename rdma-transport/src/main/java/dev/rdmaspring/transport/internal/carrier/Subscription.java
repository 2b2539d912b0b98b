package dev.rdmaspring.transport.internal.carrier;

import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.RdmaSubscription;
import dev.rdmaspring.transport.TopicGap;
import dev.rdmaspring.transport.TopicPattern;
import dev.rdmaspring.transport.internal.dispatch.Lane;
import dev.rdmaspring.transport.internal.dispatch.Route;
import java.util.concurrent.atomic.AtomicBoolean;

/** One of an endpoint's subscriptions. It outlasts the endpoint's runs. Thread-safe. */
public final class Subscription implements RdmaSubscription {
    /** The most that an endpoint has, and so the most that it takes from one peer. */
    public static final int LIMIT = 1024;

    private final TopicPattern pattern;
    private final Lane lane;
    private final Subscriptions owner;
    private final AtomicBoolean restarted = new AtomicBoolean();
    private volatile boolean hadPublisher;

    /** Whether it has ever lost a publisher. Any new peer may be that one's next run. */
    private volatile boolean interrupted;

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

    /** It has stopped hearing publishers, and will begin again. */
    public void onInterrupted() {
        restarted.set(hadPublisher);
    }

    /** It begins to hear a publisher. Returns what the first message of that is told that it follows. */
    public long onPublisher(RdmaPeer publisher) {
        hadPublisher = true;
        if (restarted.getAndSet(false)) {
            onGap(publisher, TopicGap.UNKNOWN, TopicGap.Cause.RESTARTED);
        }
        return interrupted ? TopicGap.UNKNOWN : 0;
    }

    @Override
    public void suspend() {
        owner.setActive(this, false);
    }

    @Override
    public void resume() {
        owner.setActive(this, true);
    }

    /** Counts a gap, and tells the log and the observers. */
    public void onGap(RdmaPeer publisher, long missed, TopicGap.Cause cause) {
        if (missed < 0) {
            interrupted = true;
        }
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
