package dev.rdmaspring.transport.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.DeviceStatus;
import dev.rdmaspring.transport.EndpointStatus.State;
import dev.rdmaspring.transport.RdmaDevice;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaTransport;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedDevice;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedHost;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedNetwork;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Faults of devices on the simulated provider, seen through the public API under numbered traffic. */
class SimulatedFaultsTest {
    private static final String SERVER = "192.0.2.2";

    private final SimulatedNetwork network = new SimulatedNetwork(1, System::nanoTime);
    private final SimulatedHost serverHost = network.addHost("server");
    private final SimulatedHost clientHost = network.addHost("client");
    private final SimulatedDevice serverDevice = serverHost.addDevice("sim0", SERVER);
    private final SimulatedDevice clientDevice = clientHost.addDevice("sim0", "192.0.2.1");
    private final Ends ends = new Ends();
    private final RdmaTransport servers = ends.on(serverHost);
    private final RdmaTransport clients = ends.on(clientHost);

    private RdmaEndpoint listen(String address) {
        return Ends.start(servers, ends.listening(address));
    }

    private RdmaEndpoint dial(String... addresses) {
        return Ends.start(
                clients,
                ends.dialling(addresses).peerTimeout(Duration.ofMillis(400)).connectTimeout(Duration.ofMillis(400)));
    }

    @AfterEach
    void nothingIsLeft() {
        ends.close();
        assertThat(network.liveObjects()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {SERVER, "0.0.0.0"})
    void listenerIsDownWhileItsPortIsAndKeepsItsAddress(String address) {
        RdmaEndpoint server = listen(address);
        NumberedStream stream = ends.stream(dial(SERVER));
        serverDevice.cut();
        Ends.awaitState(server, State.DOWN);
        Ends.awaitFailure(server, Cause.PORT_DOWN);
        assertThat(server.localAddress()).isNotNull();
        assertThat(Ends.device(servers, "sim0").status().usable()).isFalse();

        serverDevice.restore();
        stream.finish();
        assertThat(server.status().state()).isEqualTo(State.UP);
        assertThat(Ends.device(servers, "sim0").status().usable()).isTrue();
    }

    @Test
    void listenerStartsOnADeadPortAndComesUpWithIt() {
        serverDevice.cut();
        RdmaEndpoint server = listen(SERVER);
        assertThat(server.status().state()).isEqualTo(State.DOWN);
        assertThat(server.status().lastFailure().toString()).contains("PORT_DOWN", "sim0", SERVER, "cable");
        serverDevice.restore();
        Ends.awaitState(server, State.UP);
    }

    @Test
    void listenerFollowsItsAddressToAnotherDevice() {
        SimulatedDevice spare = serverHost.addDevice("sim1", "198.51.100.2");
        RdmaEndpoint server = listen(SERVER);
        NumberedStream stream = ends.stream(dial(SERVER));
        serverDevice.readdress("192.0.2.9");
        Ends.awaitFailure(server, Cause.BAD_ADDRESS);
        Ends.awaitState(server, State.DOWN);

        spare.readdress("198.51.100.2", SERVER);
        stream.finish();
        assertThat(Ends.deviceOf(server)).isEqualTo("sim1");
    }

    @Test
    void clientResumesFromItsNewAddress() {
        RdmaEndpoint server = listen(SERVER);
        NumberedStream stream = ends.stream(dial(SERVER));
        clientDevice.readdress("192.0.2.7");
        stream.finish();
        assertThat(server.status().connections())
                .singleElement()
                .extracting(
                        connection -> connection.remoteAddress().getAddress().getHostAddress())
                .isEqualTo("192.0.2.7");
    }

    @Test
    void overrunCompletionQueuesAreReplaced() {
        listen(SERVER);
        RdmaEndpoint client = dial(SERVER);
        NumberedStream stream = ends.stream(client);
        for (SimulatedDevice device : List.of(serverDevice, clientDevice)) {
            device.failCompletionQueues();
            stream.awaitProgress();
        }
        stream.finish();
        assertThat(client.counters().reconnects()).isGreaterThanOrEqualTo(2);
        for (RdmaTransport transport : List.of(servers, clients)) {
            DeviceStatus status = Ends.device(transport, "sim0").status();
            assertThat(status.usable()).isTrue();
            assertThat(status.lastFailure().cause()).isEqualTo(Cause.COMPLETION_QUEUE_ERROR);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {SERVER, "0.0.0.0"})
    void listenerIsDownUntilItsRemovedDeviceIsBack(String address) {
        RdmaEndpoint server = listen(address);
        RdmaDevice device = Ends.device(servers, "sim0");
        NumberedStream stream = ends.stream(dial(SERVER));
        serverDevice.remove();
        Ends.awaitState(server, State.DOWN);
        assertThat(device.status().usable()).isFalse();
        assertThat(device.status().lastFailure().cause()).isEqualTo(Cause.DEVICE_REMOVED);

        serverHost.addDevice("sim0", SERVER);
        stream.finish();
        assertThat(server.status().state()).isEqualTo(State.UP);
        assertThat(device.status().usable()).isTrue();
    }

    @Test
    void devicesThatArriveAfterStartUpAreUsed() {
        listen("0.0.0.0");
        RdmaEndpoint client = Ends.start(
                clients, ends.dialling("198.51.100.2").localAddress(new InetSocketAddress("198.51.100.1", 0)));
        Ends.awaitFailure(client, Cause.BAD_ADDRESS);
        assertThat(client.status().state()).isEqualTo(State.DOWN);

        serverHost.addDevice("sim1", "198.51.100.2");
        clientHost.addDevice("sim1", "198.51.100.1");
        ends.stream(client).finish();
        assertThat(Ends.deviceOf(client)).isEqualTo("sim1");
        assertThat(Ends.device(clients, "sim1").status().pinnedBytes()).isPositive();
    }

    @Test
    void connectionBeyondTheLockedMemoryLimitFailsAlone() {
        // Room for the shared receive buffers and one small send ring.
        serverHost.lockedMemoryLimit(560 << 10);
        RdmaEndpoint server = listen(SERVER);
        RdmaEndpoint first = Ends.start(clients, ends.dialling(SERVER));
        NumberedStream stream = ends.stream(first);
        RdmaEndpoint second = dial(SERVER);
        assertThat(Ends.awaitFailure(second, Cause.OUT_OF_RESOURCES).description())
                .contains("36 KiB", "560 KiB");
        assertThat(Ends.awaitFailure(server, Cause.LOCKED_MEMORY).toString())
                .contains("36 KiB", "560 KiB", "ulimit -l");
        stream.finish();
        assertThat(first.counters().reconnects()).isZero();

        first.close();
        ends.stream(second).finish();
    }
}
