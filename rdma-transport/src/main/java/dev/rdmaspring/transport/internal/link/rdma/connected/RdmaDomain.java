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
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.Teardown;
import dev.rdmaspring.transport.internal.verbs.Device;
import dev.rdmaspring.transport.internal.verbs.MemoryRegion;
import dev.rdmaspring.transport.internal.verbs.ProtectionDomain;
import java.net.InetSocketAddress;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A protection domain on each device that its links use, and the memory that is pinned in them. */
public final class RdmaDomain implements Domain {
    private final VerbsPoller poller;
    private final Consumer<RdmaDomain> onUnused;
    private final Map<Device, ProtectionDomain> domains = new LinkedHashMap<>();
    private final Map<Memory, Map<Device, MemoryRegion>> pinned = new LinkedHashMap<>();
    private int links;
    private boolean closed;

    /** The observer hears whenever the last of its links has been freed. */
    public RdmaDomain(VerbsPoller poller, Consumer<RdmaDomain> onUnused) {
        this.poller = poller;
        this.onUnused = onUnused;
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
                request -> newLink(settings, pin, request.id().remoteAddress()).answer(request, acceptor));
    }

    @Override
    public PlainLink connect(
            EndpointSettings settings, @Nullable DeviceSettings device, InetSocketAddress remote, LinkHandler handler) {
        PlainRdmaLink link = newLink(settings, new DevicePin(device), remote);
        link.dial(0, handler);
        return link;
    }

    PlainRdmaLink newLink(EndpointSettings settings, DevicePin pin, InetSocketAddress remote) {
        return poller.adopt(new PlainRdmaLink(poller, settings, pin, remote, this));
    }

    ProtectionDomain on(Device device) {
        return domains.computeIfAbsent(device, Device::allocateProtectionDomain);
    }

    MemoryRegion pin(Device device, Memory memory) {
        Map<Device, MemoryRegion> regions = pinned.computeIfAbsent(memory, unused -> new LinkedHashMap<>());
        MemoryRegion region = regions.get(device);
        if (region == null) {
            region = poller.budget()
                    .pinEssential(
                            poller.loop(),
                            poller.usage(device),
                            memory.bytes().capacity(),
                            "a region",
                            () -> on(device).register(memory.bytes(), memory.access()));
            regions.put(device, region);
        }

        return region;
    }

    @Override
    public void release(Memory memory) {
        Map<Device, MemoryRegion> regions = pinned.remove(memory);
        if (regions != null) {
            regions.forEach((device, region) -> Teardown.attempt(() -> poller.budget()
                    .unpinEssential(poller.usage(device), region, memory.bytes().capacity())));
        }
    }

    void onLinkMade() {
        links++;
    }

    void onLinkFreed() {
        if (--links == 0) {
            onUnused.accept(this);
        }
        freeIfDone();
    }

    private void freeIfDone() {
        if (closed && links == 0) {
            domains.values().forEach(domain -> Teardown.attempt(domain::close));
            domains.clear();
        }
    }

    @Override
    public void close() {
        closed = true;
        List.copyOf(pinned.keySet()).forEach(this::release);
        freeIfDone();
    }
}
