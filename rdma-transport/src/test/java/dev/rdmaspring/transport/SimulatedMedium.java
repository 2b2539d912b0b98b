package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.internal.engine.Engine;
import dev.rdmaspring.transport.internal.engine.Platform;
import dev.rdmaspring.transport.internal.link.rdma.RdmaFabric;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedDevice;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedHost;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedNetwork;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/** Two simulated hosts, on the real clock. */
final class SimulatedMedium extends Medium {
    private final SimulatedNetwork network = new SimulatedNetwork(1, System::nanoTime);
    private final SimulatedHost serverHost = network.addHost("server");
    private final SimulatedHost clientHost = network.addHost("client");
    private final SimulatedDevice clientDevice = clientHost.addDevice("sim0", "192.0.2.1");

    SimulatedMedium() {
        serverHost.addDevice("sim0", "192.0.2.2");
    }

    @Override
    RdmaTransport create(TransportSettings settings, boolean listening) {
        SimulatedHost host = listening ? serverHost : clientHost;
        return new Engine(settings, Platform.of(settings).withFabrics(provider -> new RdmaFabric(host.open())));
    }

    @Override
    Provider provider() {
        return Provider.SIMULATED;
    }

    @Override
    InetAddress serverAddress() {
        return new InetSocketAddress("192.0.2.2", 0).getAddress();
    }

    @Override
    InetAddress clientAddress() {
        return new InetSocketAddress("192.0.2.1", 0).getAddress();
    }

    @Override
    boolean cutLinks() {
        clientDevice.cut();
        clientDevice.restore();
        return true;
    }

    @Override
    void assertNothingLeft() {
        assertThat(network.rnrEvents()).isZero();
        assertThat(network.liveObjects()).isEmpty();
    }
}
