package dev.rdmaspring.transport.internal.verbs.simulated;

import dev.rdmaspring.transport.PortSpace;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.internal.loop.Waiter;
import dev.rdmaspring.transport.internal.verbs.AsyncEvent;
import dev.rdmaspring.transport.internal.verbs.CmEvent;
import dev.rdmaspring.transport.internal.verbs.CmId;
import dev.rdmaspring.transport.internal.verbs.CompletionQueue;
import dev.rdmaspring.transport.internal.verbs.Device;
import dev.rdmaspring.transport.internal.verbs.EventChannel;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** One loop's events. They are signalled as they happen, so that a loop on virtual time need not probe. */
final class SimChannel implements EventChannel, Waiter {
    final SimulatedHost host;
    final Set<SimId> ids = new LinkedHashSet<>();
    final List<SimCompletionQueue> queues = new ArrayList<>();

    private final SimulatedNetwork network;
    private final ArrayDeque<CmEvent> cmEvents = new ArrayDeque<>();
    private final ArrayDeque<AsyncEvent> asyncEvents = new ArrayDeque<>();
    private final Set<Device> watched = new HashSet<>();
    private final AtomicInteger signals = new AtomicInteger();
    private final AtomicBoolean woken = new AtomicBoolean();
    private volatile @Nullable Thread sleeper;
    private boolean cmMuted;
    private boolean closed;

    SimChannel(SimulatedHost host) {
        this.host = host;
        this.network = host.network;
        network.channels().add(this);
        network.count("event channel", 1);
    }

    @Override
    public CmId createId(PortSpace portSpace, QpType type) {
        synchronized (network.lock) {
            host.enter(
                    "rdma_create_id",
                    !closed
                            && (portSpace == PortSpace.IB
                                    || type == (portSpace == PortSpace.TCP ? QpType.RC : QpType.UD)));
            return new SimId(this, portSpace, type);
        }
    }

    @Override
    public CompletionQueue createCompletionQueue(Device device, int size) {
        synchronized (network.lock) {
            host.enter(
                    "ibv_create_cq",
                    !closed && size > 0 && size <= device.limits().completionQueueSize());
            watched.add(device);
            return new SimCompletionQueue(this, (SimulatedDevice) device, size);
        }
    }

    @Override
    public void watch(Device device) {
        synchronized (network.lock) {
            watched.add(device);
        }
    }

    @Override
    public void muteCm(boolean muted) {
        synchronized (network.lock) {
            cmMuted = muted;
            noteWaiting();
        }
    }

    @Override
    public Waiter waiter() {
        return this;
    }

    @Override
    public void await(long timeoutNanos) {
        long start = System.nanoTime();
        Thread self = Thread.currentThread();
        sleeper = self;
        try {
            while (!noteWaiting() && !woken.getAndSet(false) && !self.isInterrupted()) {
                long left = timeoutNanos - (System.nanoTime() - start);
                if (left <= 0) {
                    return;
                }
                LockSupport.parkNanos(this, Math.min(left, network.nanosUntilDue()));
            }
        } finally {
            sleeper = null;
        }
    }

    @Override
    public void wake() {
        woken.set(true);
        nudge();
    }

    @Override
    public void probe() {
        noteWaiting();
    }

    @Override
    public int takeSignals() {
        network.advance();
        return signals.get() == 0 ? 0 : signals.getAndSet(0);
    }

    @Override
    public @Nullable CmEvent nextCmEvent() {
        network.advance();
        synchronized (network.lock) {
            host.enter("rdma_get_cm_event", true);
            return cmEvents.poll();
        }
    }

    @Override
    public @Nullable AsyncEvent nextAsyncEvent() {
        network.advance();
        synchronized (network.lock) {
            return asyncEvents.poll();
        }
    }

    @Override
    public void close() {
        synchronized (network.lock) {
            if (!closed) {
                closed = true;
                network.channels().remove(this);
                network.count("event channel", -1);
            }
        }
    }

    void offer(CmEvent event) {
        cmEvents.add(event);
        if (!cmMuted) {
            signal(CM);
        }
    }

    void offer(AsyncEvent event) {
        if (watched.contains(event.device())) {
            asyncEvents.add(event);
            signal(ASYNC);
        }
    }

    /** Drops an id's unfetched events. For a listener that includes requests, whose new ids go with them. */
    void forget(SimId id) {
        ids.remove(id);
        List<CmEvent> requests =
                cmEvents.stream().filter(event -> id.equals(event.listener())).toList();
        cmEvents.removeIf(event -> event.id().equals(id));
        requests.forEach(request -> request.id().close());
    }

    void onRemoval(SimulatedDevice device) {
        List.copyOf(ids).stream().filter(id -> device.equals(id.device())).forEach(SimId::onRemoval);
    }

    void signal(int kind) {
        signals.accumulateAndGet(kind, (a, b) -> a | b);
        nudge();
    }

    /** Makes a sleeper look again. */
    void nudge() {
        LockSupport.unpark(sleeper);
    }

    /** Like a descriptor, a kind stays ready until its events are read. */
    private boolean noteWaiting() {
        network.advance();
        synchronized (network.lock) {
            int waiting = (cmMuted || cmEvents.isEmpty() ? 0 : CM) | (asyncEvents.isEmpty() ? 0 : ASYNC);
            for (int i = 0; i < queues.size(); i++) {
                waiting |= queues.get(i).hasEvent() ? COMPLETION : 0;
            }
            signals.accumulateAndGet(waiting, (a, b) -> a | b);
            return waiting != 0;
        }
    }
}
