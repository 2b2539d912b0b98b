package dev.rdmaspring.transport.internal.carrier;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.TopicGap;
import dev.rdmaspring.transport.TopicPattern;
import dev.rdmaspring.transport.internal.dispatch.Lane;
import dev.rdmaspring.transport.internal.loop.SerialQueue;
import dev.rdmaspring.transport.internal.message.Counters;
import dev.rdmaspring.transport.internal.message.Faults;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** An endpoint's subscriptions, and the observers of their gaps. Thread-safe. */
public final class Subscriptions {
    private static final int MAX_WAITING = 16_384;

    private final EndpointSettings settings;
    private final Counters counters;
    private final Faults faults;
    private final Owner owner;
    private final List<Subscription> all = new CopyOnWriteArrayList<>();
    private final List<Consumer<TopicGap>> observers = new CopyOnWriteArrayList<>();
    private final SerialQueue<TopicGap> gaps;

    /** The endpoint, which passes changes on to its carrier, in order. */
    public interface Owner {
        void setActive(Subscription subscription, boolean active);

        void remove(Subscription subscription);
    }

    public Subscriptions(EndpointSettings settings, Counters counters, Faults faults, Executor workers, Owner owner) {
        this.settings = settings;
        this.counters = counters;
        this.faults = faults;
        this.owner = owner;
        gaps = new SerialQueue<>(workers, MAX_WAITING, this::deliver);
    }

    /** Throws {@link IllegalArgumentException} if the endpoint cannot have it. */
    public Subscription add(Lane lane) {
        String problem = null;
        if (settings.qpType() == QpType.UC || settings.framing() == Framing.RAW) {
            problem = "Topics need qp-type rc or ud, with message framing.";
        } else if (lane.routes().size() != 1) {
            problem = "Give the lane one route, whose name is the pattern.";
        } else if (all.size() >= Subscription.LIMIT) {
            problem = "It has %d subscriptions. Use wildcards.".formatted(Subscription.LIMIT);
        }
        if (problem != null) {
            throw new IllegalArgumentException(
                    "Endpoint '%s' cannot subscribe. %s".formatted(settings.name(), problem));
        }
        Subscription added =
                new Subscription(TopicPattern.of(lane.routes().get(0).name()), lane, this);
        all.add(added);
        return added;
    }

    void remove(Subscription subscription) {
        if (all.remove(subscription)) {
            owner.remove(subscription);
        }
    }

    void setActive(Subscription subscription, boolean active) {
        if (all.contains(subscription)) {
            owner.setActive(subscription, active);
        }
    }

    public void observe(Consumer<TopicGap> observer) {
        observers.add(observer);
    }

    void onGap(TopicPattern pattern, RdmaPeer publisher, long missed, TopicGap.Cause cause) {
        counters.onGap(missed);
        String why = switch (cause) {
            case SLOW -> "it fell behind. Speed up its listener, or have the publisher wait";
            case PEER_LOST -> "that publisher has gone";
            case RESTARTED -> "it was suspended, or its endpoint was stopped";
            case REFUSED -> "one of the two ends is short of memory. Raise max-pending";
            case LOSS -> "datagrams were lost";
            case DENIED -> "that publisher denies it. Add this endpoint's principal to the allowed-principals there";
        };
        String effect = cause == TopicGap.Cause.DENIED
                ? "gets no messages"
                : missed < 0 ? "may miss messages" : "missed " + missed + " messages";
        String text = "The subscription to '%s' %s of %s, because %s.".formatted(pattern, effect, publisher, why);
        if (cause == TopicGap.Cause.PEER_LOST || cause == TopicGap.Cause.RESTARTED) {
            faults.inform(text);
        } else {
            faults.warn(cause, text, null);
        }
        if (!observers.isEmpty() && !gaps.add(new TopicGap(settings.name(), pattern, publisher, missed, cause))) {
            faults.warn(TopicGap.class, "An observer of gaps is too slow, and misses some.", null);
        }
    }

    private void deliver(TopicGap gap) {
        for (Consumer<TopicGap> observer : observers) {
            try {
                Thread.interrupted();
                observer.accept(gap);
            } catch (Throwable e) {
                faults.warn(TopicGap.class, "An observer of gaps threw.", e);
            }
        }
    }
}
