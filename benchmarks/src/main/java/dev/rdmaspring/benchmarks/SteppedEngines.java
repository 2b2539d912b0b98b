package dev.rdmaspring.benchmarks;

import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaTransport;
import dev.rdmaspring.transport.TransportSettings;
import dev.rdmaspring.transport.internal.engine.Engine;
import dev.rdmaspring.transport.internal.engine.Platform;
import dev.rdmaspring.transport.internal.link.rdma.RdmaFabric;
import dev.rdmaspring.transport.internal.simulator.ManualLoop;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedHost;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedNetwork;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Executor;
import java.util.function.LongSupplier;

/** Engines on a simulated network that have no threads: their caller turns the loops. */
final class SteppedEngines {
    private static final InetSocketAddress SERVER = new InetSocketAddress("192.0.2.2", 7471);

    /** In the order in which their transports were made. */
    final List<ManualLoop> loops = new ArrayList<>();

    private final SimulatedNetwork network;
    private final LongSupplier clock;
    private final Executor workers;

    SteppedEngines(SimulatedNetwork network, LongSupplier clock, Executor workers) {
        this.network = network;
        this.clock = clock;
        this.workers = workers;
    }

    /** An engine on a host of its own. */
    RdmaTransport transport(String address) {
        SimulatedHost host = network.addHost(address);
        host.addDevice("sim0", address);
        ManualLoop loop = new ManualLoop(clock, 1);
        loops.add(loop);
        return new Engine(
                TransportSettings.builder().provider(Provider.SIMULATED).build(),
                new Platform(
                        "host",
                        provider -> new RdmaFabric(host.open()),
                        (name, polling) -> loop,
                        workers,
                        new SplittableRandom(loops.size()),
                        InetAddress::getAllByName));
    }

    /** Starts a server and then its client, both with default settings, and returns the client. */
    RdmaEndpoint connect(Tally tally, Dispatch dispatch) {
        Site.serve(
                transport("192.0.2.2")
                        .endpoint(EndpointSettings.builder("server")
                                .listen(SERVER)
                                .build()),
                tally,
                dispatch);
        RdmaEndpoint client = transport("192.0.2.1")
                .endpoint(EndpointSettings.builder("client")
                        .connect(List.of(SERVER))
                        .build());
        client.start();
        return client;
    }
}
