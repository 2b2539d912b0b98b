package dev.rdmaspring.transport.internal.peer;

import dev.rdmaspring.transport.Balance;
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
import dev.rdmaspring.transport.internal.carrier.Subscription;
import dev.rdmaspring.transport.internal.dispatch.Lane;
import dev.rdmaspring.transport.internal.link.ConnectRequest;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.LinkHandler;
import dev.rdmaspring.transport.internal.link.LinkProvider;
import dev.rdmaspring.transport.internal.link.SharedMemory;
import dev.rdmaspring.transport.internal.loop.SharedLoop;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.session.Environment;
import dev.rdmaspring.transport.internal.stream.Streams;
import dev.rdmaspring.transport.internal.topic.Publications;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The carrier of an endpoint with sessions. It lives on the first loop, with the listener and the {@link Router}. If it has further
 * loops, it passes each peer that arrives to the {@link Shard} that its affinity picks, so that a link that resumes finds its session.
 */
public final class Sessions implements Carrier, Binding.Gate {
    private static final Logger log = LoggerFactory.getLogger(RdmaEndpoint.class);

    /** A loop, its link providers by kind, and its shared memory. */
    public record Site(
            SharedLoop loop, Function<Provider, LinkProvider> links, Supplier<@Nullable SharedMemory> sharedMemory) {}

    final String run;
    final Peers peers;
    final IdClaims idClaims;

    /** How many peers the shards' acceptors have admitted. */
    final AtomicInteger admitted = new AtomicInteger();

    final Shard first;
    final Router router;
    final Streams streams;
    private final Publications publications;
    private final List<Subscription> subscriptions = new ArrayList<>();

    private final Environment environment;
    private final List<Site> sites;
    private final List<Lane> lanes = new ArrayList<>();
    private final Survey answered = new Survey(Shard::hasAnswered);
    private final Survey drained = new Survey(Shard::isDrained);
    private volatile List<ShardLoop> others = List.of();
    private volatile List<Binding> bindings = List.of();
    private boolean started;

    /**
     * A carrier that does nothing until it is started.
     *
     * @param sites the loops that it may use besides the environment's
     */
    public Sessions(Environment environment, Streams streams, List<Site> sites) {
        this.streams = streams;
        this.environment = environment;
        this.sites = sites;
        peers = new Peers(environment.faults());
        idClaims = new IdClaims(peers);
        first = new Shard(this, environment, this::update);
        router = new Router(first, peers);
        publications = new Publications(first.subscribers);
        run = environment.runs().get();
        if (!sites.isEmpty()) {
            environment.events().tellLostThrough(environment.loop()::execute);
        }
    }

    /** The most loops that such an endpoint can use. Each has its part of the receiving memory, which must suit the largest message. */
    public static long mostLoops(EndpointSettings settings) {
        boolean onlyListens =
                settings.listen() != null && settings.connect().isEmpty() && settings.peerSource() == null;
        return onlyListens && settings.qpType() == QpType.RC && settings.framing() == Framing.MESSAGE
                ? Math.max(1, settings.maxPending() / (2L * settings.maxMessageSize()))
                : 1;
    }

    private void update(PeerSession session, List<Outbound> givenBack) {
        router.update(session, session.isAvailable(), givenBack);
    }

    @Override
    public void start() {
        // An inline lane runs on the first loop, and a hand-off for each message would defeat its purpose.
        List<Site> used = Stream.concat(lanes.stream(), subscriptions.stream().map(Subscription::lane))
                        .anyMatch(Lane::isInline)
                ? List.of()
                : sites;
        InetSocketAddress listen = environment.settings().listen();
        if (listen != null) {
            bindings = Binding.open(environment, this, listen);
        }
        InetSocketAddress bound = localAddress();
        String instanceId = environment.instanceId().apply(bound == null ? 0 : bound.getPort());
        long memory = environment.settings().maxPending() / (1 + used.size());
        first.start(instanceId, memory);
        others = used.stream().map(site -> new ShardLoop(this, site)).toList();
        started = true;
        onOthers(other -> other.start(instanceId, memory));
        lanes.forEach(this::announceOnOthers);
        subscriptions.forEach(this::subscribeOnOthers);
        others.forEach(other -> publications.add(other.shard.subscribers));
        if (!sites.isEmpty()) {
            environment
                    .loop()
                    .log(() -> log.info(
                            "RDMA endpoint '{}' serves its connections on {} of the shared loops.",
                            environment.settings().name(),
                            1 + used.size()));
        }
    }

    private void onOthers(Consumer<ShardLoop> task) {
        others.forEach(other -> other.loop.execute(() -> task.accept(other)));
    }

    @Override
    public @Nullable RdmaFailure refusalOfLink(InetSocketAddress remote) {
        if (sites.isEmpty()) {
            return first.refusal(remote);
        }
        RdmaFailure refusal = Admission.ofAddress(environment, remote);
        if (refusal != null) {
            environment.faults().report(refusal);
        }
        return refusal;
    }

    @Override
    public LinkHandler accept(Link link) {
        return first.accept(link);
    }

    @Override
    public @Nullable Consumer<ConnectRequest> dispatcher() {
        return sites.isEmpty() ? null : this::dispatch;
    }

    private void dispatch(ConnectRequest request) {
        int index = Math.floorMod(request.affinity(), 1 + others.size());
        Shard shard = index == 0 ? first : others.get(index - 1).shard;
        shard.environment.loop().execute(() -> shard.admit(request));
    }

    @Override
    public void carry(Outbound message) {
        if (message.call.kind() == RdmaCall.Kind.PUBLISH) {
            publications.publish(message);
        } else {
            router.route(message);
        }
    }

    @Override
    public void subscribe(Subscription subscription) {
        subscriptions.add(subscription);
        first.feeds.subscribe(subscription);
        subscribeOnOthers(subscription);
    }

    private void subscribeOnOthers(Subscription subscription) {
        onOthers(other -> other.shard.feeds.subscribe(subscription));
    }

    @Override
    public void unsubscribe(Subscription subscription) {
        subscriptions.remove(subscription);
        first.feeds.unsubscribe(subscription);
        onOthers(other -> other.shard.feeds.unsubscribe(subscription));
    }

    @Override
    public int subscribers(String topic) {
        return first.subscribers.count(topic)
                + others.stream()
                        .mapToInt(other -> other.shard.subscribers.count(topic))
                        .sum();
    }

    @Override
    public @Nullable String ownerOfKey(int keyHash) {
        return router.balancer.ownerOfKey(keyHash);
    }

    @Override
    public String awaitedBy(Outbound message) {
        return router.balancer.awaitedBy(message);
    }

    @Override
    public boolean takesRanges(RdmaCall call) {
        if (call.kind() == RdmaCall.Kind.PUBLISH) {
            return true;
        }
        EndpointSettings settings = environment.settings();
        // A loan is of one message, and whether other loops are used is known only from the start on.
        return (sites.isEmpty() || (started && others.isEmpty()))
                && settings.qpType() == QpType.RC
                && (call.peer() != null || settings.balance() == Balance.FAILOVER);
    }

    @Override
    public void add(Lane lane) {
        lanes.add(lane);
        first.add(lane);
        announceOnOthers(lane);
    }

    private void announceOnOthers(Lane lane) {
        onOthers(other -> {
            other.loop.expectListeners();
            other.shard.add(lane);
        });
    }

    @Override
    public int flush() {
        return first.flush();
    }

    @Override
    public boolean hasWork() {
        return first.hasWork();
    }

    @Override
    public void beginDrain() {
        first.beginDrain();
        onOthers(other -> other.shard.beginDrain());
    }

    @Override
    public void beginStop() {
        first.beginStop();
        onOthers(other -> other.shard.beginStop());
    }

    @Override
    public boolean hasAnswered() {
        return answered.allAgree();
    }

    @Override
    public boolean isDrained() {
        // The word of the other loops may be older than a message that was sent since.
        return drained.allAgree() && !router.hasLentToConnectedPeer();
    }

    @Override
    public void close() {
        bindings.forEach(Binding::close);
        first.stopConnecting();
        router.close();
        publications.close();
        first.close();
        onOthers(ShardLoop::close);
    }

    @Override
    public void afterClose(Runnable task) {
        List<ShardLoop> open = new ArrayList<>(others);
        if (open.isEmpty()) {
            task.run();
        }
        // Each echo comes after the outcomes of all that its shard had.
        onOthers(other -> environment.loop().execute(() -> {
            open.remove(other);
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
        return Broadcast.of(
                call, peers, first.dialers.membership, environment.loop().readClock());
    }

    @Override
    public Map<String, RdmaCall> toOwners(RdmaCall call, int keyHash, int count) {
        long now = environment.loop().readClock();
        return environment.dials()
                ? Broadcast.ofOwners(call, first.dialers.membership, keyHash, count, now)
                : Broadcast.ofOwners(call, peers, keyHash, count);
    }

    @Override
    public List<String> conflicts() {
        return peers.conflicts();
    }

    @Override
    public List<EndpointStatus.Connection> connections() {
        return peers.all.stream()
                .flatMap(Peer::sessions)
                .filter(PeerSession::wasConnected)
                .map(PeerSession::status)
                .toList();
    }

    @Override
    public boolean isUp() {
        return bindings.stream().anyMatch(Binding::isReachable) || router.balancer.hasConnectedPeer();
    }

    @Override
    public boolean isStuck() {
        return others.stream().anyMatch(ShardLoop::isStuck);
    }

    /** A question for every shard, put by a caller that asks again and again and must not wait. */
    private final class Survey {
        private final Predicate<Shard> question;
        private int awaited;
        private int agreed;

        Survey(Predicate<Shard> question) {
            this.question = question;
        }

        /** Whether the first shard says yes now, and the others did in the round that has just ended. Begins the next round. */
        boolean allAgree() {
            if (awaited > 0) {
                return false;
            }
            boolean unanimous = agreed == others.size();
            agreed = 0;
            awaited = others.size();
            onOthers(other -> {
                boolean yes = question.test(other.shard);
                environment.loop().execute(() -> {
                    awaited--;
                    agreed += yes ? 1 : 0;
                });
            });
            return unanimous && question.test(first);
        }
    }
}
