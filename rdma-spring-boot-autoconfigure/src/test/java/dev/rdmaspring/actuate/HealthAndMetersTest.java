package dev.rdmaspring.actuate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.AppenderBase;
import dev.rdmaspring.Apps;
import dev.rdmaspring.actuate.internal.RdmaActuatorEndpoint;
import dev.rdmaspring.actuate.internal.RdmaHealthContributor;
import dev.rdmaspring.actuate.internal.RdmaMetrics;
import dev.rdmaspring.messaging.RdmaEndpoints;
import dev.rdmaspring.messaging.RdmaListener;
import dev.rdmaspring.messaging.RdmaListenerException;
import dev.rdmaspring.messaging.RdmaListenerRegistry;
import dev.rdmaspring.messaging.RdmaTemplate;
import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.RdmaTransport;
import dev.rdmaspring.transport.TransportSettings;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.slf4j.LoggerFactory;
import org.springframework.boot.health.contributor.CompositeHealthContributor;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthContributor;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.health.contributor.Status;
import org.springframework.context.ApplicationContext;
import org.springframework.messaging.support.GenericMessage;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

class HealthAndMetersTest {
    static class Echo {
        @RdmaListener(endpoint = "shop", route = "echo")
        String echo(String text) {
            return text + "!";
        }

        @RdmaListener(endpoint = "shop", route = "fail")
        void fail() {
            throw new RdmaListenerException("NO", "refused");
        }
    }

    private static Health health(ApplicationContext context, String... path) {
        HealthContributor part = context.getBean(RdmaHealthContributor.class);
        for (String name : path) {
            part = ((CompositeHealthContributor) part).getContributor(name);
        }
        return ((HealthIndicator) part).health();
    }

    private static JsonNode details(ApplicationContext context, String... path) {
        return JsonMapper.shared().valueToTree(health(context, path).getDetails());
    }

    @Test
    void healthShowsEachDeviceQueuePairAndCompletionQueue() {
        try (var server = Apps.server(Echo.class, "rdma.provider=simulated");
                var client = Apps.client(server, Apps.NoBeans.class, "rdma.provider=simulated")) {
            client.getBean(RdmaTemplate.class).send("shop", "echo", "").join();
            await().untilAsserted(() -> {
                JsonNode shop = details(client, "endpoints", "shop");
                assertThat(shop.at("/provider").asString()).isEqualTo("simulated");
                assertThat(shop.at("/connections/0/peer").asString("")).isEqualTo("server");
                assertThat(shop.at("/connections/0/queuePair/state").asString(""))
                        .isEqualTo("RTS");
                JsonNode device = details(
                        client,
                        "devices",
                        shop.at("/connections/0/queuePair/device").asString());
                assertThat(device.at("/ports/0/state").asString("")).isEqualTo("ACTIVE");
                assertThat(device.at("/completionQueues/0/completions").asLong(0))
                        .isPositive();
            });
        }
    }

    @ParameterizedTest
    @CsvSource({"true, DOWN", "false, UNKNOWN"})
    void aLostPeerShowsItsRemedyAndCountsOnlyWhenRequired(boolean required, String status) {
        try (var server = Apps.server(Echo.class);
                var client = Apps.client(server, Apps.NoBeans.class, "rdma.endpoints.shop.required=" + required)) {
            await().until(() -> health(client, "endpoints", "shop").getStatus().equals(Status.UP));
            assertThat(details(client, "devices").at("/providerReason").asString())
                    .isNotBlank();
            server.close();
            await().untilAsserted(() -> {
                assertThat(health(client, "endpoints", "shop").getStatus().getCode())
                        .isEqualTo(status);
                assertThat(details(client, "endpoints", "shop")
                                .at("/lastFailure/remedy")
                                .asString(""))
                        .isNotBlank();
            });
        }
    }

    @Test
    void theExceptionTheLogAndHealthUseTheSameWords() {
        Queue<String> lines = new ConcurrentLinkedQueue<>();
        AppenderBase<ILoggingEvent> appender = new AppenderBase<>() {
            @Override
            protected void append(ILoggingEvent event) {
                lines.add(event.getFormattedMessage());
            }
        };
        Logger log = (Logger) LoggerFactory.getLogger(RdmaEndpoint.class);
        try (var server = Apps.server(Echo.class, "rdma.provider=simulated");
                var client = Apps.client(server, Apps.NoBeans.class, "rdma.provider=simulated")) {
            await().until(() -> health(client, "endpoints", "shop").getStatus().equals(Status.UP));
            appender.start();
            log.setLevel(Level.WARN);
            log.addAppender(appender);
            server.close();
            JsonNode shown = await().until(
                            () -> details(client, "endpoints", "shop").at("/lastFailure"),
                            failure -> failure.at("/cause").asString("").equals("NO_LISTENER"));

            RdmaSendException thrown = Apps.failureOf(client.getBean(RdmaTemplate.class)
                    .to("shop", "echo")
                    .timeout(Duration.ofMillis(10))
                    .send(""));

            String words = thrown.failure().toString();
            assertThat(words)
                    .contains(
                            shown.at("/description").asString(),
                            shown.at("/remedy").asString());
            assertThat(thrown).hasMessageContaining(words);
            assertThat(lines).anyMatch(line -> line.startsWith("RDMA endpoint 'shop': " + words));
        } finally {
            log.detachAppender(appender);
            log.setLevel(null);
        }
    }

    static class BlocksTheLoop {
        final CountDownLatch release = new CountDownLatch(1);

        @RdmaListener(endpoint = "shop", route = "block", dispatch = Dispatch.INLINE)
        void block() throws InterruptedException {
            release.await();
        }
    }

    @Test
    void aStuckLoopShowsAsDownUntilItTurnsAgain() {
        try (var server = Apps.server(
                        BlocksTheLoop.class,
                        "rdma.endpoints.shop.peer-timeout=300ms",
                        "rdma.endpoints.shop.required=false");
                var client = Apps.client(server, Apps.NoBeans.class)) {
            var sent = client.getBean(RdmaTemplate.class).send("shop", "block", "");
            await().until(() -> health(server, "endpoints", "shop").getStatus().equals(Status.DOWN));
            assertThat(details(server, "endpoints", "shop").at("/state").asString())
                    .isEqualTo("STUCK");
            server.getBean(BlocksTheLoop.class).release.countDown();
            sent.join();
            await().until(() -> health(server, "endpoints", "shop").getStatus().equals(Status.UP));
        }
    }

    @Test
    void metersCountTrafficAndFailures() {
        try (var server = Apps.server(Echo.class);
                var client = Apps.client(server, Apps.NoBeans.class)) {
            MeterRegistry meters = new SimpleMeterRegistry();
            client.getBean(RdmaMetrics.class).bindTo(meters);
            RdmaTemplate rdma = client.getBean(RdmaTemplate.class);
            rdma.request("shop", "echo", "12345", String.class).join();
            Apps.failureOf(rdma.send("shop", "fail", "123"));
            Apps.failureOf(rdma.send("shop", "echo", new GenericMessage<>("", Map.of("notText", new Object()))));

            await().untilAsserted(() -> {
                assertThat(count(meters, "rdma.messages", "direction", "sent")).isEqualTo(2);
                assertThat(count(meters, "rdma.messages", "direction", "received"))
                        .isEqualTo(1);
                assertThat(count(meters, "rdma.bytes", "direction", "sent")).isEqualTo(8);
                assertThat(count(meters, "rdma.bytes", "direction", "received")).isEqualTo(6);
                assertThat(count(meters, "rdma.send.failures", "outcome", "failed_remotely"))
                        .isEqualTo(1);
                assertThat(count(meters, "rdma.send.failures", "outcome", "not_sent"))
                        .isEqualTo(1);
                assertThat(count(meters, "rdma.reconnects")).isZero();
                assertThat(meters.get("rdma.connections")
                                .tag("provider", "socket")
                                .gauge()
                                .value())
                        .isEqualTo(1);
                assertThat(meters.get("rdma.connections")
                                .tag("provider", "verbs")
                                .gauge()
                                .value())
                        .isZero();
            });
        }
    }

    private static double count(MeterRegistry meters, String name, String... tags) {
        return meters.get(name)
                .tag("endpoint", "shop")
                .tags(tags)
                .functionCounter()
                .count();
    }

    @Test
    void aFallbackToTcpShowsWithItsReason() {
        try (var server = Apps.server(Echo.class);
                var client = Apps.client(
                        server, Apps.NoBeans.class, "rdma.provider=simulated", "rdma.endpoints.shop.fallback=true")) {
            client.getBean(RdmaTemplate.class).send("shop", "echo", "").join();

            JsonNode shop = details(client, "endpoints", "shop");
            assertThat(health(client, "endpoints", "shop").getStatus()).isEqualTo(Status.UP);
            assertThat(shop.at("/fallback").asString()).isEqualTo("in use");
            assertThat(shop.at("/providerReason").asString()).contains("fallen back to TCP");
            assertThat(shop.at("/connections/0/provider").asString()).isEqualTo("socket");
        }
    }

    @Test
    void healthStaysSmallWithAThousandPeers() {
        try (var server = Apps.server(
                        Echo.class,
                        "rdma.provider=simulated",
                        "rdma.endpoints.shop.buffer-size=1KB",
                        "rdma.endpoints.shop.buffer-count=8");
                var crowd = RdmaTransport.create(
                        TransportSettings.builder().provider(Provider.SIMULATED).build())) {
            var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(Apps.port(server)));
            for (int i = 0; i < 1000; i++) {
                crowd.endpoint(EndpointSettings.builder("peer" + i)
                                .connect(List.of(address))
                                .bufferSize(1024)
                                .bufferCount(8)
                                .build())
                        .start();
            }
            await().atMost(Duration.ofSeconds(60))
                    .until(() -> details(server, "endpoints", "shop")
                                    .at("/connectedPeers")
                                    .asInt()
                            == 1000);

            String device = server.getBean(RdmaTransport.class).devices().get(0).id();
            assertThat(details(server, "endpoints", "shop").toString() + details(server, "devices", device))
                    .hasSizeLessThan(8192);
            JsonNode all = JsonMapper.shared()
                    .valueToTree(new RdmaActuatorEndpoint(
                                    server.getBean(RdmaTransport.class),
                                    server.getBean(RdmaEndpoints.class),
                                    server.getBean(RdmaListenerRegistry.class))
                            .endpoint("shop"));
            assertThat(all.at("/connections").size()).isEqualTo(1000);
        }
    }
}
