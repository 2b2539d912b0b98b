package dev.rdmaspring.transport.internal.engine;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.internal.carrier.Carrier;
import dev.rdmaspring.transport.internal.carrier.Subscription;
import dev.rdmaspring.transport.internal.dispatch.Lane;
import dev.rdmaspring.transport.internal.peer.Sessions;
import dev.rdmaspring.transport.internal.plain.Datagrams;
import dev.rdmaspring.transport.internal.plain.RawConnections;
import dev.rdmaspring.transport.internal.session.Environment;
import dev.rdmaspring.transport.internal.stream.Streams;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * Makes a carrier for each run of an endpoint, since a closed one cannot start again, and gives it the lanes and the
 * multicast groups of the last. Loop only, unless noted.
 */
final class Carriers {
    private final EndpointSettings settings;
    private final List<LoopContext> contexts;
    private final Function<EndpointSettings, Environment> environments;
    private final Streams streams;
    private final List<Lane> lanes = new ArrayList<>();
    private final List<Subscription> subscriptions = new ArrayList<>();
    /** Joins less leaves, beyond those of the settings. */
    private final Map<InetSocketAddress, Integer> joins = new LinkedHashMap<>();
    /** Groups of the settings, which a carrier joins only as it starts. */
    private final List<InetSocketAddress> toLeave = new ArrayList<>();

    private volatile Carrier current;

    Carriers(
            EndpointSettings settings,
            List<LoopContext> contexts,
            Function<EndpointSettings, Environment> environments,
            Streams streams) {
        this.streams = streams;
        this.settings = settings;
        this.contexts = contexts;
        this.environments = environments;
        current = create(environments.apply(settings));
    }

    private Carrier create(Environment environment) {
        if (environment.settings().qpType() == QpType.UD) {
            return new Datagrams(environment);
        }
        if (environment.settings().framing() == Framing.RAW) {
            return new RawConnections(environment);
        }
        return new Sessions(
                environment,
                streams,
                contexts.stream()
                        .skip(1)
                        .map(each -> new Sessions.Site(each.loop, each::links, each::sharedMemory))
                        .toList());
    }

    /** Any thread. */
    boolean hasSeveralLoops() {
        return contexts.size() > 1;
    }

    /** Any thread. */
    Carrier current() {
        return current;
    }

    void add(Lane lane) {
        lanes.add(lane);
        current.add(lane);
    }

    void subscribe(Subscription subscription) {
        if (!subscriptions.contains(subscription)) {
            subscriptions.add(subscription);
            current.subscribe(subscription);
        }
    }

    void unsubscribe(Subscription subscription) {
        if (subscriptions.remove(subscription)) {
            current.unsubscribe(subscription);
            subscription.onInterrupted();
        }
    }

    void start() {
        current.start();
        toLeave.forEach(group -> datagrams().leave(group));
        toLeave.clear();
    }

    /**
     * Replaces a carrier that has been closed.
     *
     * @param port the one to listen on if the settings leave that open, or 0 for any
     */
    void renew(int port) {
        InetSocketAddress listen = settings.listen();
        EndpointSettings run = listen == null || listen.getPort() != 0 || port == 0
                ? settings
                : settings.toBuilder(settings.name())
                        .listen(new InetSocketAddress(listen.getAddress(), port))
                        .build();
        current = create(environments.apply(run));
        lanes.forEach(current::add);
        subscriptions.forEach(Subscription::onInterrupted);
        subscriptions.forEach(current::subscribe);
        toLeave.clear();
        joins.forEach((group, count) -> {
            for (int i = 0; i < Math.abs(count); i++) {
                if (count > 0) {
                    datagrams().join(group, new CompletableFuture<>());
                } else {
                    toLeave.add(group);
                }
            }
        });
    }

    void join(InetSocketAddress address, CompletableFuture<Void> joined) {
        Datagrams datagrams = datagrams();
        InetSocketAddress group = settings.group(address);
        datagrams.join(group, joined);
        count(group, 1);
    }

    void leave(InetSocketAddress address) {
        Datagrams datagrams = datagrams();
        InetSocketAddress group = settings.group(address);
        datagrams.leave(group);
        count(group, -1);
    }

    private void count(InetSocketAddress group, int change) {
        joins.merge(group, change, Integer::sum);
        joins.remove(group, 0);
    }

    private Datagrams datagrams() {
        if (current instanceof Datagrams datagrams) {
            return datagrams;
        }
        throw new RdmaException(
                new RdmaFailure(Stage.CONFIGURE, Cause.BAD_SETTING, "Only ud has multicast.", "Use qp-type ud.")
                        .about("qp-type"));
    }
}
