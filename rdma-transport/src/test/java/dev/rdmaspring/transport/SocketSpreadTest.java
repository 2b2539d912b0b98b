package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class SocketSpreadTest extends SpreadBehaviour {
    private final List<FaultyProxy> proxies = new ArrayList<>();
    private int cutsEach;

    @Override
    void expectCuts() {
        cutsEach = 3;
    }

    @Override
    InetSocketAddress pathTo(InetSocketAddress address) {
        if (cutsEach == 0) {
            return address;
        }
        try {
            FaultyProxy proxy = new FaultyProxy(address, proxies.size(), cutsEach);
            proxies.add(proxy);
            return proxy.address();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Test
    void aStrangerIsDroppedWhetherItIsSilentOrSpeaksAnotherProtocol() throws IOException {
        serverSettings.connectTimeout(Duration.ofMillis(300));
        startServer(0);
        try (Socket silent = new Socket(serverAddress(), server.localAddress().getPort());
                Socket other = new Socket(serverAddress(), server.localAddress().getPort())) {
            other.getOutputStream().write(bytes("GET / HTTP/1"));

            assertThat(silent.getInputStream().read()).isEqualTo(-1);
            until(() -> server.status().lastFailure() != null);
            assertThat(server.status().lastFailure().description()).contains("another protocol");
        }
    }

    @AfterEach
    void closeProxies() throws IOException {
        for (FaultyProxy proxy : proxies) {
            proxy.close();
        }
    }
}
