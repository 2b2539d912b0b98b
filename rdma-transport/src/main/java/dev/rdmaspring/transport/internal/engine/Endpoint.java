package dev.rdmaspring.transport.internal.engine;

import dev.rdmaspring.transport.DeviceSettings;
import dev.rdmaspring.transport.EndpointCounters;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.EndpointStatus.State;
import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.PeerEvent;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaCallback;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.RdmaLane;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.RdmaRegions;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.RecentFailure;
import dev.rdmaspring.transport.internal.loop.SharedLoop;
import dev.rdmaspring.transport.internal.loop.Source;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.message.Carrier;
import dev.rdmaspring.transport.internal.message.Completions;
import dev.rdmaspring.transport.internal.message.Faults;
import dev.rdmaspring.transport.internal.message.Intake;
import dev.rdmaspring.transport.internal.message.Lane;
import dev.rdmaspring.transport.internal.message.Outbox;
import dev.rdmaspring.transport.internal.message.PeerEvents;
import dev.rdmaspring.transport.internal.message.SendFuture;
import dev.rdmaspring.transport.internal.plain.Datagrams;
import dev.rdmaspring.transport.internal.plain.RawConnections;
import dev.rdmaspring.transport.internal.region.Regions;
import dev.rdmaspring.transport.internal.session.Environment;
import dev.rdmaspring.transport.internal.session.Sessions;
import dev.rdmaspring.transport.internal.session.Spread;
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
import org.jspecify.annotations.Nullable;

/** An endpoint: the door between users' threads and the carrier, which lives on one loop and may use others. */
final class Endpoint implements RdmaEndpoint, Source {
    private static final long DRAIN_POLL_NANOS = 2_000_000;

    private final EndpointSettings settings;
    private final Engine engine;
    private final Station station;
    private final SharedLoop loop;
    private final Executor workers;
    private final Providers.Choice choice;
    private final Faults faults;
    private final Outbox outbox;
    private final Intake intake;
    private final Completions completions;
    private final Carrier carrier;
    private final PeerEvents events;
    private final Regions regions;
    private final List<Lane> lanes = new CopyOnWriteArrayList<>();
    private final Routes routes;
    private final Timer pulse = Timer.of(this::onPulse);
    private final CompletableFuture<@Nullable Void> closed = new CompletableFuture<>();
    private final Object closeLock = new Object();
    private volatile boolean closing;
    private volatile State phase = State.NEW;
    private volatile long lastPulse;

    Endpoint(
            EndpointSettings settings,
            @Nullable DeviceSettings device,
            Engine engine,
            List<Station> stations,
            Providers.Choice choice) {
        this.settings = settings;
        this.engine = engine;
        this.station = stations.get(0);
        this.choice = choice;
        routes = new Routes(settings);
        Platform platform = engine.platform;
        loop = station.loop;
        workers = platform.workers();
        faults = new Faults(settings.name(), loop);
        outbox = new Outbox(settings, loop, this, faults);
        intake = new Intake(settings, loop, this, outbox, faults);
        completions = new Completions(loop, outbox, workers);
        events = new PeerEvents(settings.name(), workers, faults);
        Environment environment = new Environment(
                settings,
                device,
                loop,
                station::links,
                choice.fabric().provider(),
                outbox,
                intake,
                faults,
                events,
                engine.identity.newInstanceId(),
                engine.identity::newRun,
                platform.secrets(),
                platform.resolver(),
                workers);
        carrier = settings.qpType() == QpType.UD
                ? new Datagrams(environment)
                : settings.framing() == Framing.RAW
                        ? new RawConnections(environment)
                        : stations.size() == 1
                                ? new Sessions(environment)
                                : new Spread(
                                        environment,
                                        stations.stream()
                                                .map(each -> new Spread.Site(each.loop, each::links))
                                                .toList());
        regions = new Regions(environment, carrier, completions, this::callOnLoop);
        outbox.deliverTo(carrier);
        loop.execute(() -> loop.add(this));
    }

    @Override
    public int poll() {
        int work = intake.poll() + outbox.poll() + carrier.flush();
        outbox.settle();
        if (carrier.hasWork() || outbox.hasChores()) {
            // This may be a sender's brief turn, with the loop's own thread asleep.
            loop.wake();
        }
        return work;
    }

    @Override
    public boolean isExpecting() {
        return outbox.budget.hasMessages();
    }

    @Override
    public RdmaLane lane(LaneSettings laneSettings) {
        routes.claim(laneSettings.routes().keySet());
        Lane lane = new Lane(laneSettings, intake, workers);
        lanes.add(lane);
        loop.forbidGuests();
        loop.execute(() -> carrier.add(lane));
        return lane;
    }

    @Override
    public void start() {
        checkOpen();
        station.call(() -> {
            if (phase == State.NEW) {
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
            station.call(() -> {
                if (phase != State.CLOSED) {
                    task.run();
                    loop.wake();
                }
            });
        }
    }

    private void startCarrier() {
        try {
            // Sources are polled in the order they came, and what links deliver should be answered in the same pass.
            station.links(choice.fabric().provider());
            loop.execute(this::moveBehindLinks);
            carrier.start();
        } catch (RdmaException e) {
            faults.note(Objects.requireNonNull(e.failure()));
            throw e;
        }
        onPulse();
        phase = State.UP;
    }

    private void moveBehindLinks() {
        if (phase != State.CLOSED) {
            loop.remove(this);
            loop.add(this);
        }
    }

    private void onPulse() {
        intake.trimSpares();
        lastPulse = loop.now();
        loop.schedule(pulse, lastPulse + settings.peerTimeout().toNanos() / 4);
    }

    @Override
    public void send(RdmaCall call, ByteBuffer payload, RdmaCallback callback, long token) {
        outbox.submit(call, null, payload, Objects.requireNonNull(callback, "callback"), token);
    }

    @Override
    public <T extends @Nullable Object> CompletableFuture<T> send(
            RdmaCall call, byte[] payload, Function<? super RdmaReply, ? extends T> decoder) {
        SendFuture<T> future = new SendFuture<>(completions, call, decoder);
        outbox.submit(call, payload, null, future, 0);
        return future;
    }

    @Override
    public <T extends @Nullable Object> CompletableFuture<T> send(
            RdmaCall call, ByteBuffer payload, Function<? super RdmaReply, ? extends T> decoder) {
        SendFuture<T> future = new SendFuture<>(completions, call, decoder);
        outbox.submit(call, null, payload, future, 0);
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
        callOnLoop(() -> datagrams().join(settings.group(group), joined));
        checkOpen();
        return joined;
    }

    @Override
    public void leave(InetSocketAddress group) {
        callOnLoop(() -> datagrams().leave(settings.group(group)));
    }

    private Datagrams datagrams() {
        if (carrier instanceof Datagrams datagrams) {
            return datagrams;
        }
        throw new RdmaException(
                new RdmaFailure(Stage.CONFIGURE, Cause.BAD_SETTING, "Only ud has multicast.", "Use qp-type ud.")
                        .about("qp-type"));
    }

    @Override
    public RdmaRegions regions() {
        return regions;
    }

    @Override
    public CompletableFuture<Void> stopIntake(Duration timeout) {
        return drain(timeout, carrier::hasAnswered);
    }

    @Override
    public CompletableFuture<Void> drain(Duration timeout) {
        return drain(timeout, carrier::isDrained);
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private CompletableFuture<Void> drain(Duration timeout, BooleanSupplier done) {
        CompletableFuture<Void> drained = new CompletableFuture<>();
        long nanos = Math.min(TimeUnit.NANOSECONDS.convert(timeout), Long.MAX_VALUE / 4);
        closed.thenRunAsync(() -> drained.complete(null), workers);
        loop.execute(() -> {
            if (phase == State.NEW || phase == State.UP) {
                phase = State.DRAINING;
                carrier.beginDrain();
            }
            awaitDrained(drained, done, loop.now() + nanos);
        });
        return drained;
    }

    private void awaitDrained(CompletableFuture<Void> drained, BooleanSupplier done, long deadline) {
        // The carrier forgets a listener whose sender has gone.
        boolean idle = lanes.stream().allMatch(lane -> lane.running() == 0);
        if (phase == State.CLOSED || (idle && done.getAsBoolean()) || loop.now() - deadline >= 0) {
            workers.execute(() -> drained.complete(null));
        } else {
            loop.schedule(Timer.of(() -> awaitDrained(drained, done, deadline)), loop.now() + DRAIN_POLL_NANOS);
        }
    }

    @Override
    public void close() {
        beginClose();
        // No loop waits for another, since two might close each other's endpoints.
        if (!loop.isOnLoop() && !engine.isOnAnyLoop()) {
            station.await(closed);
        }
    }

    /** Always as a task of its own, because the caller may be a listener deep inside a pass. */
    void beginClose() {
        // No caller may return before the task is queued: the transport goes on to stop the loop.
        synchronized (closeLock) {
            if (!closing) {
                closing = true;

                loop.execute(this::closeOnLoop);
            }
        }
    }

    /** Completes once its loops may be told to stop. A single loop runs the close first anyway. */
    CompletableFuture<?> released() {
        return carrier instanceof Spread ? closed : CompletableFuture.completedFuture(null);
    }

    private void closeOnLoop() {
        try {
            poll();
            phase = State.CLOSED;
            loop.cancel(pulse);
            loop.remove(this);
            outbox.close();
            regions.close();
            carrier.close();
        } finally {
            carrier.afterClose(this::endClose);
        }
    }

    private void endClose() {
        try {
            outbox.settle();
            completions.close();
        } finally {
            engine.onClosed(this, station);
            closed.complete(null);
        }
    }

    @Override
    public EndpointStatus status() {
        State state = phase;
        if (state == State.UP) {
            boolean stuck = carrier.isStuck()
                    || loop.readClock() - lastPulse > settings.peerTimeout().toNanos();
            state = stuck ? State.STUCK : carrier.isUp() ? State.UP : State.DOWN;
        }
        List<EndpointStatus.Connection> connections = carrier.connections();
        Provider provider = choice.fabric().provider();
        String reason = choice.reason();
        int onTcp = provider == Provider.SOCKET ? 0 : counters().connections(Provider.SOCKET);
        if (onTcp > 0) {
            int onRdma = counters().connections(provider);
            reason = "%d of %d connections have fallen back to TCP, because RDMA does not reach the peer."
                    .formatted(onTcp, onTcp + onRdma);
            provider = onRdma == 0 ? Provider.SOCKET : provider;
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
                carrier.conflicts());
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
        return carrier.localAddress();
    }

    @Override
    public List<RdmaPeer> peers() {
        return carrier.peers();
    }

    @Override
    public Map<String, RdmaCall> toAll(RdmaCall call) {
        return carrier.toAll(call);
    }

    @Override
    public EndpointCounters counters() {
        return outbox.counters;
    }

    @Override
    public List<RecentFailure> recentFailures() {
        return faults.recent();
    }
}
