package dev.rdmaspring.transport.internal.engine;

import dev.rdmaspring.transport.Balance;
import dev.rdmaspring.transport.DeviceSettings;
import dev.rdmaspring.transport.EndpointCounters;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.EndpointStatus.State;
import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.PeerEvent;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaCallback;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaLane;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.RdmaRegions;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.RdmaStream;
import dev.rdmaspring.transport.RdmaSubscription;
import dev.rdmaspring.transport.RdmaWriter;
import dev.rdmaspring.transport.RecentFailure;
import dev.rdmaspring.transport.TopicGap;
import dev.rdmaspring.transport.internal.buffer.Block;
import dev.rdmaspring.transport.internal.buffer.BufferPool;
import dev.rdmaspring.transport.internal.buffer.PooledBuffer;
import dev.rdmaspring.transport.internal.carrier.Carrier;
import dev.rdmaspring.transport.internal.carrier.PeerEvents;
import dev.rdmaspring.transport.internal.carrier.Subscription;
import dev.rdmaspring.transport.internal.carrier.Subscriptions;
import dev.rdmaspring.transport.internal.dispatch.Dispatcher;
import dev.rdmaspring.transport.internal.dispatch.Lane;
import dev.rdmaspring.transport.internal.loop.RetryingExecutor;
import dev.rdmaspring.transport.internal.loop.SharedLoop;
import dev.rdmaspring.transport.internal.loop.Source;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.message.Faults;
import dev.rdmaspring.transport.internal.region.Regions;
import dev.rdmaspring.transport.internal.send.Completions;
import dev.rdmaspring.transport.internal.send.Outbox;
import dev.rdmaspring.transport.internal.send.Publisher;
import dev.rdmaspring.transport.internal.send.SendFuture;
import dev.rdmaspring.transport.internal.session.Environment;
import dev.rdmaspring.transport.internal.stream.Streams;
import dev.rdmaspring.transport.internal.wire.Hashes;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** An endpoint: passes users' calls to the carrier, which lives on one loop and may use others. */
final class Endpoint implements RdmaEndpoint, Source {
    private final EndpointSettings settings;
    private final Engine engine;
    private final LoopContext context;
    private final SharedLoop loop;
    private final Executor workers;
    private final Providers.Choice choice;
    private final Faults faults;
    private final Outbox outbox;
    private final Dispatcher dispatcher;
    private final Completions completions;
    private final BufferPool buffers;
    private final Publisher publisher;
    private final Carriers carriers;
    private final PeerEvents events;
    private final Regions regions;
    private final Streams streams;
    private final Subscriptions subscriptions;
    private final List<Lane> lanes = new CopyOnWriteArrayList<>();
    private final Routes routes;
    /** Shows that the loop is turning. */
    private final Timer watchdog = Timer.of(this::onWatchdogTick);

    private final CompletableFuture<@Nullable Void> closed = new CompletableFuture<>();
    private volatile boolean closing;
    private volatile State phase = State.NEW;
    private volatile long lastWatchdogTick;

    // Loop only.
    /** Completes once every loop has let go of the earlier runs. */
    private CompletableFuture<?> earlierRuns = CompletableFuture.completedFuture(null);
    /** That of the last run, or 0. */
    private int lastPort;

    private boolean closeBegun;

    Endpoint(
            EndpointSettings settings,
            @Nullable DeviceSettings device,
            Engine engine,
            List<LoopContext> contexts,
            Providers.Choice choice) {
        this.settings = settings;
        this.engine = engine;
        this.context = contexts.get(0);
        this.choice = choice;
        routes = new Routes(settings);
        Platform platform = engine.platform;
        loop = context.loop.newView(this);
        faults = new Faults(
                settings.name(), contexts.stream().map(each -> each.loop).toList());
        workers = new RetryingExecutor(
                platform.workers(), loop, refusal -> faults.warn(Executor.class, "No thread could be had.", refusal));
        buffers = engine.buffers(loop);
        outbox = new Outbox(settings, loop, this, faults, buffers);
        outbox.budget.publishOn(loop);
        dispatcher = new Dispatcher(settings, loop, this, outbox, faults);
        completions = new Completions(loop, outbox, workers);
        events = new PeerEvents(settings.name(), workers, faults);
        publisher = outbox.publisher;
        IntFunction<String> instanceId = engine.identity.newInstanceId();
        boolean mayShare =
                choice.isAutomatic() && settings.ssl() == null && device == null && settings.localAddress() == null;
        Function<EndpointSettings, Environment> environments = run -> new Environment(
                run,
                device,
                loop,
                context::links,
                () -> mayShare ? context.sharedMemory() : null,
                choice.fabric().provider(),
                outbox,
                dispatcher,
                faults,
                events,
                instanceId,
                engine.identity::newRun,
                platform.secrets(),
                platform.resolver(),
                workers,
                platform.features());
        streams = new Streams(
                settings, loop, outbox, completions, faults, workers, () -> loop.isOnLoop() || engine.isOnAnyLoop());
        carriers = new Carriers(settings, contexts, environments, streams);
        subscriptions = new Subscriptions(settings, outbox.counters, faults, workers, new SubscriptionOwner());
        regions = new Regions(environments.apply(settings), carriers.current(), completions, this::callOnLoop);
        outbox.deliverTo(carriers.current());
        loop.execute(() -> loop.add(this));
    }

    @Override
    public int poll() {
        Carrier carrier = carriers.current();
        try {
            return dispatcher.poll() + outbox.poll() + carrier.flush();
        } finally {
            outbox.settle();
            completions.flush();
            if (carrier.hasWork() || outbox.hasChores()) {
                loop.wake();
            }
        }
    }

    @Override
    public boolean isExpecting() {
        return outbox.budget.hasMessages();
    }

    @Override
    public RdmaLane lane(LaneSettings laneSettings) {
        routes.claim(laneSettings.routes().keySet());
        Lane lane = new Lane(laneSettings, dispatcher, workers);
        lanes.add(lane);
        loop.expectListeners();
        loop.execute(() -> carriers.add(lane));
        return lane;
    }

    @Override
    public RdmaSubscription subscribe(LaneSettings laneSettings) {
        checkOpen();
        Subscription subscription = subscriptions.add(new Lane(laneSettings, dispatcher, workers));
        lanes.add(subscription.lane());
        loop.expectListeners();
        // Waited for, so that it reaches a peer ahead of the caller's next message.
        callOnLoop(() -> carriers.subscribe(subscription));
        return subscription;
    }

    @Override
    public int subscribers(String topic) {
        return carriers.current().subscribers(topic);
    }

    @Override
    public void observeGaps(Consumer<TopicGap> observer) {
        subscriptions.observe(observer);
    }

    @Override
    public RdmaStream openStream(RdmaCall call, ByteBuffer payload) {
        return streams.open(call, payload);
    }

    @Override
    public void start() {
        checkOpen();
        context.call(() -> {
            if (phase == State.NEW) {
                loop.wake();
                startCarrier();
            }
        });
    }

    private void checkOpen() {
        if (closing) {
            throw new IllegalStateException("Endpoint '%s' is closed. Make a new one.".formatted(name()));
        }
    }

    /** Runs a task on the loop, and waits for it. Once the endpoint has closed it does nothing. */
    private void callOnLoop(Runnable task) {
        if (!closed.isDone()) {
            context.call(() -> {
                if (phase != State.CLOSED) {
                    task.run();
                    loop.wake();
                }
            });
        }
    }

    private void startCarrier() {
        try {
            // A provider that cannot be opened fails the start, and not the first dial.
            context.links(choice.fabric().provider());
            startOnLastPort();
        } catch (RdmaException e) {
            faults.note(Objects.requireNonNull(e.failure()));
            throw e;
        }
        onWatchdogTick();
        publisher.refuseWith(null);
        phase = State.UP;
    }

    /** Peers know the port that the last run was given, but the settings ask only for a free one. */
    private void startOnLastPort() {
        try {
            carriers.start();
        } catch (RdmaException e) {
            if (lastPort == 0) {
                throw e;
            }
            lastPort = 0;
            replaceCarrier();
            carriers.start();
        }
    }

    private void onWatchdogTick() {
        buffers.trim();
        lastWatchdogTick = loop.now();
        loop.schedule(watchdog, lastWatchdogTick + settings.peerTimeout().toNanos() / 4);
    }

    @Override
    public void send(RdmaCall call, ByteBuffer payload, RdmaCallback callback, long token) {
        publisher.send(call, null, payload, Objects.requireNonNull(callback, "callback"), token);
    }

    @Override
    public void send(RdmaCall call, RdmaBuffer payload, RdmaCallback callback, long token) {
        publisher.send(call, payload, Objects.requireNonNull(callback, "callback"), token);
    }

    @Override
    public <T extends @Nullable Object> CompletableFuture<T> send(
            RdmaCall call, RdmaBuffer payload, Function<? super RdmaReply, ? extends T> decoder) {
        SendFuture<T> future = new SendFuture<>(completions, call, decoder);
        publisher.send(call, payload, future, 0);
        return future;
    }

    @Override
    public RdmaBuffer allocate(int size) {
        if (size < 0 || size > settings.maxMessageSize()) {
            throw new IllegalArgumentException(
                    "A buffer of endpoint '%s' cannot have %d bytes. Its max-message-size is %d, which can be raised on both ends."
                            .formatted(name(), size, settings.maxMessageSize()));
        }
        Block block = buffers.takeDirect(size);
        if (block == null) {
            throw new RdmaException(new RdmaFailure(
                    RdmaFailure.Stage.REGISTER_MEMORY,
                    RdmaFailure.Cause.OUT_OF_RESOURCES,
                    "Direct memory has no room for a buffer of %d bytes.".formatted(size),
                    "Close buffers sooner, or raise -XX:MaxDirectMemorySize."));
        }
        return PooledBuffer.owned(block, 0, size);
    }

    @Override
    public RdmaWriter writer() {
        return publisher.writer();
    }

    @Override
    public <T extends @Nullable Object> CompletableFuture<T> send(
            RdmaCall call, byte[] payload, Function<? super RdmaReply, ? extends T> decoder) {
        SendFuture<T> future = new SendFuture<>(completions, call, decoder);
        publisher.send(call, payload, null, future, 0);
        return future;
    }

    @Override
    public <T extends @Nullable Object> CompletableFuture<T> send(
            RdmaCall call, ByteBuffer payload, Function<? super RdmaReply, ? extends T> decoder) {
        SendFuture<T> future = new SendFuture<>(completions, call, decoder);
        send(call, payload, future, 0);
        return future;
    }

    @Override
    public void observePeers(Consumer<PeerEvent> observer) {
        events.observe(observer);
    }

    @Override
    public CompletableFuture<Void> join(InetSocketAddress group) {
        checkOpen();
        CompletableFuture<Void> joined = completions.newFuture();
        callOnLoop(() -> carriers.join(group, joined));
        checkOpen();
        return joined;
    }

    @Override
    public void leave(InetSocketAddress group) {
        callOnLoop(() -> carriers.leave(group));
    }

    @Override
    public RdmaRegions regions() {
        return regions;
    }

    @Override
    public CompletableFuture<Void> stopIntake(Duration timeout) {
        return drain(timeout, false);
    }

    @Override
    public CompletableFuture<Void> drain(Duration timeout) {
        return drain(timeout, true);
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private CompletableFuture<Void> drain(Duration timeout, boolean ownMessagesToo) {
        CompletableFuture<Void> drained = new CompletableFuture<>();
        long nanos = Math.min(TimeUnit.NANOSECONDS.convert(timeout), Long.MAX_VALUE / 4);
        closed.thenRunAsync(() -> drained.complete(null), workers);
        loop.execute(() -> {
            Carrier carrier = carriers.current();
            if (phase == State.NEW || phase == State.UP) {
                phase = State.DRAINING;
                carrier.beginDrain();
            }
            BooleanSupplier goesOn = () -> phase == State.DRAINING && carrier.equals(carriers.current());
            Drain drain = new Drain(loop, carrier, lanes, goesOn, loop.now() + nanos);
            Runnable finish = () -> workers.execute(() -> drained.complete(null));
            if (ownMessagesToo) {
                drain.awaitAll(publisher, finish);
            } else {
                drain.awaitListeners(finish);
            }
        });
        return drained;
    }

    @Override
    public void stop() {
        CompletableFuture<@Nullable Void> stopped = new CompletableFuture<>();
        loop.execute(() -> stopOnLoop(stopped));
        awaitOffLoop(closing ? closed : stopped);
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void stopOnLoop(CompletableFuture<@Nullable Void> stopped) {
        if (closeBegun) {
            return;
        }
        try {
            publisher.refuseWith("The endpoint is stopped.");
            poll();
            InetSocketAddress bound = localAddress();
            lastPort = bound == null ? lastPort : bound.getPort();
            phase = State.NEW;
            loop.cancel(watchdog);
            replaceCarrier();
        } finally {
            earlierRuns.thenRun(() -> {
                outbox.settle();
                stopped.complete(null);
            });
        }
    }

    private void replaceCarrier() {
        Carrier last = carriers.current();
        CompletableFuture<@Nullable Void> ended = new CompletableFuture<>();
        regions.endRun();
        last.close();
        last.afterClose(() -> ended.complete(null));
        earlierRuns = CompletableFuture.allOf(earlierRuns, ended);
        carriers.renew(lastPort);
        outbox.deliverTo(carriers.current());
        regions.beginRun(carriers.current());
    }

    @Override
    public void close() {
        beginClose();
        awaitOffLoop(closed);
    }

    private void awaitOffLoop(CompletableFuture<?> done) {
        // No loop waits for another, since two might close each other's endpoints.
        if (!loop.isOnLoop() && !engine.isOnAnyLoop()) {
            context.await(done);
        }
    }

    /** Always as a task of its own, because the caller may be a listener deep inside a pass. */
    void beginClose() {
        closing = true;
        // Each caller queues it, since none may return before it is queued: the transport goes on to stop the loop.
        loop.execute(this::closeOnLoop);
    }

    /** Completes once its loops may be told to stop. A single loop runs the close first anyway. */
    CompletableFuture<?> released() {
        return carriers.hasSeveralLoops() ? closed : CompletableFuture.completedFuture(null);
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void closeOnLoop() {
        if (closeBegun) {
            return;
        }
        closeBegun = true;
        Carrier carrier = carriers.current();
        try {
            poll();
            phase = State.CLOSED;
            loop.cancel(watchdog);
            loop.remove(this);
            outbox.close();

            regions.close();
            carrier.close();
            dispatcher.collectLateResults(lanes);
        } finally {
            carrier.afterClose(() -> earlierRuns.thenRun(this::endClose));
        }
    }

    private void endClose() {
        try {
            outbox.settle();
            completions.close();
        } finally {
            engine.onClosed(this, context);
            closed.complete(null);
        }
    }

    @Override
    public EndpointStatus status() {
        Carrier carrier = carriers.current();
        State state = phase;
        if (state == State.UP) {
            boolean stuck = carrier.isStuck()
                    || loop.readClock() - lastWatchdogTick
                            > settings.peerTimeout().toNanos();
            state = stuck ? State.STUCK : carrier.isUp() ? State.UP : State.DOWN;
        }
        List<EndpointStatus.Connection> connections = carrier.connections();
        Provider provider = choice.fabric().provider();
        String reason = choice.reason();
        int shared = counters().connections(Provider.SHM);
        int onTcp = provider == Provider.SOCKET ? 0 : counters().connections(Provider.SOCKET);
        if (onTcp > 0) {
            int onRdma = counters().connections(provider) + shared;
            reason = "%d of %d connections have fallen back to TCP, because RDMA does not reach the peer."
                    .formatted(onTcp, onTcp + onRdma);
            provider = onRdma == 0 ? Provider.SOCKET : provider;
        }
        if (shared > 0) {
            reason += " %d of %d connections are with this host, and use shared memory."
                    .formatted(shared, Math.max(shared, connections.size()));
        }
        return new EndpointStatus(
                name(),
                state,
                provider,
                reason,
                localAddress(),
                connections,
                carrier.queuePairs(),
                carrier.groups(),
                faults.last(),
                carrier.conflicts(),
                buffers.shortages());
    }

    @Override
    public String name() {
        return settings.name();
    }

    @Override
    public EndpointSettings settings() {
        return settings;
    }

    @Override
    public @Nullable InetSocketAddress localAddress() {
        return carriers.current().localAddress();
    }

    @Override
    public List<RdmaPeer> peers() {
        return carriers.current().peers();
    }

    @Override
    public Map<String, RdmaCall> toAll(RdmaCall call) {
        return carriers.current().toAll(call);
    }

    @Override
    public Map<String, RdmaCall> toOwners(RdmaCall call, int count) {
        String key = call.headers().get(RdmaCall.KEY_HEADER);
        if (key == null || count < 1) {
            throw new IllegalArgumentException("Owners are those of a key. Give the call one, and ask for at least 1.");
        }
        if (settings.balance() != Balance.KEY_HASH) {
            throw new IllegalStateException(
                    "On endpoint '%s' keys have no fixed owners. Set balance: key-hash.".formatted(name()));
        }
        return carriers.current().toOwners(call, Hashes.of(key), count);
    }

    @Override
    public EndpointCounters counters() {
        return outbox.counters;
    }

    @Override
    public List<RecentFailure> recentFailures() {
        return faults.recent();
    }

    private final class SubscriptionOwner implements Subscriptions.Owner {
        @Override
        public void setActive(Subscription subscription, boolean active) {
            loop.execute(() -> {
                if (active) {
                    carriers.subscribe(subscription);
                } else {
                    carriers.unsubscribe(subscription);
                }
            });
        }

        @Override
        public void remove(Subscription subscription) {
            setActive(subscription, false);
            lanes.remove(subscription.lane());
        }
    }
}
