package dev.rdmaspring.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.transport.RdmaEndpoint;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.OS;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;

class SampleApplicationTest {

    private static ConfigurableApplicationContext start(String... arguments) {
        Stream<String> common = Stream.of("--server.port=0", "--server.address=127.0.0.1");
        return SpringApplication.run(
                SampleApplication.class,
                Stream.concat(common, Stream.of(arguments)).toArray(String[]::new));
    }

    private static Http get(ApplicationContext context, String path) throws Exception {
        return Http.get(context.getEnvironment().getProperty("local.server.port"), path);
    }

    @Test
    void oneProcessAnswersQuotesAndShowsHealthAndMeters() throws Exception {
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        try (var app = start("--pricing.port=" + port, "--rdma.provider=socket")) {
            assertThat(get(app, "/quotes/NOPE").status()).isEqualTo(404);
            assertThat(get(app, "/quotes/ACME").body().at("/price").asDouble()).isBetween(10.0, 15.0);
            await().until(() -> get(app, "/ticks").text("/GLOBEX/symbol").equals("GLOBEX"));
            await().untilAsserted(() -> {
                Http health = get(app, "/actuator/health/rdma");
                assertThat(health.text("/status")).isEqualTo("UP");
                assertThat(health.text("/components/devices/status")).isEqualTo("UP");
                assertThat(health.text("/components/endpoints/components/quotes/details/provider"))
                        .isEqualTo("socket");
                assertThat(health.text("/components/endpoints/components/quotes/details/connections/0/whyNotShared"))
                        .contains("name a provider");
            });
            Http sent = get(app, "/actuator/metrics/rdma.messages?tag=endpoint:quotes&tag=direction:sent");
            assertThat(sent.body().at("/measurements/0/value").asDouble()).isEqualTo(2);
        }
    }

    @Test
    void profilesSplitTheHalves() throws Exception {
        try (var pricing = start("--spring.profiles.active=pricing", "--rdma.endpoints.pricing.listen=127.0.0.1:0");
                var front = start(
                        "--spring.profiles.active=front",
                        "--pricing.port=" + pricing.getEnvironment().getProperty("local.rdma.pricing.port"))) {
            assertThat(get(front, "/quotes/ACME").text("/symbol")).isEqualTo("ACME");
            assertThat(get(pricing, "/quotes/ACME").status()).isEqualTo(404);
            String carrier = OS.LINUX.isCurrentOs() ? "shm" : "socket";
            assertThat(get(front, "/actuator/health/rdma/endpoints/quotes").text("/details/connections/0/provider"))
                    .isEqualTo(carrier);
            assertThat(get(pricing, "/actuator/metrics/rdma.connections?tag=endpoint:pricing&tag=provider:" + carrier)
                            .body()
                            .at("/measurements/0/value")
                            .asDouble())
                    .isEqualTo(1);
            assertThat(front.getBeansOfType(RdmaEndpoint.class).values())
                    .extracting(RdmaEndpoint::name)
                    .containsExactlyInAnyOrder("quotes");
        }
    }
}
