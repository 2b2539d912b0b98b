package dev.rdmaspring.transport.internal.link.rdma;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.CidrBlock;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.PortSpace;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.internal.link.DatagramPort;
import dev.rdmaspring.transport.internal.link.LinkListener;
import dev.rdmaspring.transport.internal.verbs.AddressPath;
import dev.rdmaspring.transport.internal.verbs.AsyncEvent;
import dev.rdmaspring.transport.internal.verbs.CmEvent;
import dev.rdmaspring.transport.internal.verbs.CmId;
import dev.rdmaspring.transport.internal.verbs.CompletionQueue;
import dev.rdmaspring.transport.internal.verbs.Destination;
import dev.rdmaspring.transport.internal.verbs.Device;
import dev.rdmaspring.transport.internal.verbs.VerbsException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Datagrams on UD queue pairs: one for each device port that it sends from, is asked for on, or has a group on. */
final class RdmaDatagramPort implements DatagramPort {
    private static final int HOP_LIMIT = 64;

    final RdmaLinkProvider provider;
    final EndpointSettings settings;
    final DevicePin pin;
    final Handler handler;
    final Set<RdmaWay> ways = new LinkedHashSet<>();

    /** How many ways to ports have carried datagrams lately. They share one rate of look-ups. */
    int activeWays;

    private final List<Berth> berths = new ArrayList<>();
    // Attachments are not counted, and a port is no part of a group, so each address is joined once.
    private final List<GroupWay> memberships = new ArrayList<>();
    private final List<InetSocketAddress> groups = new ArrayList<>();
    private final RoutingHeader header = new RoutingHeader();
    private @Nullable InetAddress bound;
    private @Nullable InetAddress lastLocal;

    // The datagram that arrived last.
    private Origin origin = new Origin(new InetSocketAddress(0), -1, 0);
    private @Nullable Berth arrivedAt;
    private @Nullable GroupWay arrivedThrough;
    private boolean routed;
    private int serviceLevel;
    private long arrivalTime;

    RdmaDatagramPort(RdmaLinkProvider provider, EndpointSettings settings, DevicePin pin, Handler handler) {
        this.provider = provider;
        this.settings = settings;
        this.pin = pin;
        this.handler = handler;
    }

    @Override
    public LinkListener listen(InetSocketAddress address, LinkListener.Keeper keeper) {
        if (settings.portSpace() == PortSpace.IPOIB) {
            provider.addresses().checkInfiniBand(address.getAddress(), pin);
        }
        if (settings.allowedPeers().stream().anyMatch(block -> !block.equals(CidrBlock.ANY))
                || (settings.listen() != null && address.getAddress().isLoopbackAddress())) {
            provider.addresses().checkSendersAreKnown(address.getAddress(), pin);
        }
        LinkListener listener = provider.listen(settings, pin, address, keeper, this::answer);
        bound = address.getAddress();
        return listener;
    }

    private void answer(CmEvent request) {
        CmId id = request.id();
        try {
            Offer.checkFraming(settings, request.privateData());
            id.accept(berthOf(id, null).queues.queuePair, new CmId.Parameters(greeting(), 0, 0, 0));
        } catch (VerbsException e) {
            handler.onFault(SetupFailures.of(Stage.CONNECT, e, id.remoteAddress()));
        } catch (RdmaException e) {
            RdmaFailure failure = requireNonNull(e.failure());
            handler.onFault(failure);
            Teardown.courtesy(() -> id.reject(Refusal.encode(failure, Refusal.IN_LOOKUP)));
        } finally {
            provider.release(id);
        }
    }

    byte[] greeting() {
        return settings.framing() == Framing.RAW ? settings.privateData() : Offer.forDatagrams();
    }

    /** The address to send from, with any port; or null to let the route decide. */
    @Nullable
    InetSocketAddress source() {
        InetSocketAddress local = settings.localAddress();
        InetAddress address = local != null ? local.getAddress() : bound;
        return address == null ? null : new InetSocketAddress(address, 0);
    }

    /** The queue pair on an id's port, which is made if there is none. Also verifies the pin. */
    Berth berthOf(CmId id, @Nullable Destination destination) {
        Device device = Handshake.deviceOf(id);
        Suitability.checkFamily(device, QpType.UD);
        pin.checkDevice(device, id.port(), id.localAddress().getAddress(), Stage.CONNECT);
        Handshake.activePort(device, id.port());
        if (destination != null && destination.path().global()) {
            pin.checkGid(device, id.port(), destination.path().gidIndex());
        }
        // A queue pair has one P_Key, and hears nothing from other partitions.
        int partition = id.partition();
        for (Berth berth : berths) {
            if (berth.device.equals(device) && berth.port == id.port() && berth.partition == partition) {
                berth.refresh();
                return berth;
            }
        }
        Berth berth = new Berth(this, provider, settings, id, device);
        berths.add(berth);
        berth.queues.sendsFrom(
                destination != null
                        ? destination.path().gidIndex()
                        : gidIndex(berth, id.localAddress().getAddress(), null));
        handler.onChange();
        return berth;
    }

    @Override
    public Way wayTo(InetSocketAddress address) {
        SoughtWay way = address.getAddress().isMulticastAddress()
                ? new GroupWay(this, address, true)
                : new PortWay(this, address);
        way.seek();
        return way;
    }

    /** Built by hand, because the library's way fails for a datagram that went to a group. */
    @Override
    public Way wayBack(Origin sender) {
        Berth berth = requireNonNull(arrivedAt);
        RdmaWay way = new RdmaWay(this);
        InetAddress to = sender.address().getAddress();
        // The GID chooses the VLAN, so an answer to a group's datagram leaves from the one that joined.
        int gidIndex = !routed
                ? 0
                : arrivedThrough != null ? arrivedThrough.gidIndex() : gidIndex(berth, header.destination(), to);
        AddressPath path = new AddressPath(
                to,
                routed,
                gidIndex,
                HOP_LIMIT,
                routed ? header.trafficClass() : 0,
                0,
                sender.lid(),
                serviceLevel,
                0,
                berth.port);
        way.set(berth, new Destination(path, sender.queuePair(), berth.key));
        return way;
    }

    /** The GID that has the address, or else one that can reach the peer, in the peer's version of RoCE. */
    private int gidIndex(Berth berth, InetAddress address, @Nullable InetAddress peer) {
        try {
            return berth.device.gids(berth.port).stream()
                    .filter(gid -> peer == null
                            || (gid.address().getClass() == peer.getClass()
                                    && (gid.type() == Device.GidType.ROCE_V2) == header.isRoceV2()))
                    // A table may list an address once for each version, and the connection manager prefers v2.
                    .min(Comparator.comparing((Device.Gid gid) -> !gid.address().equals(address))
                            .thenComparing(gid -> gid.type() != Device.GidType.ROCE_V2))
                    .map(Device.Gid::index)
                    .orElse(0);
        } catch (VerbsException e) {
            return 0;
        }
    }

    @Override
    public void join(InetSocketAddress group) {
        if (membershipOf(group) == null) {
            GroupWay way = new GroupWay(this, group, false);
            way.seek();
            RdmaFailure failure = way.failure();
            if (failure != null && failure.cause() == Cause.BAD_SETTING) {
                way.close();
                throw new RdmaException(failure);
            }
            memberships.add(way);
        }
        groups.add(group);
    }

    @Override
    public void leave(InetSocketAddress group) {
        groups.remove(group);
        GroupWay way = membershipOf(group);
        if (way != null && groupAt(group.getAddress()) == null) {
            memberships.remove(way);
            way.close();
        }
    }

    @Override
    public boolean isMember(InetSocketAddress group) {
        GroupWay way = membershipOf(group);
        return way != null && way.isAttached();
    }

    private @Nullable GroupWay membershipOf(InetSocketAddress group) {
        return memberships.stream()
                .filter(way -> way.address.getAddress().equals(group.getAddress()))
                .findAny()
                .orElse(null);
    }

    private @Nullable InetSocketAddress groupAt(InetAddress address) {
        for (int i = 0; i < groups.size(); i++) {
            if (groups.get(i).getAddress().equals(address)) {
                return groups.get(i);
            }
        }
        return null;
    }

    void onReceived(Berth berth, ByteBuffer memory, int offset, CompletionQueue batch, int index) {
        int length = batch.length(index) - RoutingHeader.SIZE;
        arrivedAt = berth;
        arrivalTime = provider.loop().now();
        routed = batch.hasRoutingHeader(index);
        serviceLevel = batch.serviceLevel(index);
        arrivedThrough = null;
        if (routed) {
            header.read(memory, offset);
            for (int i = 0; i < memberships.size() && arrivedThrough == null; i++) {
                arrivedThrough = memberships.get(i).isAt(header.destination()) ? memberships.get(i) : null;
            }
        }
        InetSocketAddress group = arrivedThrough == null ? null : groupAt(arrivedThrough.address.getAddress());
        InetAddress from = routed ? header.source() : Addresses.ANY;
        int lid = routed && header.isRoceV2() ? 0 : batch.sourceLid(index);
        if (origin.queuePair() != batch.sourceQueuePair(index)
                || origin.lid() != lid
                || !origin.address().getAddress().equals(from)) {
            origin = new Origin(new InetSocketAddress(from, 0), batch.sourceQueuePair(index), lid);
        }
        // A group that was left a moment ago may still have datagrams in the queue.
        boolean left = routed && group == null && header.destination().isMulticastAddress();
        if (length >= 0 && !left && isAdmitted(origin)) {
            handler.onDatagram(origin, group, batch.immediate(index), memory, offset + RoutingHeader.SIZE, length);
        }
    }

    /** How long ago the latest datagram arrived, or {@link Long#MAX_VALUE} unless it came from that queue pair. */
    long nanosSinceHeardFrom(Destination destination) {
        AddressPath path = destination.path();
        boolean same = origin.queuePair() == destination.queuePair()
                && (origin.lid() != 0
                        ? origin.lid() == path.lid()
                        : origin.address().getAddress().equals(path.gid()));
        return same ? provider.loop().now() - arrivalTime : Long.MAX_VALUE;
    }

    /** Another host can guess the number of a queue pair that its look-up was refused. */
    private boolean isAdmitted(Origin sender) {
        InetAddress address = sender.address().getAddress();
        if (bound == null || !bound.isLoopbackAddress() || settings.listen() == null || address.equals(lastLocal)) {

            return true;
        }
        boolean local = provider.isLocal(address);
        lastLocal = local ? address : lastLocal;
        return local;
    }

    void onBroken(Berth berth, RdmaFailure fault) {
        berths.remove(berth);
        List.copyOf(ways).stream().filter(way -> way.isOn(berth)).forEach(way -> way.onStale(fault));
        handler.onFault(fault);
        handler.onChange();
    }

    /** Paths and memberships may not outlive a change of the port's state, addresses or subnet manager. */
    void onPortChanged(AsyncEvent event) {
        for (Berth berth : List.copyOf(berths)) {
            if (berth.device.equals(event.device()) && berth.port == event.number()) {
                RdmaFailure fault = LinkFailures.datagrams(
                                "Its port raised IBV_EVENT_" + event.type(), event.type() == AsyncEvent.Type.PORT_ERR)
                        .onDevice(berth.device.name());
                List.copyOf(ways).stream().filter(way -> way.isOn(berth)).forEach(way -> way.onStale(fault));
            }
        }
    }

    @Override
    public void flush() {
        for (int i = 0; i < berths.size(); i++) {
            berths.get(i).flush();
        }
    }

    @Override
    public List<EndpointStatus.QueuePair> queuePairs() {
        return berths.stream().map(berth -> berth.queues.status(berth.mtu())).toList();
    }

    @Override
    public void close() {
        List.copyOf(ways).forEach(RdmaWay::close);
        List.copyOf(berths).forEach(Berth::close);
        berths.clear();
        provider.forget(this);
    }
}
