package dev.rdmaspring.transport.fuzz;

import dev.rdmaspring.transport.DeviceSettings;
import dev.rdmaspring.transport.DeviceStatus;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.internal.link.DatagramPort;
import dev.rdmaspring.transport.internal.link.Domain;
import dev.rdmaspring.transport.internal.link.Fabric;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.LinkHandler;
import dev.rdmaspring.transport.internal.link.LinkListener;
import dev.rdmaspring.transport.internal.link.LinkProvider;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.net.HostAddress;
import dev.rdmaspring.transport.internal.net.HostSubnets;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A provider of stub links, or of one stub port. */
public class StubFabric implements Fabric, LinkProvider, LinkListener {
    public final List<StubLink> links = new ArrayList<>();
    public StubPort port;
    private final Map<InetSocketAddress, StubLink> dialled = new HashMap<>();
    private final int packetSize;
    private Acceptor acceptor;

    public StubFabric(int packetSize) {
        this.packetSize = packetSize;
    }

    /** Opens a link between the endpoint and that address, or returns null if the endpoint wants none now. */
    public StubLink open(InetSocketAddress remote) {
        StubLink link = dialled.remove(remote);
        if (acceptor != null && acceptor.refusal(remote) == null) {
            link = newLink(remote);
            link.handler = acceptor.accept(link);
        }
        if (link == null || link.closed) {
            return null;
        }
        link.handler.onOpen();
        return link;
    }

    private StubLink newLink(InetSocketAddress remote) {
        StubLink link = new StubLink(remote, packetSize, provider());
        links.add(link);
        return link;
    }

    @Override
    public LinkListener listen(
            EndpointSettings settings, DeviceSettings device, InetSocketAddress address, Acceptor owner) {
        acceptor = owner;
        return this;
    }

    @Override
    public Link connect(
            EndpointSettings settings,
            DeviceSettings device,
            InetSocketAddress remote,
            int affinity,
            LinkHandler handler) {
        StubLink link = newLink(remote);
        link.handler = handler;
        dialled.put(remote, link);
        return link;
    }

    @Override
    public InetSocketAddress address() {
        return StubLink.LOCAL;
    }

    @Override
    public Provider provider() {
        return Provider.SIMULATED;
    }

    @Override
    public LinkProvider attach(Loop loop) {
        return this;
    }

    @Override
    public List<String> deviceNames() {
        return List.of();
    }

    @Override
    public DeviceStatus deviceStatus(String name) {
        throw new UnsupportedOperationException("There are no devices");
    }

    @Override
    public boolean isLingering() {
        return false;
    }

    @Override
    public void close() {
        acceptor = null;
    }

    @Override
    public DatagramPort openPort(EndpointSettings settings, DeviceSettings device, DatagramPort.Handler handler) {
        port = new StubPort(handler, this);
        return port;
    }

    @Override
    public Domain openDomain() {
        return null;
    }

    @Override
    public Domain openIsolatingDomain() {
        return null;
    }

    @Override
    public HostSubnets hostSubnets() {
        return new HostSubnets(() -> 0, () -> List.of(HostAddress.of(StubLink.LOCAL.getAddress(), 24)));
    }
}
