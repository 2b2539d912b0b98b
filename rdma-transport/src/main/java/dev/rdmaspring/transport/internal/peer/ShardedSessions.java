package dev.rdmaspring.transport.internal.peer;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.internal.carrier.Carrier;
import dev.rdmaspring.transport.internal.dispatch.Lane;
import dev.rdmaspring.transport.internal.link.ConnectRequest;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.LinkHandler;
import dev.rdmaspring.transport.internal.link.LinkProvider;
import dev.rdmaspring.transport.internal.loop.SharedLoop;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.session.Environment;
import dev.rdmaspring.transport.internal.session.Session;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The carrier of a listening endpoint whose sessions are spread over several loops. It lives on the first, with the listener, and
 * passes each arrival to the {@link Shard} that its affinity picks, so that a link that resumes finds its session.
 */
public final class ShardedSessions implements Carrier, Binding.Gate {
    private static final Logger log = LoggerFactory.getLogger(RdmaEndpoint.class);

    /** A loop, and its link providers by kind. */
    public record Site(SharedLoop loop, Function<Provider, LinkProvider> links) {}

    final Environment environment;
    final ShardRouter shardRouter;
    final String run;
    final Peers peers;

    /** How many peers the shards' acceptors have admitted. */
    final AtomicInteger admitted = new AtomicInteger();
    /** The sessions of all shards, oldest first. */
    final List<Session> all = new CopyOnWriteArrayList<>();

    private final List<Site> sites;
    private final List<Lane> lanes = new ArrayList<>();
    private final Survey answered = new Survey(Sessions::hasAnswered);
    private final Survey drained = new Survey(Sessions::isDrained);
    private volatile List<Shard> shards = List.of();
    private volatile List<Binding> bindings = List.of();
    private long drainStart;

    /** A carrier that does nothing until it is started. The first site is the environment's own. */
    public ShardedSessions(Environment environment, List<Site> sites) {
        this.environment = environment;
        this.sites = sites;
        peers = new Peers(environment.faults());
        shardRouter = new ShardRouter(environment, peers);
        run = environment.runs().get();
        environment.events().tellLostThrough(environment.loop()::execute);
    }

    /** The most loops that such an endpoint can use. Each has its part of the receiving memory, which must suit the largest message. */
    public static long mostLoops(EndpointSettings settings) {
        boolean onlyListens =
                settings.listen() != null && settings.connect().isEmpty() && settings.peerSource() == null;
        return onlyListens && settings.qpType() == QpType.RC && settings.framing() == Framing.MESSAGE
                ? Math.max(1, settings.maxPending() / (2L * settings.maxMessageSize()))
                : 1;
    }

    @Override
    public void start() {
        // An inline lane runs on the first loop, and a hand-off for each message would defeat its purpose.
        List<Site> used = lanes.stream().anyMatch(Lane::isInline) ? sites.subList(0, 1) : sites;
        bindings = Binding.open(
                environment, this, Objects.requireNonNull(environment.settings().listen()));
        String instanceId = environment
                .instanceId()
                .apply(Objects.requireNonNull(localAddress()).getPort());
        long memory = environment.settings().maxPending() / used.size();
        shards = used.stream().map(site -> new Shard(this, site, memory)).toList();
        onEach(shard -> shard.start(instanceId));
        lanes.forEach(this::announce);
        log.info(
                "RDMA endpoint '{}' serves its connections on {} of the shared loops.",
                environment.settings().name(),
                used.size());
    }

    private void onEach(Consumer<Shard> task) {
        shards.forEach(shard -> shard.loop.execute(() -> task.accept(shard)));
    }

    @Override
    public @Nullable RdmaFailure refusalOfLink(InetSocketAddress remote) {
        RdmaFailure refusal = Admission.ofAddress(environment, remote);
        if (refusal != null) {
            environment.faults().report(refusal);
        }
        return refusal;
    }

    @Override
    public LinkHandler accept(Link link) {
        throw new IllegalStateException("A spread endpoint takes arrivals, not links");
    }

    @Override
    public Consumer<ConnectRequest> dispatcher() {
        return arrival -> {
            Shard shard = shards.get(Math.floorMod(arrival.affinity(), shards.size()));
            shard.loop.execute(() -> shard.admit(arrival));
        };
    }

    @Override
    public void carry(Outbound message) {
        shardRouter.route(message);
    }

    @Override
    public @Nullable String ownerOfKey(int keyHash) {
        return shardRouter.balancer.ownerOfKey(keyHash);
    }

    @Override
    public String awaitedBy(Outbound message) {
        return shardRouter.balancer.awaitedBy(message);
    }

    @Override
    public void add(Lane lane) {
        lanes.add(lane);
        announce(lane);
    }

    private void announce(Lane lane) {
        onEach(shard -> {
            shard.loop.expectListeners();
            shard.sessions.add(lane);
        });
    }

    @Override
    public void beginDrain() {
        drainStart = environment.loop().now();
        onEach(shard -> shard.sessions.beginDrain());
    }

    @Override
    public boolean hasAnswered() {
        return answered.allAgree();
    }

    @Override
    public boolean isDrained() {
        // The shards' word may be older than a message that was sent since.
        boolean patient = environment.loop().now() - drainStart
                < environment.settings().connectTimeout().toNanos();
        return drained.allAgree()
                && !(environment.outbox().budget.hasMessages() && (patient || shardRouter.hasLentToConnectedPeer()));
    }

    @Override
    public void close() {
        bindings.forEach(Binding::close);
        shardRouter.close();
        onEach(Shard::close);
    }

    @Override
    public void afterClose(Runnable task) {
        List<Shard> open = new ArrayList<>(shards);
        if (open.isEmpty()) {
            task.run();
        }
        // Each echo comes after the outcomes of all that its shard had.
        onEach(shard -> environment.loop().execute(() -> {
            open.remove(shard);
            if (open.isEmpty()) {
                task.run();
            }
        }));
    }

    @Override
    public @Nullable InetSocketAddress localAddress() {
        return Binding.addressOf(bindings);
    }

    @Override
    public List<RdmaPeer> peers() {
        return List.copyOf(peers.established());
    }

    @Override
    public Map<String, RdmaCall> toAll(RdmaCall call) {
        return Broadcast.of(call, peers, null, environment.loop().readClock());
    }

    @Override
    public List<String> conflicts() {
        return peers.conflicts();
    }

    @Override
    public List<EndpointStatus.Connection> connections() {
        return all.stream().filter(Session::wasConnected).map(Session::status).toList();
    }

    @Override
    public boolean isUp() {
        return bindings.stream().anyMatch(Binding::isReachable) || shardRouter.balancer.hasConnectedPeer();
    }

    @Override
    public boolean isStuck() {
        return shards.stream().anyMatch(Shard::isStuck);
    }

    /** A question for every shard, put by a caller that asks again and again and must not wait. */
    private final class Survey {
        private final Predicate<Sessions> question;
        private int awaited;
        private int agreed;

        Survey(Predicate<Sessions> question) {
            this.question = question;
        }

        /** Whether all said yes in the round that has just ended. Begins the next round. */
        boolean allAgree() {
            if (awaited > 0) {
                return false;
            }
            boolean unanimous = agreed == shards.size();
            agreed = 0;
            awaited = shards.size();
            onEach(shard -> {
                boolean yes = question.test(shard.sessions);
                environment.loop().execute(() -> {
                    awaited--;
                    agreed += yes ? 1 : 0;
                });
            });
            return unanimous;
        }
    }
}
