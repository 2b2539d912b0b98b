package dev.rdmaspring.transport.internal.link.rdma.device;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.internal.link.LinkListener;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.LinkFailures;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.Refusal;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.SetupFailures;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.Teardown;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.verbs.CmEvent;
import dev.rdmaspring.transport.internal.verbs.CmId;
import dev.rdmaspring.transport.internal.verbs.Device;
import dev.rdmaspring.transport.internal.verbs.VerbsException;
import java.net.InetSocketAddress;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A listening id. It turns requests away before they cost memory, and passes on the rest. */
final class RdmaLinkListener implements LinkListener {
    // Events announce most changes. These find the rest: a silent removal, a new device, an address on InfiniBand.
    private static final long CHECK_NANOS = TimeUnit.SECONDS.toNanos(5);
    private static final long CHECK_IN_OUTAGE_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final long CHECK_AFTER_EVENT_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    private final VerbsPoller poller;
    private final int refusalRoom;
    private final CmId id;
    private final InetSocketAddress address;
    private final Owner acceptor;
    private final Consumer<CmEvent> answerer;
    private final ListenerPortMonitor monitor;
    private final Timer check = Timer.of(this::check);
    private @Nullable RdmaFailure outage;
    private boolean checkingSoon;
    private boolean closed;

    private RdmaLinkListener(
            VerbsPoller poller,
            EndpointSettings settings,
            CmId id,
            ListenerPortMonitor monitor,
            InetSocketAddress address,
            Owner acceptor,
            Consumer<CmEvent> answerer) {
        this.monitor = monitor;
        this.poller = poller;
        this.refusalRoom = settings.qpType() == QpType.UD ? Refusal.IN_LOOKUP : Refusal.LARGEST;
        this.answerer = answerer;
        this.id = id;
        this.address = address;
        this.acceptor = acceptor;
    }

    static RdmaLinkListener open(
            VerbsPoller poller,
            EndpointSettings settings,
            DevicePin pin,
            InetSocketAddress address,
            Owner acceptor,
            Consumer<CmEvent> answerer) {
        CmId id = null;
        RdmaLinkListener listener = null;
        try {
            id = poller.channel().createId(settings.portSpace(), settings.qpType());
            poller.addresses().bind(id, address, "listen");
            Device device = id.device();
            if (device != null) {
                pin.checkDevice(device, id.port(), address.getAddress(), Stage.BIND);
            }
            if (pin.isSet()) {
                // Fails now, and not at the first request, if nothing on this host fits.
                poller.addresses().pinned(pin, Stage.BIND);
            }
            ListenerPortMonitor monitor =
                    new ListenerPortMonitor(poller.verbs(), poller.channel(), pin, id, address.getAddress());
            // The connection manager still binds to a device whose removal waits for this process.
            RdmaFailure loss = monitor.loss();
            if (loss != null) {
                throw new RdmaException(loss);
            }
            DeviceChecks.checkListener(poller.verbs(), device, pin, settings);
            id.listen();
            InetSocketAddress bound = new InetSocketAddress(
                    address.getAddress(), id.localAddress().getPort());
            listener = new RdmaLinkListener(poller, settings, id, monitor, bound, acceptor, answerer);
            poller.own(id, listener::onEvent);
            return listener;
        } catch (VerbsException e) {
            throw new RdmaException(SetupFailures.of(Stage.BIND, e), e);
        } finally {
            if (listener == null && id != null) {
                poller.release(id);
            }
        }
    }

    @Override
    public InetSocketAddress address() {
        return address;
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            poller.loop().cancel(check);
            poller.release(id);
            poller.forget(this);
        }
    }

    /** A device has changed. A burst of events makes one check. */
    void checkSoon() {
        if (!checkingSoon) {
            checkingSoon = true;
            checkIn(CHECK_AFTER_EVENT_NANOS);
        }
    }

    /** Tells the acceptor if an outage has begun or ended. */
    void checkOutage() {
        RdmaFailure before = outage;
        RdmaFailure now = monitor.outage();
        outage = now;
        checkIn(now == null ? CHECK_NANOS : CHECK_IN_OUTAGE_NANOS);
        if (now == null && before != null) {
            acceptor.onRestored();
        } else if (now != null && !now.equals(before)) {
            acceptor.onOutage(now);
        }
    }

    private void check() {
        checkingSoon = false;
        RdmaFailure loss = monitor.loss();
        if (loss == null) {
            checkOutage();
        } else {
            close();
            acceptor.onClosed(loss);
        }
    }

    private void checkIn(long nanos) {
        poller.loop().schedule(check, poller.loop().now() + nanos);
    }

    private void onEvent(CmEvent event) {
        if (event.type() == CmEvent.Type.CONNECT_REQUEST) {
            onRequest(event);
            return;
        }
        RdmaFailure failure = LinkFailures.ofEvent(event, Stage.BIND, address);
        if (failure != null) {
            Device device = id.device();
            close();
            acceptor.onClosed(failure.onDevice(device == null ? null : device.name()));
        }
    }

    private void onRequest(CmEvent event) {
        CmId request = event.id();
        InetSocketAddress remote = request.remoteAddress();
        boolean admitted = false;
        try {
            RdmaFailure refusal = refusal(remote);
            if (refusal != null) {
                Teardown.bestEffort(() -> request.reject(Refusal.encode(refusal, refusalRoom)));
            }
            admitted = refusal == null && !closed;
        } finally {
            if (!admitted) {
                poller.release(request);
            }
        }
        if (admitted) {
            answerer.accept(event);
        }
    }

    private @Nullable RdmaFailure refusal(InetSocketAddress remote) {
        // The kernel takes loopback for a wildcard.
        if (address.getAddress().isLoopbackAddress() && !poller.isLocal(remote.getAddress())) {
            return new RdmaFailure(
                    Stage.CONNECT,
                    Cause.REFUSED,
                    "The endpoint listens on loopback, which admits only peers on its own host.",
                    "Listen on a device's address or on 0.0.0.0.");
        }
        return acceptor.refusal(remote);
    }
}
