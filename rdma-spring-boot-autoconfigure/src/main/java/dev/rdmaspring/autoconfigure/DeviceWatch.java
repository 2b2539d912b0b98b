package dev.rdmaspring.autoconfigure;

import dev.rdmaspring.messaging.DeviceEvent;
import dev.rdmaspring.messaging.RdmaEndpoints;
import dev.rdmaspring.messaging.internal.EndpointObserver;
import dev.rdmaspring.messaging.internal.Wiring;
import dev.rdmaspring.transport.DeviceStatus;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaDevice;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaTransport;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.SmartLifecycle;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/** Compares snapshots of the devices, on a thread of its own. An application that has only sockets pays for none. */
final class DeviceWatch implements SmartLifecycle, EndpointObserver {
    private static final Logger LOG = LoggerFactory.getLogger(DeviceWatch.class);
    private static final long PERIOD_MILLIS = 500;
    private final RdmaTransport transport;
    private final RdmaEndpoints endpoints;
    private final Events events;
    private @Nullable ScheduledExecutorService timer;
    private volatile boolean running;

    // Written by the timer's thread, and as a timer starts.
    private volatile Map<String, Set<Integer>> activePorts = Map.of();
    private volatile boolean failing;

    DeviceWatch(RdmaTransport transport, RdmaEndpoints endpoints, ApplicationEventPublisher publisher) {
        this.transport = transport;
        this.endpoints = endpoints;
        events = new Events(publisher);
    }

    @Override
    public void start() {
        running = true;
        events.begin();
        watch(transport.provider());
        // An observer is told of them only once, and this may be a second start.
        endpoints.all().forEach(this::added);
        Wiring.get().observe(endpoints, this);
    }

    @Override
    public void added(RdmaEndpoint endpoint) {
        watch(endpoint.status().provider());
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private synchronized void watch(Provider provider) {
        if (provider == Provider.SOCKET || timer != null || !running) {
            return;
        }
        activePorts = snapshot();
        CustomizableThreadFactory threads = new CustomizableThreadFactory("rdma-devices-");
        threads.setDaemon(true);
        timer = Executors.newSingleThreadScheduledExecutor(threads);
        timer.scheduleWithFixedDelay(this::check, PERIOD_MILLIS, PERIOD_MILLIS, TimeUnit.MILLISECONDS);
    }

    private Map<String, Set<Integer>> snapshot() {
        Map<String, Set<Integer>> present = new TreeMap<>();
        try {
            for (RdmaDevice device : transport.devices()) {
                List<DeviceStatus.Port> ports = device.status().ports();
                // A configured device stays in the list when it is absent, but has no ports.
                if (!ports.isEmpty()) {
                    present.put(
                            device.id(),
                            ports.stream()
                                    .filter(port -> port.state().equals("ACTIVE"))
                                    .map(DeviceStatus.Port::number)
                                    .collect(Collectors.toCollection(TreeSet::new)));
                }
            }
            failing = false;
            return present;
        } catch (RuntimeException e) {
            if (running && !failing) {
                LOG.warn("Cannot read the state of the RDMA devices", e);
            }
            failing = true;
            return activePorts;
        }
    }

    private void check() {
        Map<String, Set<Integer>> before = activePorts;
        activePorts = snapshot();
        before.keySet().stream()
                .filter(id -> !activePorts.containsKey(id))
                .forEach(id -> publish(id, DeviceEvent.Type.REMOVED, 0));
        activePorts.forEach((id, now) -> {
            if (!before.containsKey(id)) {
                publish(id, DeviceEvent.Type.ARRIVED, 0);
            }
            Set<Integer> then = before.getOrDefault(id, Set.of());
            then.stream()
                    .filter(port -> !now.contains(port))
                    .forEach(port -> publish(id, DeviceEvent.Type.PORT_DOWN, port));
            now.stream()
                    .filter(port -> !then.contains(port))
                    .forEach(port -> publish(id, DeviceEvent.Type.PORT_UP, port));
        });
    }

    private void publish(String id, DeviceEvent.Type type, int port) {
        DeviceEvent event = new DeviceEvent(id, type, port);
        LOG.info("{}", event);
        try {
            events.publish(event);
        } catch (RuntimeException | Error e) {
            LOG.warn("A handler of {} threw", event, e);
        }
    }

    @Override
    public synchronized void stop() {
        running = false;
        events.end();
        if (timer != null) {
            timer.shutdown();
            timer = null;
        }
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    @Override
    public int getPhase() {
        return EndpointLifecycle.PHASE;
    }
}
