package dev.rdmaspring.messaging;

import dev.rdmaspring.messaging.internal.EndpointObserver;
import dev.rdmaspring.messaging.internal.Wiring;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaTransport;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The application's endpoints by name: its beans, those added at run time, and any others that the transport has. Thread-safe. */
public final class RdmaEndpoints {
    static {
        Wiring.install(new PackageWiring());
    }

    private final RdmaTransport transport;
    private final Policy policy;
    private final Map<String, LongAdder> unconverted = new ConcurrentHashMap<>();
    private final Set<String> optional = ConcurrentHashMap.newKeySet();

    // Guarded by itself, as are changes to the two fields below it.
    private final List<EndpointObserver> observers = new ArrayList<>();
    private final Set<String> removable = new HashSet<>();
    // Replaced and never changed, so that a sender needs no lock.
    private volatile Map<String, RdmaEndpoint> known;

    volatile @Nullable RdmaTracing tracing;
    volatile @Nullable Supplier<SendInterceptors> interceptors;

    /** A bean is preferred to the transport's endpoint of the same name, which it may wrap. */
    public RdmaEndpoints(RdmaTransport transport, Collection<? extends RdmaEndpoint> beans) {
        this(transport, beans, new Policy() {});
    }

    /** With the application's policy, which is available as a bean. */
    public RdmaEndpoints(RdmaTransport transport, Collection<? extends RdmaEndpoint> beans, Policy policy) {
        this.transport = transport;
        this.policy = policy;
        Map<String, RdmaEndpoint> byName = new LinkedHashMap<>();
        for (RdmaEndpoint bean : beans) {
            if (byName.putIfAbsent(bean.name(), bean) != null) {
                throw new IllegalArgumentException(
                        "Two RdmaEndpoint beans are called '%s'. Rename one of them.".formatted(bean.name()));
            }
        }
        known = byName;
    }

    /**
     * The endpoint of this name.
     *
     * @throws IllegalArgumentException if there is none
     */
    public RdmaEndpoint get(String name) {
        RdmaEndpoint endpoint = known.get(name);
        return endpoint != null ? endpoint : find(name);
    }

    /** All of them, beans first. */
    public List<RdmaEndpoint> all() {
        Map<String, RdmaEndpoint> all = new LinkedHashMap<>(known);
        transport.endpoints().forEach(endpoint -> all.putIfAbsent(endpoint.name(), endpoint));
        return List.copyOf(all.values());
    }

    List<RdmaEndpoint> own() {
        return List.copyOf(known.values());
    }

    /**
     * Adds an endpoint and starts it, or leaves it to start with the others if they have not yet. It then behaves as a configured one does. If this throws, nothing is left of it. Not for an {@code INLINE} listener, since it waits for the loop.
     *
     * @throws IllegalArgumentException if the name is taken
     * @throws IllegalStateException if the application has stopped
     */
    public RdmaEndpoint add(String name, Consumer<EndpointSettings.Builder> settings) {
        return draft(name, settings).add();
    }

    /** Begins an {@link #add} that needs listeners, or that health should not depend on. */
    public RdmaEndpointDraft draft(String name, Consumer<EndpointSettings.Builder> settings) {
        EndpointSettings.Builder builder = EndpointSettings.builder(name);
        settings.accept(builder);
        policy.customize(name, builder);
        return new RdmaEndpointDraft(this, builder.build());
    }

    RdmaEndpoint add(EndpointSettings settings, boolean required, Consumer<RdmaEndpoint> preparation) {
        String name = settings.name();
        synchronized (observers) {
            if (all().stream().anyMatch(other -> other.name().equals(name))) {
                throw new IllegalArgumentException(
                        "There is already an endpoint '%s'. Remove it first, or use another name.".formatted(name));
            }
            if (!required) {
                optional.add(name);
            }
            RdmaEndpoint endpoint;
            try {
                endpoint = transport.endpoint(settings);
            } catch (RuntimeException e) {
                optional.remove(name);
                throw e;
            }
            Map<String, RdmaEndpoint> more = new LinkedHashMap<>(known);
            more.put(name, endpoint);
            known = more;
            removable.add(name);
            try {
                preparation.accept(endpoint);
                List.copyOf(observers).forEach(observer -> observer.added(endpoint));
            } catch (RuntimeException | Error e) {
                discard(endpoint);
                throw e;
            }
            return endpoint;
        }
    }

    /**
     * Drains an endpoint that was added at run time, closes it and forgets it.
     *
     * @param timeout how long running listeners and its own messages have to finish
     * @return completes when its name and its port are free
     * @throws IllegalArgumentException if no endpoint of this name was added
     */
    public CompletableFuture<Void> remove(String name, Duration timeout) {
        RdmaEndpoint endpoint;
        synchronized (observers) {
            if (!removable.contains(name)) {
                throw new IllegalArgumentException(
                        "Cannot remove '%s'. Only endpoints added at run time can be, and they are %s."
                                .formatted(name, removable));
            }
            endpoint = get(name);
        }
        // A copy, so that a caller who cancels does not leave it half removed.
        return endpoint.drain(timeout)
                .whenComplete((unused, error) -> discard(endpoint))
                .copy();
    }

    private void discard(RdmaEndpoint endpoint) {
        endpoint.close();
        String name = endpoint.name();
        synchronized (observers) {
            Map<String, RdmaEndpoint> fewer = new LinkedHashMap<>(known);
            if (fewer.remove(name, endpoint)) {
                known = fewer;
                removable.remove(name);
                optional.remove(name);
                unconverted.remove(name);
                List.copyOf(observers).forEach(observer -> observer.removed(endpoint));
            }
        }
    }

    void observe(EndpointObserver observer) {
        synchronized (observers) {
            if (!observers.contains(observer)) {
                observers.add(observer);
                all().forEach(observer::added);
            }
        }
    }

    void forget(EndpointObserver observer) {
        synchronized (observers) {
            observers.remove(observer);
        }
    }

    void trace(RdmaTracing tracing) {
        this.tracing = tracing;
    }

    boolean isRequired(String name) {
        return policy.isRequired(name) && !optional.contains(name);
    }

    long unconvertedSends(String name) {
        LongAdder count = unconverted.get(name);
        return count == null ? 0 : count.sum();
    }

    void countUnconverted(String name) {
        unconverted.computeIfAbsent(name, key -> new LongAdder()).increment();
    }

    private RdmaEndpoint find(String name) {
        List<RdmaEndpoint> all = all();
        for (RdmaEndpoint endpoint : all) {
            if (endpoint.name().equals(name)) {
                return endpoint;
            }
        }
        throw new IllegalArgumentException(
                "There is no endpoint '%s'. Use one of %s, or set rdma.endpoints.%s.listen or .connect."
                        .formatted(name, all.stream().map(RdmaEndpoint::name).toList(), name));
    }

    /** What the application's configuration says about its endpoints. */
    public interface Policy {
        /** Has the last word on the settings of an endpoint that is added. */
        default void customize(String name, EndpointSettings.Builder settings) {}

        /** Whether the application needs the endpoint of this name. */
        default boolean isRequired(String name) {
            return true;
        }
    }
}
