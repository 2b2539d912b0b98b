package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rdmaspring.transport.RdmaFailure.Cause;
import java.io.IOException;
import java.io.OutputStream;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class SocketTlsTest extends TlsBehaviour {
    @ParameterizedTest
    @EnumSource(RecordProxy.Fault.class)
    void aSpoiledRecordClosesTheLinkAndNothingIsLost(RecordProxy.Fault fault) throws IOException {
        listenAndCount();
        startServer(0);
        try (RecordProxy proxy = new RecordProxy(server.localAddress(), fault)) {
            startClient(proxy.address());

            sendUntil(() -> proxy.faultsLeft.get() < 0);

            assertThat(awaitFailure(server, Cause.TLS_ERROR).stage()).isEqualTo(RdmaFailure.Stage.TRANSFER);
        }
    }

    @Test
    void aSessionFindsItsLoopAgainThroughCutsAtAnyByte() throws IOException {
        threads = 2;
        listenAndCount();
        startServer(0);
        try (FaultyProxy proxy = new FaultyProxy(server.localAddress(), 1, 4)) {
            startClient(proxy.address());

            sendUntil(() -> proxy.cutsLeft() <= 0 || client.counters().reconnects() >= 2);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void opensslCompletesAHandshake(int loops, @TempDir Path directory) throws IOException {
        threads = loops;
        startServer(0);
        Tls.CLIENT.writeTo(directory);
        Process openssl = new ProcessBuilder(
                        "openssl",
                        "s_client",
                        "-connect",
                        "127.0.0.1:" + server.localAddress().getPort(),
                        "-cert",
                        "tls.crt",
                        "-key",
                        "tls.key",
                        "-CAfile",
                        "ca.crt",
                        "-verify_return_error",
                        "-verify_hostname",
                        "localhost",
                        "-brief",
                        "-ign_eof")
                .directory(directory.toFile())
                .redirectErrorStream(true)
                .start();
        try {
            try (OutputStream input = openssl.getOutputStream()) {
                input.write(bytes("short"));
            }

            assertThat(new String(openssl.getInputStream().readAllBytes(), StandardCharsets.UTF_8))
                    .contains("CONNECTION ESTABLISHED", "TLSv1.3", "Verification: OK");
            // The server's end of the handshake was complete too, since it has read those bytes.
            assertThat(awaitFailure(server, Cause.PROTOCOL_VIOLATION).description())
                    .contains("too short");
        } finally {
            openssl.destroy();
        }
    }

    @Test
    void connectionsThatStallInTheirHandshakeAreBoundedAndKeepNobodyOut() throws IOException {
        serverSettings.connectTimeout(Duration.ofSeconds(5));
        startServer(0);
        List<Socket> stalled = new ArrayList<>();
        try {
            for (int i = 0; i < 140; i++) {
                stalled.add(new Socket(serverAddress(), server.localAddress().getPort()));
                stalled.get(i).getOutputStream().write(new byte[] {22, 3, 3, 1, 0, 1, 0});
            }
            awaitFailure(server, Cause.REFUSED);
            startClient(server.localAddress());

            assertThat(request("echo", "hi").join()).isEqualTo("hi");
        } finally {
            for (Socket socket : stalled) {
                socket.close();
            }
        }
    }

    @Test
    void aRefusedAddressIsToldAsThatAndNotAsMissingTls() {
        serverSettings.allowedPeers(List.of(CidrBlock.parse("192.0.2.0/24")));
        startServer(0);
        startClient(server.localAddress());

        assertThat(awaitFailure(client, Cause.REFUSED).description()).contains("allowed-peers");
    }

    @Test
    void twoEndsOnOneHostDoNotMoveToSharedMemory() {
        try (RdmaTransport one =
                        RdmaTransport.create(TransportSettings.builder().build());
                RdmaTransport other =
                        RdmaTransport.create(TransportSettings.builder().build())) {
            RdmaEndpoint listener =
                    one.endpoint(serverSettings.listen(LoopbackRig.ANY_PORT).build());
            listener.start();
            RdmaEndpoint dialler = other.endpoint(
                    clientSettings.connect(List.of(listener.localAddress())).build());
            dialler.start();
            until(() -> !dialler.peers().isEmpty());

            assertThat(dialler.status().connections())
                    .extracting(EndpointStatus.Connection::provider)
                    .containsExactly(Provider.SOCKET);
        }
    }

    @Test
    void aLinkThatHasFallenBackToTcpHasTlsToo() {
        startServer(0);
        clientSettings.provider(Provider.SIMULATED).fallback(true).connect(List.of(server.localAddress()));
        try (RdmaTransport transport =
                RdmaTransport.create(TransportSettings.builder().build())) {
            client = transport.endpoint(clientSettings.build());
            client.start();

            assertThat(request("who", "").join()).isEqualTo("CN=client");
            assertThat(client.status().connections())
                    .extracting(EndpointStatus.Connection::provider)
                    .containsExactly(Provider.SOCKET);
        }
    }

    @Test
    void typesThatCannotHaveTlsAreRefused() {
        serverSettings.listen(LoopbackRig.ANY_PORT);
        for (QpType type : List.of(QpType.UC, QpType.UD)) {
            assertThatThrownBy(serverSettings.qpType(type)::build).hasMessageContaining("Use qp-type rc");
        }
        assertThatThrownBy(serverSettings.qpType(QpType.RC).framing(Framing.RAW)::build)
                .hasMessageContaining("cannot have TLS");
    }
}
