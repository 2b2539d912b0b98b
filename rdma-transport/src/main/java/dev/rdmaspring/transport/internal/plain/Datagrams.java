package dev.rdmaspring.transport.internal.plain;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.carrier.Carrier;
import dev.rdmaspring.transport.internal.carrier.Subscription;
import dev.rdmaspring.transport.internal.dispatch.Lane;
import dev.rdmaspring.transport.internal.link.DatagramPort;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.LinkHandler;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.message.DescriptorMap;
import dev.rdmaspring.transport.internal.message.DescriptorQueue;
import dev.rdmaspring.transport.internal.peer.AddressBook;
import dev.rdmaspring.transport.internal.peer.Admission;
import dev.rdmaspring.transport.internal.peer.Binding;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.session.Environment;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The carrier of a {@code ud} endpoint: a port that always listens, and a queue for each recent destination. */
public final class Datagrams implements Carrier, Binding.Gate, DatagramPort.Handler {
    final Environment environment;
    final UncreditedReceiver receiver;
    final Groups groups;
    final DatagramTopics topics;
    final Envelope outgoing = new Envelope();
    /** The requests that have left. */
    final DescriptorMap<Outbound> awaiting = new DescriptorMap<>();

    private final EndpointSettings settings;
    private final DatagramReceiver datagramReceiver;
    private final Destinations destinations;

    /** Where it publishes: the first group that it joins, or else that it only sends to. */
    private final @Nullable InetSocketAddress topicGroup;

    private final AddressBook addresses;
    private final List<DatagramQueue> busy = new ArrayList<>();
    private final DescriptorQueue<Outbound> waiting = new DescriptorQueue<>();
    private final Timer tick = Timer.of(this::onTick);
    private @Nullable DatagramPort port;
    private volatile @Nullable Binding binding;
    private volatile List<EndpointStatus.QueuePair> queuePairs = List.of();
    private String lastRoute = "";
    private byte[] lastName = {};
    private int requests;
    private boolean pumpDue;
    private boolean reviewDue;
    private boolean draining;

    /** A carrier that does nothing until it is started. */
    public Datagrams(Environment environment) {
        this.environment = environment;
        settings = environment.settings();
        receiver = new UncreditedReceiver(environment);
        groups = new Groups(environment);
        topics = new DatagramTopics(receiver);
        topicGroup = Stream.concat(settings.multicast().stream().map(settings::group), settings.connect().stream())
                .filter(each -> !each.isUnresolved() && each.getAddress().isMulticastAddress())
                .findFirst()
                .orElse(null);
        datagramReceiver = new DatagramReceiver(this);
        destinations = new Destinations(this);
        addresses = new AddressBook(environment, destinations::list, destinations::reachesListed);
        requests = environment.secrets().nextInt();
    }

    @Override
    public void start() {
        DatagramPort made =
                environment.links().apply(environment.provider()).openPort(settings, environment.device(), this);
        try {
            Binding bound = new Binding(environment, this, made::listen, ownAddress());
            binding = bound;
            outgoing.sourcePort = requireNonNull(bound.listeningAddress()).getPort();
            groups.start(made);
        } catch (RdmaException e) {
            groups.close();
            unbind(made);
            throw e;
        }
        port = made;
        topics.onStarted();
        addresses.start();
        onTick();
    }

    /** Replies come back to it, so even an endpoint that only sends has one. */
    private InetSocketAddress ownAddress() {
        InetSocketAddress local = settings.localAddress();
        if (settings.listen() != null) {
            return settings.listen();
        }
        List<InetAddress> targets = settings.connect().stream()
                .map(InetSocketAddress::getAddress)
                .filter(Objects::nonNull)
                .toList();
        boolean leavesHost =
                targets.stream().anyMatch(target -> !target.isLoopbackAddress() && !target.isMulticastAddress());
        if (local != null
                && (local.isUnresolved() || !(leavesHost && local.getAddress().isLoopbackAddress()))) {
            return local;
        }
        return new InetSocketAddress(
                targets.stream().anyMatch(Inet6Address.class::isInstance) ? "::" : "0.0.0.0",
                local == null ? 0 : local.getPort());
    }

    private void onTick() {
        long now = environment.loop().now();
        environment.loop().schedule(tick, now + settings.peerTimeout().toNanos() / 4);
        long idleSince = now - settings.resumeWindow().toNanos();
        destinations.tally();
        topics.expire(idleSince - settings.peerTimeout().toNanos());
        destinations.expire(idleSince);
        datagramReceiver.expire(idleSince);
        onChange();
    }

    @Override
    public void carry(Outbound message) {
        if (!isRaw() || !Refusals.refuseRaw(environment.outbox(), message)) {
            route(message);
        }
    }

    private void route(Outbound message) {
        InetSocketAddress address = message.call.address();
        if (address == null && message.call.kind() == RdmaCall.Kind.PUBLISH) {
            address = topicGroup;
            if (address == null) {
                Refusals.refuse(
                        environment.outbox(),
                        message,
                        Reason.UNSUPPORTED,
                        "On ud, a topic's messages go to a group. Set multicast.");
                return;
            }
        }
        String chosen = message.call.peer();
        DatagramQueue datagramQueue;
        if (port == null) {
            datagramQueue = null;
        } else if (address != null) {
            datagramQueue = destinations.at(address);
        } else if (chosen != null || !dials()) {
            DatagramPeer peer = chosen == null ? null : datagramReceiver.named.get(chosen);
            if (peer == null) {
                Refusals.refuse(
                        environment.outbox(),
                        message,
                        Reason.NO_PEER,
                        chosen == null
                                ? "It has no destination. Give the call an address, or set connect."
                                : "No datagram has come from that peer lately. Send to its address instead.");
                return;
            }
            datagramQueue = peer.back;
        } else {
            datagramQueue = destinations.pick(message);
        }
        if (datagramQueue != null) {
            datagramQueue.send(message);
        } else {
            message.holder = null;
            waiting.addLast(message);
        }
    }

    void markBusy(DatagramQueue datagramQueue) {
        if (!busy.contains(datagramQueue)) {
            busy.add(datagramQueue);
        }
        pumpDue = true;
        environment.loop().markReady();
    }

    @Override
    public int flush() {
        if (port == null || !hasWork()) {
            return 0;
        }
        if (reviewDue) {
            review(port);
        }
        pumpDue = false;
        busy.removeIf(DatagramQueue::pump);
        port.flush();
        return 1;
    }

    private void review(DatagramPort open) {
        reviewDue = false;
        groups.review();
        queuePairs = open.queuePairs();
        List<Outbound> moved = new ArrayList<>();
        destinations.review(moved);
        waiting.moveTo(moved, message -> true);
        moved.sort(Comparator.comparingLong(message -> message.order));
        moved.forEach(this::route);
    }

    @Override
    public boolean hasWork() {
        return port != null && (pumpDue || reviewDue);
    }

    @Override
    public void onDatagram(
            DatagramPort.Origin sender,
            @Nullable InetSocketAddress group,
            long immediate,
            ByteBuffer buffer,
            int offset,
            int length) {
        datagramReceiver.onDatagram(sender, group, immediate, buffer, offset, length);
    }

    @Override
    public void onChange() {
        reviewDue = true;
        environment.loop().markReady();
    }

    @Override
    public void onWritable() {
        pumpDue |= !busy.isEmpty();
        environment.loop().markReady();
    }

    @Override
    public void onFault(RdmaFailure failure) {
        environment.faults().report(failure);
    }

    @Override
    public @Nullable RdmaFailure refusalOfLink(InetSocketAddress remote) {
        // A host that this endpoint chose to send to must be able to answer.
        if (settings.allowedPeers().isEmpty() && destinations.hasHost(remote.getAddress())) {
            return null;
        }
        RdmaFailure refusal = Admission.ofAddress(environment, remote);
        if (refusal != null) {
            environment.faults().report(refusal);
        }
        return refusal;
    }

    @Override
    public LinkHandler accept(Link link) {
        throw new IllegalStateException("A datagram port has no links");
    }

    /** Counts a join, and completes the future once the group's datagrams arrive. */
    public void join(InetSocketAddress group, CompletableFuture<Void> joined) {
        groups.join(group, joined);
    }

    /** Undoes one join. */
    public void leave(InetSocketAddress group) {
        groups.leave(group);
    }

    DatagramPort port() {
        return requireNonNull(port);
    }

    boolean isRaw() {
        return settings.framing() == Framing.RAW;
    }

    private boolean dials() {
        return !settings.connect().isEmpty() || settings.peerSource() != null;
    }

    boolean isDraining() {
        return draining;
    }

    long nextRequest() {
        return Integer.toUnsignedLong(requests++);
    }

    byte[] nameOf(String route) {
        if (!route.equals(lastRoute)) {
            lastRoute = route;
            lastName = route.getBytes(UTF_8);
        }
        return lastName;
    }

    @Override
    public void add(Lane lane) {
        receiver.add(lane);
    }

    @Override
    public void subscribe(Subscription subscription) {
        topics.subscribe(subscription);
    }

    @Override
    public void unsubscribe(Subscription subscription) {
        topics.unsubscribe(subscription, datagramReceiver.senders());
    }

    @Override
    public void beginDrain() {
        draining = true;
    }

    @Override
    public boolean hasAnswered() {
        return receiver.isIdle();
    }

    /** A request may have been lost, and a destination may never answer, so neither is waited for. */
    @Override
    public boolean isDrained() {
        return hasAnswered() && busy.stream().noneMatch(DatagramQueue::isKnown);
    }

    @Override
    public void close() {
        receiver.closed = true;
        environment.loop().cancel(tick);
        addresses.close();
        datagramReceiver.close();
        destinations.close();
        Refusals.refuseAll(environment.outbox(), waiting);
        for (Outbound request : awaiting.values()) {
            awaiting.remove(request.sequence);
            environment
                    .outbox()
                    .fail(
                            request,
                            Outcome.UNKNOWN,
                            Reason.CLOSED,
                            "The endpoint closed before a reply came.",
                            null,
                            null);
        }
        groups.close();
        if (port != null) {
            unbind(port);
            port = null;
        }
    }

    private void unbind(DatagramPort open) {
        if (binding != null) {
            binding.close();
        }
        open.close();
        queuePairs = List.of();
    }

    @Override
    public @Nullable InetSocketAddress localAddress() {
        Binding now = binding;
        return now == null ? null : now.listeningAddress();
    }

    @Override
    public List<RdmaPeer> peers() {
        return List.copyOf(datagramReceiver.named.values());
    }

    @Override
    public List<EndpointStatus.Connection> connections() {
        return List.of();
    }

    @Override
    public List<EndpointStatus.QueuePair> queuePairs() {
        return queuePairs;
    }

    @Override
    public List<EndpointStatus.Group> groups() {
        return groups.status();
    }

    @Override
    public boolean isUp() {
        Binding now = binding;
        boolean onlyDials = settings.listen() == null && dials();
        return now != null
                && now.isReachable()
                && (destinations.reachesListed() || !onlyDials)
                && groups().stream().allMatch(EndpointStatus.Group::member);
    }
}
