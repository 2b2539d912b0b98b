package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.internal.engine.Engine;
import dev.rdmaspring.transport.internal.engine.Platform;
import dev.rdmaspring.transport.internal.link.rdma.RdmaFabric;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedHost;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedNetwork;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SimulatedRestartTest extends RestartBehaviour {
    private final SimulatedNetwork network = new SimulatedNetwork(1, System::nanoTime);
    private final SimulatedHost serverHost = network.addHost("server");
    private final SimulatedHost clientHost = network.addHost("client");

    SimulatedRestartTest() {
        clientHost.addDevice("sim0", "192.0.2.1");
        serverHost.addDevice("sim0", "192.0.2.2");
    }

    @Override
    RdmaTransport createTransport(TransportSettings settings, boolean listening) {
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
    void assertNothingLeft() {
        assertThat(network.liveObjects()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"UC, MESSAGE", "UD, MESSAGE", "RC, RAW"})
    void theOtherTypesRunAgain(QpType type, Framing framing) {
        AtomicInteger heard = new AtomicInteger();
        serverSettings.qpType(type).framing(framing);
        clientSettings.qpType(type).framing(framing);
        listen("", delivery -> heard.incrementAndGet());
        start();

        client.stop();
        server.stop();
        server.start();
        client.start();

        assertThat(client.send(RdmaCall.send(""), bytes("again"), reply -> null))
                .succeedsWithin(PATIENCE);
        until(() -> heard.get() == 1);
    }

    @Test
    void theNextRunIsInTheSameGroups() {
        InetSocketAddress listed = new InetSocketAddress("239.1.1.1", 7600);
        InetSocketAddress left = new InetSocketAddress("239.1.1.2", 7600);
        InetSocketAddress joined = new InetSocketAddress("239.1.1.3", 7600);
        serverSettings.qpType(QpType.UD).multicast(List.of(listed, left));
        startServer(7600);
        server.leave(left);
        server.join(joined).join();
        server.join(joined).join();

        server.stop();
        server.start();

        until(() -> server.status().state() == EndpointStatus.State.UP);
        assertThat(server.status().groups())
                .containsExactlyInAnyOrder(
                        new EndpointStatus.Group(listed, 1, true), new EndpointStatus.Group(joined, 2, true));
    }
}
