package dev.rdmaspring.transport.internal.link.rdma;

import dev.rdmaspring.transport.DeviceSettings;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.internal.link.Arrival;
import dev.rdmaspring.transport.internal.link.DatagramPort;
import dev.rdmaspring.transport.internal.link.Domain;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.LinkHandler;
import dev.rdmaspring.transport.internal.link.LinkListener;
import dev.rdmaspring.transport.internal.link.LinkProvider;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.loop.Source;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.loop.Waiter;
import dev.rdmaspring.transport.internal.net.HostSubnets;
import dev.rdmaspring.transport.internal.verbs.AsyncEvent;
import dev.rdmaspring.transport.internal.verbs.CmEvent;
import dev.rdmaspring.transport.internal.verbs.CmId;
import dev.rdmaspring.transport.internal.verbs.Device;
import dev.rdmaspring.transport.internal.verbs.EventChannel;
import dev.rdmaspring.transport.internal.verbs.ProtectionDomain;
import dev.rdmaspring.transport.internal.verbs.Verbs;
import dev.rdmaspring.transport.internal.verbs.VerbsException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One loop's RDMA links. A pass touches only the completion queues and the links that have something to do. */
final class RdmaLinkProvider implements LinkProvider, Source {
    // A loop that never sleeps learns of events only by asking the kernel.
    private static final long PROBE_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long CM_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
    private static final int BUSY_PASSES_PER_PROBE = 64;
    private static final int EVENTS_PER_PASS = 8;
    private static final int EVENTS = EventChannel.CM | EventChannel.ASYNC;

    private final Verbs verbs;
    private final EventChannel channel;
    private final Loop loop;
    private final Function<String, DeviceLedger> ledgers;
    private final PinBudget budget;
    private final Addresses addresses;
    private final Silences silences;
    private final HostSubnets hostSubnets;
    private final Slabs slabs = new Slabs();
    private final Map<CmId, Consumer<CmEvent>> owners = new HashMap<>();
    private final Set<Seat> links = new LinkedHashSet<>();
    private final Set<RdmaDatagramPort> ports = new LinkedHashSet<>();
    private final Set<RdmaLinkListener> listeners = new LinkedHashSet<>();
    private final Map<Device, DeviceContext> contexts = new LinkedHashMap<>();
    private final ArrayDeque<RdmaLink> due = new ArrayDeque<>();
    private final Timer cmPause = Timer.of(this::endCmPause);
    private SharedQueue[] queues = {};
    private int signals;
    private long lastProbe;
    private int busyPasses;
    private int lingering;
    private boolean trimDue;
    private boolean softRoce;
    private boolean closed;

    RdmaLinkProvider(
            Verbs verbs, EventChannel channel, Loop loop, Function<String, DeviceLedger> ledgers, PinBudget budget) {
        this.verbs = verbs;
        this.channel = channel;
        this.loop = loop;
        this.ledgers = ledgers;
        this.budget = budget;
        this.hostSubnets = new HostSubnets(loop::now, () -> Addresses.subnets(verbs, contexts.keySet()));
        this.addresses = new Addresses(verbs, channel);
        this.silences = new Silences(verbs, loop);
        this.lastProbe = loop.now();
    }

    @Override
    public LinkListener listen(
            EndpointSettings settings,
            @Nullable DeviceSettings device,
            InetSocketAddress address,
            LinkListener.Acceptor acceptor) {
        DevicePin pin = new DevicePin(device);
        Consumer<Arrival> usher = acceptor.usher();
        return listen(
                settings,
                pin,
                address,
                acceptor,
                usher == null
                        ? request -> answer(request, settings, pin, acceptor)
                        : request -> usher.accept(new RdmaArrival(request, settings, device, kind())));
    }

    /** Makes the link for a request whose id is on this loop's channel. */
    void answer(CmEvent request, EndpointSettings settings, DevicePin pin, LinkListener.Gate gate) {
        newLink(settings, pin, request.id().remoteAddress()).answer(request, gate);
    }

    private RdmaLink newLink(EndpointSettings settings, DevicePin pin, InetSocketAddress remote) {
        return adopt(
                settings.qpType() == QpType.RC
                        ? new ReliableLink(this, settings, pin, remote)
                        : new RdmaLink(this, settings, pin, remote));
    }

    /** The answerer takes over the new id of each request that the keeper admits. */
    LinkListener listen(
            EndpointSettings settings,
            DevicePin pin,
            InetSocketAddress address,
            LinkListener.Keeper keeper,
            Consumer<CmEvent> answerer) {
        checkOpen();
        RdmaLinkListener listener = RdmaLinkListener.open(this, settings, pin, address, keeper, answerer);
        listeners.add(listener);
        listener.checkOutage();
        return listener;
    }

    @Override
    public Link connect(
            EndpointSettings settings,
            @Nullable DeviceSettings device,
            InetSocketAddress remote,
            int affinity,
            LinkHandler handler) {
        checkOpen();
        RdmaLink link = newLink(settings, new DevicePin(device), remote);
        link.dial(affinity, handler);
        return link;
    }

    @Override
    public DatagramPort openPort(
            EndpointSettings settings, @Nullable DeviceSettings device, DatagramPort.Handler handler) {
        RdmaDatagramPort port = new RdmaDatagramPort(this, settings, new DevicePin(device), handler);
        ports.add(port);
        return port;
    }

    @Override
    public Domain openDomain() {
        return new RdmaDomain(this, freed -> {});
    }

    @Override
    public Domain openIsolatingDomain() {
        return new IsolatingDomain(this);
    }

    @Override
    public HostSubnets hostSubnets() {
        return hostSubnets;
    }

    @Override
    public boolean isLingering() {
        return lingering > 0;
    }

    @Override
    public void close() {
        if (closed) {
            return;
        }
        closed = true;
        loop.remove(this);
        loop.cancel(cmPause);
        List.copyOf(listeners).forEach(RdmaLinkListener::close);
        List.copyOf(ports).forEach(RdmaDatagramPort::close);
        List.copyOf(links).forEach(Seat::free);
        due.clear();
        trim();
        Teardown.attempt(channel::close);
    }

    @Override
    public int poll() {
        int work = 0;
        for (int i = due.size(); i > 0 && !closed; i--, work++) {
            due.remove().service();
        }
        if (trimDue) {
            trim();
        }
        for (SharedQueue queue : queues) {
            work += queue.poll();
        }
        if (closed) {
            return work;
        }
        collectSignals(work == 0);
        return (signals & EVENTS) == 0 ? work : work + readEvents();
    }

    @Override
    public boolean prepareToSleep() {
        if (closed) {
            return true;
        }
        signals |= channel.takeSignals();
        if (!due.isEmpty() || trimDue || (signals & EVENTS) != 0) {
            return false;
        }
        boolean signalled = signals != 0;
        signals = 0;
        boolean idle = true;
        for (SharedQueue queue : queues) {
            idle &= queue.prepareToSleep(signalled);
        }
        return idle;
    }

    @Override
    public boolean needsProcessor() {
        return softRoce;
    }

    @Override
    public Waiter waiter() {
        return channel.waiter();
    }

    Loop loop() {
        return loop;
    }

    EventChannel channel() {
        return channel;
    }

    Addresses addresses() {
        return addresses;
    }

    /** Whether a peer's address is this host's. */
    boolean isLocal(InetAddress address) {
        return Addresses.isThisHost(address) || hostSubnets.isOwn(address);
    }

    Silences silences() {
        return silences;
    }

    Verbs verbs() {
        return verbs;
    }

    Provider kind() {
        return verbs.provider();
    }

    PinBudget budget() {
        return budget;
    }

    DeviceLedger ledger(Device device) {
        return ledgers.apply(device.name());
    }

    <T extends Seat> T adopt(T link) {
        links.add(link);
        return link;
    }

    Queues createQueues(
            Seat link,
            QpType type,
            Function<DeviceContext, ProtectionDomain> domain,
            Device device,
            int port,
            Geometry geometry) {
        if (!contexts.containsKey(device)) {
            hostSubnets.expire();
        }
        DeviceContext context =
                contexts.computeIfAbsent(device, d -> new DeviceContext(d, ledger(d), budget, loop, slabs));
        // The trim also starts the polling of a new queue, which a sleeping loop has yet to arm.
        trimSoon();
        SharedQueue queue = context.queueFor(geometry.completions(), channel);
        return new Queues(link, type, domain.apply(context), context, queue, port, geometry);
    }

    /** Sends an id's events to its owner. */
    void own(CmId id, Consumer<CmEvent> owner) {
        owners.put(id, owner);
    }

    /** Destroys an id. */
    void release(CmId id) {
        owners.remove(id);
        Teardown.attempt(id::close);
    }

    void forget(RdmaDatagramPort port) {
        ports.remove(port);
    }

    void forget(Seat link) {
        links.remove(link);
        trimSoon();
    }

    void forget(RdmaLinkListener listener) {
        listeners.remove(listener);
    }

    /** Has the link serviced at the start of the next pass. */
    void schedule(RdmaLink link) {
        due.add(link);
    }

    void addLingering(int change) {
        lingering += change;
    }

    void readEventsSoon() {
        signals |= EVENTS;
    }

    private void collectSignals(boolean idle) {
        int seen = channel.takeSignals();
        if (seen != 0) {
            // The waiter has just looked at everything.
            lastProbe = loop.now();
        } else if (loop.now() - lastProbe >= PROBE_NANOS && (idle || ++busyPasses >= BUSY_PASSES_PER_PROBE)) {
            lastProbe = loop.now();
            busyPasses = 0;
            channel.probe();
            seen = channel.takeSignals();
        }
        signals |= seen;
    }

    private int readEvents() {
        int work = 0;
        while ((signals & EVENTS) != 0 && work < EVENTS_PER_PASS && !closed) {
            if ((signals & EventChannel.ASYNC) != 0 ? readAsyncEvent() : readCmEvent()) {
                work++;
            }
        }
        return work;
    }

    private boolean readAsyncEvent() {
        AsyncEvent event = channel.nextAsyncEvent();
        if (event == null) {
            signals &= ~EventChannel.ASYNC;
            return false;
        }
        DeviceContext context = contexts.get(event.device());
        if (context != null) {
            context.onEvent(event);
        }
        switch (event.type()) {
            case PORT_ERR, PORT_ACTIVE, GID_CHANGE, DEVICE_FATAL -> listeners.forEach(RdmaLinkListener::checkSoon);
            default -> {}
        }
        switch (event.type()) {
            case PORT_ERR, GID_CHANGE, LID_CHANGE, PKEY_CHANGE, SM_CHANGE, CLIENT_REREGISTER ->
                List.copyOf(ports).forEach(port -> port.onPortChanged(event));
            default -> {}
        }
        return true;
    }

    private boolean readCmEvent() {
        CmEvent event = cmPause.isScheduled() ? null : nextCmEvent();
        if (event == null) {
            signals &= ~EventChannel.CM;
            return false;
        }
        Consumer<CmEvent> owner = owners.get(event.listener() != null ? event.listener() : event.id());
        if (owner != null) {
            owner.accept(event);
        } else if (event.type() == CmEvent.Type.CONNECT_REQUEST) {
            release(event.id());
        }
        return true;
    }

    /** A failure goes on to the loop, which logs it. The event stays unread, so trying again at once would spin. */
    private @Nullable CmEvent nextCmEvent() {
        try {
            return channel.nextCmEvent();
        } catch (VerbsException e) {
            loop.schedule(cmPause, loop.now() + CM_PAUSE_NANOS);
            channel.muteCm(true);
            throw e;
        }
    }

    private void endCmPause() {
        channel.muteCm(false);
        readEventsSoon();
    }

    private void trimSoon() {
        trimDue = true;
        loop.wake();
    }

    /** Not done when a link closes, since that may be in the middle of its queue's batch. */
    private void trim() {
        trimDue = false;
        contexts.values().removeIf(DeviceContext::trim);
        // The name is only a convention, but a wrong guess costs nothing but a little latency.
        softRoce = contexts.keySet().stream().anyMatch(device -> device.name().startsWith("rxe"));
        queues = contexts.values().stream()
                .flatMap(context -> context.queues().stream())
                .toArray(SharedQueue[]::new);
    }

    private void checkOpen() {
        if (closed) {
            throw new IllegalStateException("The link provider is closed");
        }
    }
}
