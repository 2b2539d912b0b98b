package dev.rdmaspring.transport.internal.simulator;

import dev.rdmaspring.transport.internal.link.Fabric;
import dev.rdmaspring.transport.internal.link.Simulator;
import dev.rdmaspring.transport.internal.link.rdma.RdmaFabric;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedNetwork;

/** Opens the default host of the JVM's shared network. */
public final class DefaultSimulator implements Simulator {
    @Override
    public Fabric open() {
        return new RdmaFabric(SimulatedNetwork.shared().defaultHost().open());
    }
}
