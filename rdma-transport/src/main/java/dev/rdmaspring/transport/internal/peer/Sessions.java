package dev.rdmaspring.transport.internal.peer;

import dev.rdmaspring.transport.Balance;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.internal.carrier.Carrier;
import dev.rdmaspring.transport.internal.dispatch.Lane;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.session.CloseReason;
import dev.rdmaspring.transport.internal.session.CreditPool;
import dev.rdmaspring.transport.internal.session.Environment;
import dev.rdmaspring.transport.internal.session.Heartbeat;
import dev.rdmaspring.transport.internal.session.LossyPacker;
import dev.rdmaspring.transport.internal.session.Peer;
import dev.rdmaspring.transport.internal.session.Session;
import dev.rdmaspring.transport.internal.session.SessionOwner;
import dev.rdmaspring.transport.internal.wire.Frame;
import dev.rdmaspring.transport.internal.wire.Hashes;
import dev.rdmaspring.transport.internal.wire.Hello;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The carrier of a reliable endpoint: all its sessions, and the ways in which they come about. */
public final class Sessions implements Carrier, SessionOwner {
    private static final int TICKS_PER_STATUS = 4;
    private static final long RESULTS_POLL_NANOS = 1_000_000;

    final Environment environment;
    public final CreditPool credit;

    /** Apart from that for messages, since a listener that holds those may be waiting for a reply. */
    public final CreditPool replyCredit;

    final Router router;
    final Dialers dialers;
    final Acceptor acceptor;

    /** Null unless these are only one loop's part of the endpoint's sessions. */
    private final @Nullable Shard shard;

    private final String run;
    private final Peers peers;
    private final Map<String, Peer> byRun = new HashMap<>();
    private final List<Lane> lanes = new ArrayList<>();
    private final List<Session> all = new CopyOnWriteArrayList<>();
    private final ArrayDeque<Session> dirty = new ArrayDeque<>();
    /** Looks again for room that other threads have made by taking their results. */
    private final Timer resultsTaken;

    private final Timer tick = Timer.of(this::onTick);
    private volatile List<Binding> bindings = List.of();
    private String instanceId = "";
    private long ticks;
    private long drainStart;
    private boolean draining;
    private boolean closed;

    /** A carrier that does nothing until it is started. */
    public Sessions(Environment environment) {
        this(environment, null, environment.settings().maxPending());
    }

    Sessions(Environment environment, @Nullable Shard shard, long receivingMemory) {
        this.shard = shard;
        this.environment = environment;
        credit = new CreditPool(receivingMemory, () -> 0);
        replyCredit = new CreditPool(receivingMemory, environment.outbox()::undeliveredBytes);
        resultsTaken = Timer.of(() -> {
            replyCredit.markChanged();
            environment.loop().wake();
        });
        dialers = new Dialers(this);
        peers = shard == null ? new Peers(environment.faults()) : shard.spread.peers;

        router = new Router(environment, all, peers, dialers);
        acceptor = new Acceptor(this, shard == null ? new AtomicInteger() : shard.spread.admitted);
        run = shard == null ? environment.runs().get() : shard.spread.run;
    }

    /** The most routes that one endpoint can announce. */
    public static int maxRoutes() {
        return Frame.MAX_ROUTES;
    }

    @Override
    public void start() {
        InetSocketAddress listen = environment.settings().listen();
        if (listen != null) {
            bindings = Binding.open(environment, acceptor, listen);
        }
        InetSocketAddress bound = localAddress();
        startAs(environment.instanceId().apply(bound == null ? 0 : bound.getPort()));
    }

    /** Starts without binding. */
    void startAs(String id) {
        instanceId = id;
        dialers.start();
        onTick();
    }

    private void onTick() {
        long interval = environment.settings().peerTimeout().toNanos() / Heartbeat.TICKS_PER_TIMEOUT;
        environment.loop().schedule(tick, environment.loop().now() + interval);
        boolean refreshStatus = ++ticks % TICKS_PER_STATUS == 0;
        for (Session session : all) {
            session.onTick(refreshStatus);
            switchSession(session.peer);
        }
        if (peers.reviewInstanceIds()) {
            reroute();
        }
    }

    private void reroute() {
        if (shard == null) {
            router.review();
        } else {
            shard.spread.environment.loop().execute(shard.spread.shardRouter::review);
        }
    }

    Hello hello(Link link, long keyOwners) {
        return Hello.of(
                environment.features(),
                run,
                instanceId,
                LossyPacker.maxMessageSize(environment.settings()),
                link.localAddress(),
                keyOwners);
    }

    int affinity() {
        return Hashes.of(run);
    }

    Session open(String id, Hello hello, Link link, boolean dialled) {
        Peer known = byRun.get(hello.run());
        Peer peer = known != null ? known : new Peer(hello);
        Session session = new Session(this, environment, credit, replyCredit, id, peer, hello, link, dialled);
        peer.add(session);
        if (known == null) {
            byRun.put(hello.run(), peer);
            peers.all.add(peer);
        }
        all.add(session);
        if (shard != null) {
            shard.spread.all.add(session);
        }
        if (draining) {
            session.receiver.drain(0);
        }
        lanes.forEach(session.receiver::announce);

        session.sender.answers.control(Frame.READY, 0, 0, 0);
        return session;
    }

    @Override
    public void onAttached(Session session, boolean resumed) {
        if (resumed) {
            environment.outbox().counters.onReconnect();
        }
        String provider = session.status().provider().name().toLowerCase(Locale.ROOT);
        environment
                .faults()
                .inform("%s %s over %s.".formatted(resumed ? "Resumed with" : "Connected to", session, provider));
        if (!session.isOnPreferredProvider()) {
            environment
                    .faults()
                    .warn(
                            Provider.SOCKET,
                            "The connection with " + session
                                    + " has fallen back to TCP, because RDMA does not reach it. It moves back when RDMA does.",
                            null);
        }
        session.peer.publishState(environment.events(), environment.loop().now());
        for (Session other : all) {
            // The peer has come back as a new run, so its old one is unlikely to.
            if (other.instanceId().equals(session.instanceId()) && !other.peer.equals(session.peer)) {
                other.onOutOfReach();
            }
        }
        review(session, List.of());
    }

    @Override
    public void onEnded(Session session, List<Outbound> unsent) {
        all.remove(session);
        if (shard != null) {
            shard.spread.all.remove(session);
        }
        if (session.peer.remove(session)) {
            byRun.remove(session.peer.run);
            peers.all.remove(session.peer);
        }
        acceptor.onEnded(session);
        dialers.onEnded(session);
        session.peer.publishState(environment.events(), environment.loop().now());
        review(session, unsent);
    }

    /** Notes whether a session is available now, and finds a peer for what it gave back. */
    @Override
    public void review(Session session, List<Outbound> takenBack) {
        if (session.peer.conflict != null) {
            // What was meant for it by its instance id must not move to the other application of that id.
            Consumer<Outbound> pin = message -> {
                if (router.balancer.isAddressedById(message)) {
                    message.call = message.call.toPeer(session.peer);
                }
            };
            takenBack.forEach(pin);
            session.sender.forEachMessage(pin);
        }
        dialers.membership.update();
        peers.reviewInstanceIds();
        update(session, takenBack);
        switchSession(session.peer);
        if (shard != null) {
            reroute();
        }
    }

    private void switchSession(Peer peer) {
        Session next = peer.switchSession();
        if (next != null) {
            update(next, List.of());
        }
    }

    private void update(Session session, List<Outbound> takenBack) {
        if (shard == null) {
            router.update(session, takenBack);
        } else {
            shard.update(session, takenBack);
        }
    }

    @Override
    public void scheduleFlush(Session session) {
        dirty.add(session);
        environment.loop().markReady();
    }

    @Override
    public void carry(Outbound message) {
        router.route(message);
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
        EndpointSettings settings = environment.settings();
        return settings.qpType() == QpType.RC && (call.peer() != null || settings.balance() == Balance.FAILOVER);
    }

    @Override
    public void add(Lane lane) {
        lanes.add(lane);
        all.forEach(session -> session.receiver.announce(lane));
    }

    @Override
    public int flush() {
        credit.serve();
        if (replyCredit.serve() && !resultsTaken.isScheduled()) {
            environment.loop().schedule(resultsTaken, environment.loop().now() + RESULTS_POLL_NANOS);
        }
        int work = 0;
        for (int turns = dirty.size(); turns > 0; turns--) {
            Session session = dirty.remove();
            try {
                work += session.flush();
            } catch (RuntimeException | Error e) {
                session.onFlushFailed(e);
            }
        }
        return work;
    }

    @Override
    public boolean hasWork() {
        return !dirty.isEmpty();
    }

    @Override
    public void beginDrain() {
        draining = true;
        drainStart = environment.loop().now();
        all.forEach(Session::drain);
    }

    @Override
    public boolean hasAnswered() {
        return awaited().allMatch(Session::hasAnswered);
    }

    /** A peer that is away may have exited without a word, so a drain does not wait out its resume window. */
    private Stream<Session> awaited() {
        return isPatient() ? all.stream() : all.stream().filter(Session::isConnected);
    }

    private boolean isPatient() {
        return environment.loop().now() - drainStart
                < environment.settings().connectTimeout().toNanos();
    }

    @Override
    public boolean isDrained() {
        if (!awaited().allMatch(Session::isSettled)) {
            return false;
        }
        // Our own messages that have no peer get the time of one connect, not their whole deadline.

        return !environment.outbox().budget.hasMessages()
                || (!isPatient()
                        && all.stream().noneMatch(session -> session.isConnected() && session.sender.hasMessages()));
    }

    @Override
    public void close() {
        closed = true;
        environment.loop().cancel(tick);
        environment.loop().cancel(resultsTaken);
        dialers.close();
        bindings.forEach(Binding::close);
        acceptor.close();
        router.close();
        RdmaFailure failure = new RdmaFailure(
                Stage.CLOSE,
                Cause.PEER_CLOSED,
                "This endpoint was closed.",
                "Drain it first to let its messages finish.");
        all.forEach(session -> session.end(failure, CloseReason.STOPPED));
    }

    boolean hasRunningListeners() {
        return lanes.stream().anyMatch(lane -> lane.running() > 0);
    }

    boolean isDraining() {
        return draining;
    }

    @Override
    public boolean isClosed() {
        return closed;
    }

    boolean hasPeer() {
        return router.balancer.hasConnectedPeer();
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
        return Broadcast.of(call, peers, dialers.membership, environment.loop().readClock());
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
        return bindings.stream().anyMatch(Binding::isReachable) || hasPeer();
    }

    @Override
    public void onLinkLost(Session session) {
        dialers.onLinkLost(session);
    }
}
