package dev.rdmaspring.transport.internal.link.socket;

import dev.rdmaspring.transport.DeviceSettings;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.internal.link.DatagramPort;
import dev.rdmaspring.transport.internal.link.Domain;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.LinkHandler;
import dev.rdmaspring.transport.internal.link.LinkListener;
import dev.rdmaspring.transport.internal.link.LinkProvider;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.loop.Source;
import dev.rdmaspring.transport.internal.loop.Waiter;
import dev.rdmaspring.transport.internal.net.HostAddress;
import dev.rdmaspring.transport.internal.net.HostSubnets;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The TCP links of one loop. They share a buffer for each direction, so an idle link holds no memory. */
final class SocketLinks implements LinkProvider, Source {
    private static final int BUFFER_SIZE = 256 << 10;
    /** Up to this many links, reading each is quicker than asking the selector first. */
    private static final int DIRECT_READ_LIMIT = 2;

    private static final long SELECT_INTERVAL_NANOS = 1_000_000;

    final Loop loop;
    final SocketPoller poller;
    final ByteBuffer input = ByteBuffer.allocateDirect(BUFFER_SIZE).order(ByteOrder.LITTLE_ENDIAN);
    final ByteBuffer output = ByteBuffer.allocateDirect(BUFFER_SIZE).order(ByteOrder.LITTLE_ENDIAN);
    private final List<SocketLink> links = new ArrayList<>();

    /** Those that each pass looks at. The others are left to the selector, which is asked now and then, and in a sleep. */
    private final List<SocketLink> urgent = new ArrayList<>();

    private final List<SocketListener> listeners = new ArrayList<>();
    private final List<UdpSocket> datagrams = new ArrayList<>();
    private final HostSubnets hostSubnets;
    private long lastSelect;

    SocketLinks(Loop loop) {
        this.loop = loop;
        hostSubnets = new HostSubnets(loop::now, HostAddress::ofInterfaces);
        try {
            poller = new SocketPoller();
        } catch (IOException e) {
            throw new RdmaException(SocketFaults.outOfDescriptors(RdmaFailure.Stage.BIND, e), e);
        }
        lastSelect = loop.now();
        loop.add(this);
    }

    @Override
    public LinkListener listen(
            EndpointSettings settings,
            @Nullable DeviceSettings device,
            InetSocketAddress address,
            LinkListener.Acceptor acceptor) {
        SocketListener listener = SocketListener.bind(this, address, acceptor, settings);
        listeners.add(listener);
        return listener;
    }

    @Override
    public Link connect(
            EndpointSettings settings,
            @Nullable DeviceSettings device,
            InetSocketAddress remote,
            int affinity,
            LinkHandler handler) {
        SocketLink link = add(remote, affinity, settings.ssl() != null);
        InetSocketAddress local = settings.localAddress();
        // As on verbs, loopback fixes only the port when the peer is elsewhere.
        boolean anyAddress = local != null
                && !local.isUnresolved()
                && !remote.isUnresolved()
                && local.getAddress().isLoopbackAddress()
                && !remote.getAddress().isLoopbackAddress();
        link.dial(local != null && anyAddress ? new InetSocketAddress(local.getPort()) : local, handler);
        return link;
    }

    @Override
    public DatagramPort openPort(
            EndpointSettings settings, @Nullable DeviceSettings device, DatagramPort.Handler handler) {
        return new UdpPort(this, settings, handler);
    }

    @Override
    public @Nullable Domain openDomain() {
        return null;
    }

    @Override
    public @Nullable Domain openIsolatingDomain() {
        return null;
    }

    @Override
    public HostSubnets hostSubnets() {
        return hostSubnets;
    }

    void add(UdpSocket socket) {
        datagrams.add(socket);
    }

    void remove(UdpSocket socket) {
        datagrams.remove(socket);
    }

    SocketLink add(InetSocketAddress remote, int affinity, boolean underTls) {
        SocketLink link = new SocketLink(this, remote, affinity, underTls);
        links.add(link);
        urgent.add(link);
        return link;
    }

    void remove(SocketLink link) {
        links.remove(link);
        urgent.remove(link);
    }

    void pollSeldom(SocketLink link) {
        urgent.remove(link);
    }

    void remove(SocketListener listener) {
        listeners.remove(listener);
    }

    @Override
    public int poll() {
        if (urgent.size() + datagrams.size() > DIRECT_READ_LIMIT
                || poller.hasCollected()
                || loop.now() - lastSelect > SELECT_INTERVAL_NANOS) {
            lastSelect = loop.now();
            return poller.poll();
        }
        int work = 0;
        for (int i = 0; i < urgent.size(); i++) {
            work += urgent.get(i).onReady();
        }
        for (int i = 0; i < datagrams.size(); i++) {
            work += datagrams.get(i).onReady();
        }
        return work;
    }

    @Override
    public Waiter waiter() {
        return poller;
    }

    @Override
    public boolean isLingering() {
        return links.stream().anyMatch(SocketLink::isLingering);
    }

    @Override
    public void close() {
        List.copyOf(listeners).forEach(SocketListener::close);
        List.copyOf(links).forEach(SocketLink::destroy);
        List.copyOf(datagrams).forEach(UdpSocket::close);
        loop.remove(this);
        poller.close();
    }
}
