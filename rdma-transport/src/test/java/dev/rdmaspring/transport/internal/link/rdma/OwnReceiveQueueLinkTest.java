package dev.rdmaspring.transport.internal.link.rdma;

import dev.rdmaspring.transport.internal.verbs.VerbsFixture;
import dev.rdmaspring.transport.internal.verbs.simulated.Quirk;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedFixture;

/** The shared suites on devices without shared receive queues. */
class OwnReceiveQueueLinkTest extends RdmaLinkBehaviour {

    @Override
    protected VerbsFixture createFixture() {
        SimulatedFixture simulation = new SimulatedFixture(1);
        simulation.clientDevice.quirks(Quirk.NO_SHARED_RECEIVE_QUEUES);
        simulation.serverDevice.quirks(Quirk.NO_SHARED_RECEIVE_QUEUES);
        return simulation;
    }
}
