package dev.rdmaspring.test;

import dev.rdmaspring.transport.EndpointStatus.State;
import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaPeer;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Waits until the application's endpoint and a new run of a stub have found each other. */
final class StubConnection {
    private static final Duration PATIENCE = Duration.ofSeconds(10);
    private static final Duration STEP = Duration.ofMillis(20);

    private final SimulatedFabric fabric;
    private final Machine machine;
    private final @Nullable RdmaEndpoint application;
    /** The stub's last run may still be among these. */
    private final List<RdmaPeer> earlier;

    /** Made before the run starts. */
    StubConnection(SimulatedFabric fabric, Machine machine, String endpoint) {
        this.fabric = fabric;
        this.machine = machine;
        application = Stream.ofNullable(fabric.homeTransport)
                .flatMap(transport -> transport.endpoints().stream())
                .filter(each -> each.name().equals(endpoint))
                .findAny()
                .orElse(null);
        earlier = application == null ? List.of() : application.peers();
    }

    void await(RdmaEndpoint stub) {
        if (application == null || !canConnect(application)) {
            return;
        }
        long start = System.nanoTime();
        // The application may be between two dials, and the time to the next is skipped, not slept.
        for (Duration step = Duration.ZERO; !isConnected(application, stub); step = STEP) {
            if (System.nanoTime() - start > PATIENCE.toNanos()) {
                throw new AssertionError(
                        "Stub '%s' and endpoint '%s' did not connect. The endpoint's last failure: %s. The stub's: %s."
                                .formatted(
                                        stub.name(),
                                        application.name(),
                                        application.status().lastFailure(),
                                        stub.status().lastFailure()));
            }
            fabric.advance(step);
        }
        // Each end's routes follow its handshake.
        fabric.advance(Duration.ZERO);
    }

    private boolean canConnect(RdmaEndpoint endpoint) {
        State state = endpoint.status().state();
        return (state == State.UP || state == State.DOWN)
                && !fabric.isolated.contains(machine)
                && !fabric.isolated.contains(fabric.home())
                && !(fabric.dropsEverything && endpoint.settings().qpType() != QpType.RC);
    }

    private boolean isConnected(RdmaEndpoint endpoint, RdmaEndpoint stub) {
        if (stub.settings().qpType() == QpType.UD) {
            return stub.status().state() == State.UP && endpoint.status().state() == State.UP;
        }
        // A raw peer has no name of its own.
        boolean raw = stub.settings().framing() == Framing.RAW;
        return stub.peers().stream().anyMatch(RdmaPeer::isConnected)
                && endpoint.peers().stream()
                        .anyMatch(peer -> peer.isConnected()
                                && !earlier.contains(peer)
                                && (raw || peer.instanceId().equals(stub.name())));
    }
}
