package dev.rdmaspring.transport.internal.region;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.Access;
import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.RdmaRegion;
import dev.rdmaspring.transport.RdmaRegions;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.RegionKey;
import dev.rdmaspring.transport.RegionSettings;
import dev.rdmaspring.transport.RemoteRegion;
import dev.rdmaspring.transport.internal.carrier.Carrier;
import dev.rdmaspring.transport.internal.dispatch.Lane;
import dev.rdmaspring.transport.internal.link.Domain;
import dev.rdmaspring.transport.internal.link.Memory;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.plain.PlainConnection;
import dev.rdmaspring.transport.internal.plain.RawConnections;
import dev.rdmaspring.transport.internal.send.Completions;
import dev.rdmaspring.transport.internal.send.Job;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.send.SendFuture;
import dev.rdmaspring.transport.internal.session.Environment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One endpoint's remote memory: what it offers, what it has allocated, and its handles on peers' regions. */
public final class Regions implements RdmaRegions {
    final Environment environment;
    final Completions completions;
    final Consumer<Runnable> onLoop;
    final Scratch scratch = new Scratch(this);
    final SlabRegistrations slabs;
    /** The handles that have a queue pair, are getting one, or have transfers on TCP. */
    final Set<NamedHandle> inUse = new LinkedHashSet<>();

    private volatile Carrier carrier;

    private final RegionService service;
    private final Map<String, LocalRegion> offered = new ConcurrentHashMap<>();
    private @Nullable Domain outgoing;
    private boolean serving;

    /**
     * Offers the regions of the endpoint's settings.
     *
     * @param onLoop runs a task on the loop and waits for it
     */
    public Regions(Environment environment, Carrier carrier, Completions completions, Consumer<Runnable> onLoop) {
        this.environment = environment;
        this.carrier = carrier;

        this.completions = completions;
        this.onLoop = onLoop;
        slabs = new SlabRegistrations(environment.loop(), this::unpin);
        service = new RegionService(this, environment);
        environment.events().onLost(service::onLost);
        for (RegionSettings settings : environment.settings().regions()) {
            LocalRegion region = create(settings);
            environment.loop().execute(() -> serve(region));
        }
    }

    @Override
    public RdmaRegion offer(RegionSettings settings) {
        checkType();
        if (settings.allowedPrincipals() != null) {
            // Holds it to the rules for a region of the settings.
            EndpointSettings own = environment.settings();
            own.toBuilder(own.name()).regions(List.of(settings)).build();
        }
        LocalRegion region = create(settings);
        onLoop.accept(() -> serve(region));
        return region;
    }

    private LocalRegion create(RegionSettings settings) {
        LocalRegion region = new LocalRegion(
                this,
                settings.name(),
                settings.size(),
                settings.access(),
                environment.secrets().nextLong());
        region.allowedPrincipals = settings.allowedPrincipals();
        if (offered.putIfAbsent(settings.name(), region) != null) {
            throw new RdmaException(new RdmaFailure(
                            Stage.CONFIGURE,
                            Cause.BAD_SETTING,
                            "There is already a %s.".formatted(region),
                            "Close it first, or choose another name.")
                    .about("regions"));
        }
        return region;
    }

    /** The route is announced only by endpoints that have offered something. */
    private void serve(LocalRegion region) {
        service.add(region);
        if (!serving && !(carrier instanceof RawConnections)) {
            serving = true;
            carrier.add(new Lane(
                    LaneSettings.builder("regions")
                            .dispatch(Dispatch.INLINE)
                            .route(Outbound.REGIONS_ROUTE, service)
                            .build(),
                    environment.dispatcher(),
                    environment.workers()));
        }
    }

    @Override
    public LocalRegion allocate(int size) {
        checkType();
        if (size < 1 || size > RegionSettings.MAX_SIZE) {
            throw new IllegalArgumentException("A region has from 1 byte to 1 GiB, unlike " + size + " bytes.");
        }
        return new LocalRegion(this, "", size, Set.of(), 0);
    }

    @Override
    public RdmaRegion get(String name) {
        RdmaRegion region = find(name);
        if (region == null) {
            throw new IllegalArgumentException("Endpoint '%s' offers no region '%s'. It offers %s."
                    .formatted(environment.settings().name(), name, new TreeSet<>(offered.keySet())));
        }
        return region;
    }

    @Nullable
    LocalRegion find(String name) {
        return offered.get(name);
    }

    @Override
    public List<RdmaRegion> offered() {
        return offered.values().stream()
                .sorted(Comparator.comparing(RdmaRegion::name))
                .map(RdmaRegion.class::cast)
                .toList();
    }

    @Override
    public CompletableFuture<RemoteRegion> lookUp(String name) {
        CompletableFuture<RemoteRegion> found = lookUp(Protocol.CALL, name);
        // A reply names its own sender. Where peers have identities, the one that it names is asked itself.
        return environment.settings().ssl() == null
                ? found
                : found.thenCompose(unproved -> {
                    unproved.close();
                    return lookUp(unproved.peer(), name);
                });
    }

    @Override
    public CompletableFuture<RemoteRegion> lookUp(String instanceId, String name) {
        return lookUp(Protocol.CALL.toPeer(instanceId), name);
    }

    private CompletableFuture<RemoteRegion> lookUp(RdmaCall call, String name) {
        checkType();
        if (carrier instanceof RawConnections) {
            throw new IllegalStateException(
                    "A raw peer has no names for its memory. Get its address, key and length in a message, and attach those.");
        }
        byte[] encoded = name.getBytes(UTF_8);
        return Protocol.explained(
                request(
                        call,
                        Protocol.buffer(1 + encoded.length)
                                .put(Protocol.DESCRIBE)
                                .put(encoded)
                                .flip(),
                        reply -> handleOf(name, call.peer(), reply.payload())),
                name);
    }

    private RemoteRegion handleOf(String name, @Nullable String asked, ByteBuffer in) {
        long id = in.getLong();
        long size = Integer.toUnsignedLong(in.getInt());
        int maxMessageSize = Math.min(in.getInt(), environment.settings().maxMessageSize());
        Set<Access> access = Protocol.accessOf(in.get());
        String owner = asked != null ? asked : Text.printable(Text.decode(in, in.position(), in.remaining()));
        return new NamedHandle(this, name, owner, size, access, id, maxMessageSize);
    }

    @Override
    public RemoteRegion attach(RdmaPeer peer, RegionKey key) {
        return new RawHandle(this, raw(), peer, key);
    }

    RegionKey expose(LocalRegion region, RdmaPeer peer) {
        RawConnections raw = raw();
        AtomicReference<@Nullable RegionKey> key = new AtomicReference<>();
        onLoop.accept(() -> {
            if (region.closed || region.access().isEmpty()) {
                throw new IllegalStateException("Only an offered region that is still open has a key.");
            }
            PlainConnection connection = raw.connectionOf(peer);
            key.set(connection == null ? null : connection.link().expose(region.offered));
        });
        RegionKey found = key.get();
        if (found == null) {
            throw new RdmaException(new RdmaFailure(
                    Stage.TRANSFER,
                    Cause.PEER_CLOSED,
                    peer + " is not connected to this endpoint.",
                    "Ask for a key once it has connected again."));
        }
        return found;
    }

    private RawConnections raw() {
        checkType();
        if (carrier instanceof RawConnections raw) {
            return raw;
        }
        throw new IllegalStateException(
                "Only raw peers exchange keys. With message framing, look the region up by name.");
    }

    private void checkType() {
        if (environment.settings().qpType() != QpType.RC) {
            throw new RdmaException(new RdmaFailure(
                            Stage.CONFIGURE, Cause.BAD_SETTING, "Only rc reaches remote memory.", "Use qp-type rc.")
                    .about("qp-type"));
        }
    }

    private <T extends @Nullable Object> CompletableFuture<T> request(
            RdmaCall call, ByteBuffer payload, Function<RdmaReply, T> decoder) {
        SendFuture<T> future = new SendFuture<>(completions, call, decoder);
        environment.outbox().publisher.send(call, null, payload, future, 0);
        return future;
    }

    <T extends @Nullable Object> CompletableFuture<T> submit(RdmaCall call, Job job, Supplier<T> result) {
        SendFuture<T> future = new SendFuture<>(completions, call, reply -> result.get());
        environment.outbox().publisher.send(call, job, future);
        return future;
    }

    String instanceId() {
        InetSocketAddress bound = carrier.localAddress();
        return environment.instanceId().apply(bound == null ? 0 : bound.getPort());
    }

    /** The newest, as a message for that instance id would choose. */
    EndpointStatus.@Nullable Connection connectionWith(String instanceId) {
        return carrier.connections().stream()
                .filter(each -> each.instanceId().equals(instanceId))
                .reduce((older, newer) -> newer)
                .orElse(null);
    }

    /** The domain of the queue pairs that we open. Nothing in it has rights for a peer. */
    Domain outgoing() {
        if (outgoing == null) {
            outgoing = requireNonNull(
                    environment.links().apply(environment.provider()).openDomain());
        }
        return outgoing;
    }

    void close(LocalRegion region) {
        offered.remove(region.name(), region);
        onLoop.accept(() -> closeOnLoop(region));
    }

    void closeSoon(LocalRegion region) {
        environment.loop().execute(() -> closeOnLoop(region));
    }

    private void closeOnLoop(LocalRegion region) {
        region.closed = true;
        service.remove(region);
        unpin(region.offered);
        region.addTransfers(0);
    }

    void unpin(Memory memory) {
        Domain domain = carrier instanceof RawConnections raw ? raw.domain() : outgoing;
        if (domain != null) {
            domain.release(memory);
        }
    }

    /** On the loop, as the endpoint stops. Queue pairs and ports go, and memory and handles stay for the next run. */
    public void endRun() {
        for (NamedHandle handle : List.copyOf(inUse)) {
            boolean closedByUser = handle.closed;
            handle.end();
            handle.closed = closedByUser;
        }
        offered.values().forEach(service::remove);
    }

    /** On the loop, with the carrier of the next run. */
    public void beginRun(Carrier next) {
        carrier = next;
        serving = false;
        offered.values().forEach(this::serve);
    }

    /** On the loop, as the endpoint closes. */
    public void close() {
        List.copyOf(inUse).forEach(NamedHandle::end);
        offered.values().forEach(this::closeOnLoop);
        offered.clear();
        slabs.close();
        if (outgoing != null) {
            outgoing.close();
        }
    }
}
