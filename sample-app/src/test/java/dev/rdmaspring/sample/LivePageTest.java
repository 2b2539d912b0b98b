package dev.rdmaspring.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.messaging.RdmaTemplate;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaTransport;
import dev.rdmaspring.transport.TransportSettings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;

@Tag("browser")
class LivePageTest {
    private static final String HOSTILE = "<img src=x onerror=\"document.title='owned'\">";
    private static final String AS_TEXT = "&lt;img src=x onerror=\"document.title='owned'\"&gt;";

    @TempDir
    Path folder;

    private int port;

    @BeforeEach
    void pickPort() throws IOException {
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
    }

    private ConfigurableApplicationContext start(String... arguments) {
        // The browser's virtual time stands still while a request is open, so each stream of events is short.
        Stream<String> common = Stream.of(
                "--ticks.events-millis=100", "--server.port=0", "--server.address=127.0.0.1", "--pricing.port=" + port);
        return SpringApplication.run(
                SampleApplication.class,
                Stream.concat(common, Stream.of(arguments)).toArray(String[]::new));
    }

    private static String httpPort(ConfigurableApplicationContext app) {
        return app.getEnvironment().getProperty("local.server.port");
    }

    @Test
    void showsQuotesTicksLatencyDevicesAndQueuePairs() throws Exception {
        try (var app = start("--rdma.provider=simulated")) {
            String http = httpPort(app);
            await().until(() -> Http.get(http, "/ticks").body().has("GLOBEX"));
            assertThat(Chromium.render(http, folder))
                    .containsPattern("id=\"status\"[^>]*>UP<")
                    .containsPattern("id=\"quote\"[^>]*>ACME \\d+\\.\\d\\d<")
                    .containsPattern(">GLOBEX</td><td[^>]*>\\d+\\.\\d\\d<")
                    .containsPattern("Of the last ([2-9]|\\d\\d): median \\d")
                    .containsPattern(">quotes</td>.*?\\d+ RTS on sim0/1")
                    .containsPattern(">sim0</td><td[^>]*>UP</td><td>1 ACTIVE");
        }
    }

    @Test
    void namesSharedMemory() throws Exception {
        try (var app = start()) {
            String http = httpPort(app);
            assertThat(Http.get(http, "/quotes/ACME").status()).isEqualTo(200);
            assertThat(Chromium.render(http, folder))
                    .contains("shm (shared memory, not RDMA)")
                    .containsPattern(">quotes</td>.*?>shm<");
        }
    }

    @Test
    void textFromAPeerStaysText() throws Exception {
        try (var app = start("--rdma.provider=socket");
                RdmaTransport peer = RdmaTransport.create(TransportSettings.builder()
                        .provider(Provider.SOCKET)
                        .instanceId("peer" + HOSTILE)
                        .build())) {
            String http = httpPort(app);
            peer.endpoint(EndpointSettings.builder("named")
                            .connect(List.of(new InetSocketAddress(InetAddress.getLoopbackAddress(), port)))
                            .build())
                    .start();
            await().until(() -> {
                app.getBean(RdmaTemplate.class)
                        .topic("pricing", "ticks.other")
                        .publish(Map.of("symbol", HOSTILE))
                        .join();
                return Http.get(http, "/ticks").body().has(HOSTILE)
                        && Http.get(http, "/actuator/health/rdma/endpoints/pricing")
                                .text("/details/peers")
                                .equals("2");
            });
            assertThat(Chromium.render(http, folder))
                    .contains(">" + AS_TEXT + "</td>", "peer" + AS_TEXT, "<title>RDMA sample</title>", "not RDMA")
                    .doesNotContain("<img");
        }
    }

    @Test
    void saysWhyWhenThePricingServiceIsAway() throws Exception {
        try (var app = start(
                "--rdma.provider=simulated",
                "--spring.profiles.active=front",
                "--rdma.endpoints.quotes.request-timeout=20ms")) {
            String http = httpPort(app);
            String remedy = await().until(
                            () -> Http.get(http, "/actuator/health/rdma/endpoints/quotes")
                                    .text("/details/lastFailure/remedy"),
                            text -> !text.isEmpty());
            assertThat(Chromium.render(http, folder))
                    .containsPattern("id=\"status\"[^>]*>DOWN<")
                    .contains("Last failure, at CONNECT", remedy, "NOT_SENT", "No quote yet");
        }
    }
}
