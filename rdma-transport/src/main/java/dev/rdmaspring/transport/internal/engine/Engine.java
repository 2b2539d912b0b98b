package dev.rdmaspring.transport.internal.engine;

import dev.rdmaspring.transport.DeviceSettings;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Polling;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaDevice;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.RdmaTransport;
import dev.rdmaspring.transport.TransportSettings;
import dev.rdmaspring.transport.internal.buffer.BufferPool;
import dev.rdmaspring.transport.internal.link.Fabric;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.peer.Sessions;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** The transport: owns the providers, loops and worker threads, and places each endpoint on a loop. */
public final class Engine implements RdmaTransport {
    private static final AtomicInteger LOOP_NUMBERS = new AtomicInteger();

    final Platform platform;
    final Identity identity;
    private final TransportSettings settings;
    private final Providers providers;
    private final Providers.Choice choice;
    private final Queue<Endpoint> endpoints = new ConcurrentLinkedQueue<>();
    // Only a holder of this adds to them, and the loops take no lock. Loops start when an endpoint first needs them.
    private final List<LoopContext> shared = new CopyOnWriteArrayList<>();
    private final Queue<LoopContext> contexts = new ConcurrentLinkedQueue<>();
    private int placed;
    private @Nullable BufferPool buffers;
    private volatile @Nullable CompletableFuture<Void> stopped;

    /** Starts a transport on the given platform. */
    public Engine(TransportSettings settings, Platform platform) {
        this.settings = settings;
        this.platform = platform;
        identity = new Identity(settings.instanceId(), platform.hostName(), platform.secrets());
        providers = new Providers(platform.fabrics());
        choice = providers.choose(settings.provider());
    }

    /** Starts a transport on the real machine. */
    public static RdmaTransport start(TransportSettings settings) {
        return new Engine(settings, Platform.of(settings));
    }

    @Override
    public synchronized RdmaEndpoint endpoint(EndpointSettings wanted) {
        if (stopped != null) {
            throw new IllegalStateException("The transport is closed. Make a new one.");
        }
        if (endpoints.stream().anyMatch(other -> other.name().equals(wanted.name()))) {
            throw new RdmaException(new RdmaFailure(
                    Stage.CONFIGURE,
                    Cause.BAD_SETTING,
                    "There is already an endpoint named '%s'.".formatted(wanted.name()),
                    "Rename one of them."));
        }
        DeviceSettings device = deviceOf(wanted);
        Provider own = wanted.provider();
        Providers.Choice provider = own == null ? choice : providers.choose(own);
        Endpoint endpoint = new Endpoint(wanted, device, this, place(wanted), provider);
        endpoints.add(endpoint);
        return endpoint;
    }

    /** An endpoint that names no device takes the only one, if the settings have exactly one. */
    private @Nullable DeviceSettings deviceOf(EndpointSettings wanted) {
        List<DeviceSettings> devices = settings.devices();
        if (wanted.device() == null) {
            return devices.size() == 1 ? devices.get(0) : null;
        }
        List<String> ids = devices.stream().map(DeviceSettings::id).toList();
        if (!ids.contains(wanted.device())) {
            throw new RdmaException(new RdmaFailure(
                            Stage.CONFIGURE,
                            Cause.BAD_SETTING,
                            "There is no device with the id '%s'; the ids are %s.".formatted(wanted.device(), ids),
                            "Use one of those, or add it under devices.")
                    .about("device"));
        }
        return devices.get(ids.indexOf(wanted.device()));
    }

    /** The endpoint's own loop, and then the others that its connections may use. */
    private List<LoopContext> place(EndpointSettings wanted) {
        Polling own = wanted.polling();
        if (own != null) {
            return List.of(newContext(own));
        }
        int first = placed++;
        List<LoopContext> chosen = new ArrayList<>();
        while (chosen.size() < Math.min(settings.threads(), Sessions.mostLoops(wanted))) {
            int index = (first + chosen.size()) % settings.threads();
            if (index == shared.size()) {
                shared.add(newContext(settings.polling()));
            }
            chosen.add(shared.get(index));
        }
        return chosen;
    }

    private LoopContext newContext(Polling polling) {
        LoopContext context = new LoopContext(
                platform.loops().apply("rdma-loop-" + LOOP_NUMBERS.incrementAndGet(), polling),
                providers,
                platform.sharedMemory());
        contexts.add(context);
        return context;
    }

    /** The pool, which is made with the first endpoint, on whose clock it runs. */
    synchronized BufferPool buffers(Loop loop) {
        if (buffers == null) {
            buffers = new BufferPool(loop::readClock);
        }
        return buffers;
    }

    /** The pooled memory that is in use. */
    public synchronized long bufferBytesInUse() {
        return buffers == null ? 0 : buffers.usedBytes();
    }

    /** On the endpoint's loop. A loop of its own goes with it. */
    @SuppressWarnings("FutureReturnValueIgnored")
    void onClosed(Endpoint endpoint, LoopContext context) {
        endpoints.remove(endpoint);
        if (stopped == null && !shared.contains(context)) {
            context.stop().thenRun(() -> forget(context));
        }
    }

    private void forget(LoopContext context) {
        contexts.remove(context);
    }

    boolean isOnAnyLoop() {
        return contexts.stream().anyMatch(context -> context.loop.isOnLoop());
    }

    @Override
    public List<RdmaEndpoint> endpoints() {
        return List.copyOf(endpoints);
    }

    @Override
    public List<RdmaDevice> devices() {
        List<RdmaDevice> devices = new ArrayList<>();
        for (Fabric fabric : providers.opened()) {
            if (fabric.provider() == Provider.SOCKET) {
                continue;
            }
            if (!settings.devices().isEmpty()) {
                return settings.devices().stream()
                        .<RdmaDevice>map(device -> new Device(device.id(), device.name(), fabric))
                        .toList();
            }
            fabric.deviceNames().forEach(name -> devices.add(new Device(name, name, fabric)));
        }
        return devices;
    }

    @Override
    public Provider provider() {
        return choice.fabric().provider();
    }

    @Override
    public String providerReason() {
        return choice.reason();
    }

    @Override
    public void close() {
        List<LoopContext> stopping;
        CompletableFuture<Void> done;
        synchronized (this) {
            stopping = List.copyOf(contexts);
            if (stopped == null) {
                endpoints.forEach(Endpoint::beginClose);
                stopped = CompletableFuture.allOf(
                                endpoints.stream().map(Endpoint::released).toArray(CompletableFuture[]::new))
                        .thenCompose(unused -> CompletableFuture.allOf(
                                stopping.stream().map(LoopContext::stop).toArray(CompletableFuture[]::new)))
                        .whenComplete((unused, error) -> release());
            }
            done = stopped;
        }
        if (isOnAnyLoop()) {
            return;
        }
        for (LoopContext context : stopping) {
            context.await(done);
            context.loop.close();
        }
        if (platform.workers() instanceof Workers workers) {
            workers.awaitEnd();
        }
    }

    private void release() {
        providers.close();
        if (platform.workers() instanceof Workers workers) {
            workers.shutDown();
        }
    }
}
