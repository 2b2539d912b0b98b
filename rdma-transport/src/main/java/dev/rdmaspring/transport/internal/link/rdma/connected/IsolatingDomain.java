package dev.rdmaspring.transport.internal.link.rdma.connected;

import dev.rdmaspring.transport.DeviceSettings;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.internal.link.Domain;
import dev.rdmaspring.transport.internal.link.LinkHandler;
import dev.rdmaspring.transport.internal.link.LinkListener;
import dev.rdmaspring.transport.internal.link.Memory;
import dev.rdmaspring.transport.internal.link.PlainLink;
import dev.rdmaspring.transport.internal.link.rdma.device.DevicePin;
import dev.rdmaspring.transport.internal.link.rdma.device.VerbsPoller;
import java.net.InetSocketAddress;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Gives each link a protection domain of its own. An adapter honours a key on every queue pair of the key's domain, so
 * this is what ties a key to one peer. The price is that memory is pinned once for each link that uses it.
 */
public final class IsolatingDomain implements Domain {
    private final VerbsPoller poller;
    private final Set<RdmaDomain> domains = new LinkedHashSet<>();

    public IsolatingDomain(VerbsPoller poller) {
        this.poller = poller;
    }

    @Override
    public LinkListener listen(
            EndpointSettings settings,
            @Nullable DeviceSettings device,
            InetSocketAddress address,
            LinkListener.Acceptor acceptor) {
        DevicePin pin = new DevicePin(device);
        return poller.listen(
                settings,
                pin,
                address,
                acceptor,
                request -> newDomain()
                        .newLink(settings, pin, request.id().remoteAddress())
                        .answer(request, acceptor));
    }

    @Override
    public PlainLink connect(
            EndpointSettings settings, @Nullable DeviceSettings device, InetSocketAddress remote, LinkHandler handler) {
        return newDomain().connect(settings, device, remote, handler);
    }

    private RdmaDomain newDomain() {
        RdmaDomain domain = new RdmaDomain(poller, unused -> {
            domains.remove(unused);
            unused.close();
        });
        domains.add(domain);
        return domain;
    }

    @Override
    public void release(Memory memory) {
        domains.forEach(domain -> domain.release(memory));
    }

    @Override
    public void close() {
        domains.forEach(RdmaDomain::close);
    }
}
