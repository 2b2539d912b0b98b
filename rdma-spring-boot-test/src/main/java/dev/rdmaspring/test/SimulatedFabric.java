package dev.rdmaspring.test;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.RdmaTransport;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.builder.SpringApplicationBuilder;

/** A network in memory, and the test's handle on its hosts, its faults and its time. Thread-safe. */
public final class SimulatedFabric implements AutoCloseable {
    final Network network = new Network();
    /** The hosts whose link is cut or silent. */
    final Set<Machine> isolated = ConcurrentHashMap.newKeySet();
    /** That of the application that has {@link SimulatedRdma}. */
    volatile @Nullable RdmaTransport homeTransport;
    /** Whether no packet of {@code uc} or {@code ud} arrives. */
    volatile boolean dropsEverything;

    private final Machine home = network.add("application");
    private final List<AutoCloseable> started = new CopyOnWriteArrayList<>();
    private final AtomicInteger hosts = new AtomicInteger();

    /** An empty fabric. {@link SimulatedRdma} makes one unless the context has one. */
    public SimulatedFabric() {}

    Machine home() {
        return home;
    }

    /** The host of the application that has {@link SimulatedRdma}. */
    public FabricHost application() {
        return new FabricHost(this, home);
    }

    /**
     * Starts a stub at the other end of one of the application's endpoints: at its first {@code connect} address, or as a
     * client if it has none. Returns once the two are connected, as {@link StubPeer#restart()} does.
     */
    public StubPeer stubPeer(String endpoint) {
        return stubPeer(endpoint, 0);
    }

    /** As {@link #stubPeer(String)}, at the {@code connect} address with this index. */
    public StubPeer stubPeer(String endpoint, int index) {
        return startStub(endpoint, index, null);
    }

    /**
     * As {@link #stubPeer(String)}, with this identity on an endpoint that has TLS.
     *
     * @param principal a URI such as a SPIFFE id, or a subject such as {@code CN=orders,O=Acme}
     */
    public StubPeer stubPeerAs(String endpoint, String principal) {
        return startStub(endpoint, 0, principal);
    }

    private StubPeer startStub(String endpoint, int index, @Nullable String principal) {
        AtomicReference<@Nullable StubPeer> stub = new AtomicReference<>();
        network.change(() -> stub.set(
                StubPeer.opposite(this, endpoint, index, endpoint + "-stub-" + hosts.incrementAndGet(), principal)));
        StubPeer made = requireNonNull(stub.get());
        started.add(made);
        made.restart();
        return made;
    }

    /**
     * Starts another application on this fabric, with no web server. If it alone listens on a port at every address, it is
     * reached at whatever address the others dial for that port.
     *
     * @param arguments as on a command line, such as {@code --spring.profiles.active=pricing}
     */
    public FabricApplication start(Class<?> application, String... arguments) {
        return startAt(List.of(), application, arguments);
    }

    /** As {@link #start}, on a host that has this name or IP address. */
    public FabricApplication startAt(String host, Class<?> application, String... arguments) {
        return startAt(List.of(host), application, arguments);
    }

    private FabricApplication startAt(List<String> names, Class<?> application, String... arguments) {
        Machine known = names.stream()
                .map(name -> network.ownerOf(network.resolve(name)))
                .filter(Objects::nonNull)
                .findAny()
                .orElse(null);
        Machine machine = known != null
                ? known
                : network.add(names.isEmpty() ? "application-" + hosts.incrementAndGet() : names.get(0));
        names.forEach(name -> network.assign(machine, null, network.resolve(name)));
        FabricApplication made = new FabricApplication(
                this,
                machine,
                () -> new SpringApplicationBuilder(application, SimulatedRdmaConfiguration.class)
                        .web(WebApplicationType.NONE)
                        .registerShutdownHook(false)
                        .initializers(context -> {
                            // As ready-made singletons, which that context does not close.
                            context.getBeanFactory().registerSingleton("rdmaSimulatedFabric", this);
                            context.getBeanFactory().registerSingleton("rdmaSimulatedMachine", machine);
                        })
                        .run(arguments));
        started.add(made);
        return made;
    }

    /** Loses this share, from 0 to 1, of the packets of {@code uc} and {@code ud} endpoints. On {@code rc} the adapters would resend them. */
    public void dropPackets(double share) {
        network.simulated.lose(share);
        dropsEverything = share == 1;
    }

    /** Skips time for every endpoint on the fabric. Deadlines, heartbeats and back-off run as if it had passed. */
    public void advance(Duration time) {
        network.clock.advance(time);
    }

    /** Ends every fault, stops the stubs and applications that were started, and frees their addresses. For a context that tests share. */
    public void reset() {
        stopAll();
        network.releaseAllBut(home);
        // The application hears of the stops now, or the next test's first message might go to a peer that has left.
        advance(Duration.ZERO);
    }

    private void stopAll() {
        network.restore();
        isolated.clear();
        dropsEverything = false;
        for (AutoCloseable each : List.copyOf(started)) {
            started.remove(each);
            try {
                each.close();
            } catch (Exception e) {
                throw new IllegalStateException("Cannot stop " + each, e);
            }
        }
    }

    @Override
    public void close() {
        stopAll();
    }
}
