package dev.rdmaspring.transport.internal.plain;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.Balance;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.PeerEvent;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.carrier.Carrier;
import dev.rdmaspring.transport.internal.dispatch.Lane;
import dev.rdmaspring.transport.internal.link.Domain;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.LinkHandler;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.message.DescriptorQueue;
import dev.rdmaspring.transport.internal.peer.AddressBook;
import dev.rdmaspring.transport.internal.peer.Admission;
import dev.rdmaspring.transport.internal.peer.Binding;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.send.Outbox;
import dev.rdmaspring.transport.internal.session.Environment;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/** The carrier of a connected endpoint with raw framing. A peer is one connection, and ends with it. */
public final class RawConnections implements Carrier, Binding.Gate {
    private static final long STATUS_NANOS = 2_000_000_000;

    final UncreditedReceiver receiver;

    private final Environment environment;
    private final EndpointSettings settings;
    private final Outbox outbox;
    private final AddressBook addresses;
    private final Map<InetSocketAddress, RawDialer> dialers = new HashMap<>();
    private final Set<RawPeer> all = new LinkedHashSet<>();
    private final List<RawPeer> open = new CopyOnWriteArrayList<>();
    private final DescriptorQueue<Outbound> waiting = new DescriptorQueue<>();
    private final Timer tick = Timer.of(this::onTick);
    private @Nullable Domain domain;
    private volatile @Nullable Binding binding;
    private int turn;
    private boolean everConnected;
    private boolean draining;

    /** A carrier that does nothing until it is started. */
    public RawConnections(Environment environment) {
        this.environment = environment;
        settings = environment.settings();
        outbox = environment.outbox();
        receiver = new UncreditedReceiver(environment);
        addresses = new AddressBook(environment, this::dial, () -> !open.isEmpty());
    }

    @Override
    public void start() {
        Domain made = environment.links().apply(environment.provider()).openIsolatingDomain();
        if (made == null) {
            throw new RdmaException(new RdmaFailure(
                            Stage.CONFIGURE,
                            Cause.BAD_SETTING,
                            "A raw connection needs verbs, since a TCP stream has no message boundaries, and this endpoint is on sockets.",
                            "Use message framing or qp-type ud, or run on a host with an RDMA device.")
                    .about("framing"));
        }
        domain = made;
        InetSocketAddress listen = settings.listen();
        if (listen != null) {
            binding = new Binding(
                    environment,
                    this,
                    (at, acceptor) -> made.listen(settings, environment.device(), at, acceptor),
                    listen);
        }
        addresses.start();
        onTick();
    }

    /** The domain of all its links, or null before it has started. */
    public @Nullable Domain domain() {
        return domain;
    }

    /** The open connection with one of its peers, or null. */
    public @Nullable PlainConnection connectionOf(RdmaPeer peer) {
        return peer instanceof RawPeer raw && open.contains(raw) ? raw.connection : null;
    }

    private void onTick() {
        environment.loop().schedule(tick, environment.loop().now() + STATUS_NANOS);
        open.forEach(RawPeer::refresh);
    }

    private void dial(List<InetSocketAddress> wanted) {
        for (InetSocketAddress address : List.copyOf(dialers.keySet())) {
            if (!wanted.contains(address)) {
                requireNonNull(dialers.remove(address)).close(ending("Its address is no longer listed."));
            }
        }
        for (InetSocketAddress address : wanted) {
            RawDialer dialer = new RawDialer(this, environment.loop(), address);
            if (dialers.putIfAbsent(address, dialer) == null) {
                dialer.dial();
            }
        }
    }

    RawPeer connect(InetSocketAddress address, RawDialer dialer) {
        RawPeer peer = new RawPeer(this, dialer);
        all.add(peer);
        peer.connection.begin(requireNonNull(domain).connect(settings, environment.device(), address, peer.connection));
        return peer;
    }

    @Override
    public @Nullable RdmaFailure refusalOfLink(InetSocketAddress remote) {
        RdmaFailure refusal = Admission.ofAddress(environment, remote);
        if (refusal == null) {
            refusal = Admission.ofPeer(
                    settings,
                    draining,
                    all.stream().filter(RawPeer::wasAccepted).count());
        }
        if (refusal == null && isFull()) {
            refusal = new RdmaFailure(
                            Stage.CONNECT,
                            Cause.OUT_OF_RESOURCES,
                            "Messages that wait for the listener fill max-pending.",
                            "Speed up or resume the listener.")
                    .about("max-pending");
        }
        if (refusal != null) {
            environment.faults().report(refusal);
        }
        return refusal;
    }

    @Override
    public LinkHandler accept(Link link) {
        RawPeer peer = new RawPeer(this, null);
        all.add(peer);
        return peer.connection.begin(link);
    }

    void onOpen(RawPeer peer) {
        open.add(peer);
        outbox.counters.addConnections(environment.provider(), 1);
        if (everConnected && !peer.wasAccepted() && open.size() == 1) {
            outbox.counters.onReconnect();
        }
        everConnected = true;
        environment.faults().inform("Connected to the raw peer at " + peer + ".");
        environment.events().publish(peer, PeerEvent.Type.CONNECTED);
        List<Outbound> messages = new ArrayList<>();
        waiting.moveTo(messages, message -> true);
        messages.forEach(this::route);
    }

    void onClosed(RawPeer peer, RdmaFailure failure, List<Outbound> unsent) {
        all.remove(peer);
        boolean wasOpen = open.remove(peer);
        // Disconnecting is the only goodbye that a raw peer has.
        if (failure.cause() == Cause.PEER_CLOSED) {
            environment.faults().note(failure);
        } else {
            environment.faults().report(failure);
        }
        if (wasOpen) {
            outbox.counters.addConnections(environment.provider(), -1);
            environment.events().publish(peer, PeerEvent.Type.LOST);
        }
        for (Outbound message : unsent) {
            if (message.job == null && message.call.peer() == null && !receiver.closed) {
                route(message);
            } else {
                outbox.fail(
                        message,
                        Outcome.NOT_SENT,
                        receiver.closed ? Reason.CLOSED : Reason.PEER_LOST,
                        "The connection with " + peer + " ended first.",
                        null,
                        failure);
            }
        }
    }

    @Override
    public void carry(Outbound message) {
        if (message.payloadLength() > settings.bufferSize()) {
            Refusals.refuse(
                    outbox,
                    message,
                    Reason.TOO_LARGE,
                    "It has %d bytes, and a raw message must fit one buffer of %d. Raise buffer-size, as far as the peer's receives allow."
                            .formatted(message.payloadLength(), settings.bufferSize()));
        } else if (!Refusals.refuseRaw(outbox, message)) {
            route(message);
        }
    }

    private void route(Outbound message) {
        String chosen = message.call.peer();
        RawPeer peer = null;
        if (message.call.recipient() instanceof RawPeer client && client.wasAccepted()) {
            // Whoever connects from the same port later may be another program.
            if (!open.contains(client)) {
                Refusals.refuse(outbox, message, Reason.PEER_LOST, "The connection with " + client + " has ended.");
                return;
            }
            peer = client;
        } else if (chosen != null) {
            peer = open.stream()
                    .filter(each -> each.instanceId().equals(chosen))
                    .findAny()
                    .orElse(null);
        } else if (!settings.isBalanceSet() && dials()) {
            peer = firstDialled();
        } else if (!settings.isBalanceSet() && open.size() > 1) {
            Refusals.refuse(
                    outbox,
                    message,
                    Reason.NO_PEER,
                    "The endpoint has %d clients, and the call names none. Choose one with peer, reach all with sendToAll, or set balance on the endpoint."
                            .formatted(open.size()));
            return;
        } else if (!open.isEmpty()) {
            turn = settings.balance() == Balance.FAILOVER ? 0 : (turn + 1) % open.size();
            peer = open.get(turn);
        }
        if (peer != null) {
            peer.connection.send(message);
        } else {
            waiting.addLast(message);
        }
    }

    private boolean dials() {
        return !settings.connect().isEmpty() || settings.peerSource() != null;
    }

    /** Unless it is told to, an endpoint that dials servers does not send their messages to its own clients. */
    private @Nullable RawPeer firstDialled() {
        for (int i = 0; i < open.size(); i++) {
            if (!open.get(i).wasAccepted()) {
                return open.get(i);
            }
        }
        return null;
    }

    @Override
    public void add(Lane lane) {
        receiver.add(lane);
    }

    /** What has arrived still runs, since its senders were told that it had. */
    @Override
    public void beginDrain() {
        draining = true;
        open.forEach(RawPeer::onHeldChanged);
    }

    /** Each new connection brings a ring of receives, and what arrives in them has to be kept. */
    boolean isFull() {
        return receiver.free() <= 0;
    }

    boolean isDraining() {
        return draining;
    }

    @Override
    public boolean hasAnswered() {
        return receiver.isIdle();
    }

    @Override
    public boolean isDrained() {
        return hasAnswered() && open.stream().allMatch(peer -> peer.connection.isIdle());
    }

    @Override
    public void close() {
        receiver.closed = true;
        RdmaFailure why = ending("This endpoint was closed.");
        environment.loop().cancel(tick);
        addresses.close();
        if (binding != null) {
            binding.close();
        }
        dialers.values().forEach(dialer -> dialer.close(why));
        List.copyOf(all).forEach(peer -> peer.connection.close(why));
        Refusals.refuseAll(outbox, waiting);
        if (domain != null) {
            domain.close();
        }
    }

    private static RdmaFailure ending(String why) {
        return new RdmaFailure(Stage.CLOSE, Cause.PEER_CLOSED, why, "Nothing is needed if that was intended.");
    }

    @Override
    public @Nullable InetSocketAddress localAddress() {
        Binding now = binding;
        return now == null ? null : now.listeningAddress();
    }

    @Override
    public List<RdmaPeer> peers() {
        return List.copyOf(open);
    }

    @Override
    public List<EndpointStatus.Connection> connections() {
        return open.stream().map(RawPeer::status).toList();
    }

    @Override
    public boolean isUp() {
        Binding now = binding;
        return !open.isEmpty() || (now != null && now.isReachable());
    }
}
