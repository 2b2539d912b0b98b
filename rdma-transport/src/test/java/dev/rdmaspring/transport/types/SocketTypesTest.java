package dev.rdmaspring.transport.types;

import static dev.rdmaspring.transport.types.Ground.at;
import static dev.rdmaspring.transport.types.Ground.failureOf;
import static dev.rdmaspring.transport.types.Ground.send;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.PortSpace;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.RegionSettings;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class SocketTypesTest extends TypesBehaviour {
    SocketTypesTest() {
        super(new Ground.Sockets());
    }

    @Test
    void rawDatagramsArePlainUdp() throws Exception {
        RdmaEndpoint server = ground.start(ground.listening(QpType.UD).framing(Framing.RAW), Ground::echo);
        byte[] large = "x".repeat(9000).getBytes(UTF_8);
        DatagramPacket answer = new DatagramPacket(new byte[10_000], 10_000);

        try (DatagramSocket socket = new DatagramSocket(0, InetAddress.getLoopbackAddress())) {
            socket.setSoTimeout(30_000);
            socket.send(new DatagramPacket(large, large.length, server.localAddress()));
            socket.receive(answer);
        }

        assertThat(Arrays.copyOf(answer.getData(), answer.getLength())).isEqualTo(large);
    }

    @Test
    void rawConnectionsNeedVerbs() {
        assertThatThrownBy(() -> ground.start(ground.listening(QpType.RC).framing(Framing.RAW), null))
                .hasMessageContaining("needs verbs");
    }

    @Test
    void impossibleCombinationsNameTheirKey() {
        Map<String, EndpointSettings.Builder> cases = Map.of(
                "port-space", ground.listening(QpType.UC).portSpace(PortSpace.TCP),
                "secret", ground.listening(QpType.RC).framing(Framing.RAW).secrets(List.of("the secret of this test")),
                "fallback", ground.listening(QpType.UD).fallback(true),
                "multicast", ground.listening(QpType.UD).multicast(List.of(at("192.0.2.1", 1))),
                "regions", ground.listening(QpType.UC).regions(List.of(new RegionSettings("r", 1))),
                "private-data", ground.listening(QpType.RC).framing(Framing.RAW).privateData(new byte[57]));

        cases.forEach((key, settings) -> assertThatThrownBy(settings::build)
                .isInstanceOfSatisfying(
                        RdmaException.class,
                        e -> assertThat(e.failure().setting()).isEqualTo(key)));
        assertThatThrownBy(cases.get("port-space")::build)
                .hasMessageContaining("rc with tcp or ib; uc with ib; ud with udp, ib or ipoib");
    }

    @Test
    void datagramThatCannotLeaveIsNotSent() {
        failureOf(
                send(ground.start(ground.dialling(QpType.UD), null), TELL.to(at("::1", 9)), ""),
                Outcome.NOT_SENT,
                Reason.NO_PEER);
    }
}
