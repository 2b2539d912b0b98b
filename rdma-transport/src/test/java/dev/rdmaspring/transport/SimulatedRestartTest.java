package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SimulatedRestartTest extends RestartBehaviour {
    @Override
    Medium newMedium() {
        return new SimulatedMedium();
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
