package dev.rdmaspring.transport.simulation;

import dev.rdmaspring.transport.DeviceStatus;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaHandler;
import dev.rdmaspring.transport.RdmaLane;
import dev.rdmaspring.transport.TransportSettings;
import dev.rdmaspring.transport.internal.engine.Engine;
import dev.rdmaspring.transport.internal.engine.Platform;
import dev.rdmaspring.transport.internal.link.Fabric;
import dev.rdmaspring.transport.internal.link.LinkProvider;
import dev.rdmaspring.transport.internal.link.rdma.RdmaFabric;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.loop.Source;
import dev.rdmaspring.transport.internal.simulator.ManualLoop;
import dev.rdmaspring.transport.internal.wire.Hello;
import java.util.ArrayList;
import java.util.List;

/** One run of a process: an engine with one endpoint, its loop and its workers. */
final class Node {
    final Machine machine;
    final RdmaEndpoint endpoint;
    /** How long it has been frozen in all, counting a freeze that is under way in full. */
    long frozenNanos;

    /** When it was last connected to two peers at once. */
    long hadSeveralPeersAt = Long.MIN_VALUE;

    boolean killed;
    boolean stopping;
    boolean workersPaused;

    private final World world;
    private final ManualLoop loop;
    final Engine engine;
    private final List<Fabric> fabrics = new ArrayList<>();
    private final List<LinkProvider> providers = new ArrayList<>();
    private final List<Runnable> workers = new ArrayList<>();
    private long frozenUntil;
    private boolean released;

    Node(World world, Machine machine, EndpointSettings.Builder settings) {
        this(world, machine, settings, machine.name());
    }

    /** With this instance id, or with the default one if it is null. */
    Node(World world, Machine machine, EndpointSettings.Builder settings, String instanceId) {
        this(world, machine, settings, instanceId, Hello.ALL_FEATURES);
    }

    Node(World world, Machine machine, EndpointSettings.Builder settings, String instanceId, long features) {
        this.world = world;
        this.machine = machine;
        loop = new ManualLoop(world::now, world.random.nextLong());

        engine = new Engine(
                TransportSettings.builder()
                        .provider(Provider.SIMULATED)
                        .instanceId(instanceId)
                        .build(),
                new Platform(
                                machine.name(),
                                WatchedFabric::new,
                                (name, polling) -> loop,
                                workers::add,
                                world.random.split(),
                                world::resolve)
                        .withFeatures(features));
        endpoint = engine.endpoint(settings.build());
        world.nodes.add(this);
    }

    /** Adds a lane with one route of the same name. */
    RdmaLane lane(String route, RdmaHandler handler) {
        return endpoint.lane(LaneSettings.builder(route).route(route, handler).build());
    }

    /** Stops its threads for a time, as SIGSTOP does. Its adapter carries on. */
    void freeze(long nanos) {
        if (isRunning()) {
            frozenUntil = world.now() + nanos;
            frozenNanos += nanos;
        }
    }

    /** Ends it with no goodbye; the kernel frees its queue pairs. */
    void kill() {
        killed = true;
        stopping = true;
        providers.forEach(LinkProvider::close);
        fabrics.forEach(Fabric::close);
        world.nodes.remove(this);
    }

    void close() {
        stopping = true;
        engine.close();
    }

    boolean isRunning() {
        return !killed && world.now() >= frozenUntil;
    }

    boolean isGone() {
        return !world.nodes.contains(this);
    }

    int step() {
        if (!isRunning()) {
            return 0;
        }
        int work = loop.runOnce() + (workersPaused ? 0 : workers.size());
        if (work > 0
                && endpoint.counters().connections(Provider.SIMULATED)
                                + endpoint.counters().connections(Provider.SOCKET)
                        > 1) {
            hadSeveralPeersAt = world.now();
        }
        // Workers run in any order, and some only after further passes of the loop.
        while (!workersPaused && !workers.isEmpty() && world.random.nextInt(4) > 0) {
            workers.remove(world.random.nextInt(workers.size())).run();
        }
        if (released && workers.isEmpty()) {
            world.nodes.remove(this);
        }
        return work;
    }

    /** Lets packets arrive between the loop's last poll and its choice to sleep, which must not leave work waiting. */
    void checkLateSleep() {
        if (!isRunning() || released) {
            return;
        }
        providers.forEach(provider -> ((Source) provider).waiter().await(0));
        if (loop.sleepsUntil() > world.now() && loop.runOnceOverAll() > 0) {
            throw new AssertionError(this + " went to sleep with work waiting, at " + world.now() + " ns");
        }
    }

    long sleepsUntil() {
        return isRunning() ? loop.sleepsUntil() : frozenUntil;
    }

    @Override
    public String toString() {
        return machine.name();
    }

    private final class WatchedFabric implements Fabric {
        private final RdmaFabric fabric;

        WatchedFabric(Provider provider) {
            fabric = new RdmaFabric(
                    provider == Provider.SOCKET
                            ? TcpStandIn.on(machine.tcp())
                            : machine.host().open());
            fabrics.add(fabric);
        }

        @Override
        public Provider provider() {
            return fabric.provider();
        }

        @Override
        public LinkProvider attach(Loop target) {
            LinkProvider provider = fabric.attach(target);
            providers.add(provider);
            return provider;
        }

        @Override
        public List<String> deviceNames() {
            return fabric.deviceNames();
        }

        @Override
        public DeviceStatus deviceStatus(String name) {
            return fabric.deviceStatus(name);
        }

        @Override
        public void close() {
            fabric.close();
            released = true;
        }
    }
}
