package dev.rdmaspring.autoconfigure;

import dev.rdmaspring.messaging.internal.EndpointObserver;
import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BiFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.core.env.MapPropertySource;
import org.springframework.util.ObjectUtils;

/**
 * Starts the endpoints before the application's own lifecycle beans and stops them after, so that those beans can send.
 * Intake ends earlier, in {@link IntakeLifecycle}, while everything that a listener may need is still running.
 */
final class EndpointLifecycle implements SmartLifecycle, EndpointObserver, DisposableBean {
    private static final Logger LOG = LoggerFactory.getLogger(EndpointLifecycle.class);
    static final int PHASE = -1024;

    private final ContextEndpoints endpoints;
    private final RdmaSettings settings;
    private final ConfigurableApplicationContext context;
    private final Events events;
    private final Map<String, Object> ports = new ConcurrentHashMap<>();
    private final Duration drainTimeout;
    private volatile Duration drainTimeLeft = Duration.ZERO;
    private volatile List<RdmaEndpoint> toRestart = List.of();
    private volatile boolean running;
    private volatile boolean stopped;

    EndpointLifecycle(ContextEndpoints endpoints, RdmaSettings settings, ConfigurableApplicationContext context) {
        this.events = new Events(context);
        this.endpoints = endpoints;
        this.settings = settings;
        this.context = context;
        drainTimeout = Binder.get(context.getEnvironment())
                .bind("spring.lifecycle.timeout-per-shutdown-phase", Duration.class)
                .orElseGet(() -> Duration.ofSeconds(30));
    }

    @Override
    public void start() {
        drainTimeLeft = drainTimeout;
        if (stopped) {
            startAgain();
        } else {
            // A child's environment also has its parent's sources, and one of the same name would replace that one.
            String name = "rdma.ports" + (context.getParent() == null ? "" : ObjectUtils.getIdentityHexString(this));
            context.getEnvironment().getPropertySources().addFirst(new MapPropertySource(name, ports));
            endpoints.observe(this);
        }
        running = true;
    }

    private void startAgain() {
        try {
            toRestart.forEach(this::startOne);
        } catch (RuntimeException e) {
            // The context stays stopped, so it must hold no port.
            toRestart.forEach(RdmaEndpoint::stop);
            throw e;
        }
        toRestart = List.of();
        stopped = false;
    }

    @Override
    public void added(RdmaEndpoint endpoint) {
        if (stopped) {
            throw new IllegalStateException(
                    "Cannot add endpoint '%s', because the application has stopped.".formatted(endpoint.name()));
        }
        endpoint.observePeers(events::publish);
        endpoint.observeGaps(events::publish);
        startOne(endpoint);
    }

    private void startOne(RdmaEndpoint endpoint) {
        try {
            if (isStartable(endpoint)) {
                endpoint.start();
            }
        } catch (RdmaException e) {
            throw settings.blame().endpoint(endpoint.name(), e);
        }
        InetSocketAddress address = endpoint.localAddress();
        if (address != null) {
            ports.put(portKey(endpoint), address.getPort());
        }
    }

    private static boolean isStartable(RdmaEndpoint endpoint) {
        return endpoint.status().state() == EndpointStatus.State.NEW;
    }

    @Override
    public void removed(RdmaEndpoint endpoint) {
        ports.remove(portKey(endpoint));
    }

    private static String portKey(RdmaEndpoint endpoint) {
        return "local.rdma." + endpoint.name() + ".port";
    }

    @Override
    public void stop() {
        running = false;
        stopped = true;
        awaitEach(RdmaEndpoint::drain);
        List<RdmaEndpoint> all = endpoints.all();
        if (context.isClosed()) {
            // Closing loses every peer, which is no news to an application that will not run again.
            events.end();
            all.forEach(RdmaEndpoint::close);
        } else {
            toRestart = all.stream().filter(each -> !isStartable(each)).toList();
            toRestart.forEach(RdmaEndpoint::stop);
        }
    }

    @Override
    public void destroy() {
        events.end();
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    @Override
    public int getPhase() {
        return PHASE;
    }

    /** Begins a step on each endpoint that has been started, and waits for all. */
    void awaitEach(BiFunction<RdmaEndpoint, Duration, CompletableFuture<Void>> step) {
        await(timeout -> CompletableFuture.allOf(endpoints.all().stream()
                        .filter(each -> !isStartable(each))
                        .map(endpoint -> step.apply(endpoint, timeout))
                        .toArray(CompletableFuture[]::new))
                .get(timeout.toNanos(), TimeUnit.NANOSECONDS));
    }

    /** All the waits of one stop share one timeout, so that a stuck listener delays it only once. */
    void await(Wait wait) {
        Duration timeout = drainTimeLeft;
        long startNanos = System.nanoTime();
        try {
            wait.upTo(timeout);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (ExecutionException e) {
            LOG.warn("Cannot drain the RDMA endpoints", e);
        } catch (TimeoutException e) {
            if (!timeout.isZero()) {
                LOG.warn(
                        "RDMA messages are unfinished after spring.lifecycle.timeout-per-shutdown-phase and will fail");
            }
        }
        Duration left = timeout.minusNanos(System.nanoTime() - startNanos);
        drainTimeLeft = left.isNegative() ? Duration.ZERO : left;
    }

    /** One wait of a stop. */
    interface Wait {
        void upTo(Duration timeout) throws InterruptedException, ExecutionException, TimeoutException;
    }
}
