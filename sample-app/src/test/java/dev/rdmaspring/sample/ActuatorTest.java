package dev.rdmaspring.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.messaging.RdmaTemplate;
import dev.rdmaspring.test.FabricHost;
import dev.rdmaspring.test.SimulatedFabric;
import dev.rdmaspring.test.StubPeer;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class ActuatorTest {
    private static final String READINESS = "/actuator/health/readiness";
    private static final String PAUSE = "{\"listener\": \"pricing.quote\", \"action\": \"pause\"}";

    @Test
    void readinessIsDownWithinPeerTimeoutOfEachFaultAndUpAfterIt() throws Exception {
        // So long that only the fabric's skipped time can reach it.
        Duration timeout = Duration.ofSeconds(60);
        try (var app = SimulatedSample.start(
                SimulatedSample.Plain.class,
                "--spring.profiles.active=front",
                "--rdma.endpoints.quotes.peer-timeout=60s",
                "--management.endpoint.health.group.quotes.include=rdma/endpoints/quotes")) {
            SimulatedFabric fabric = app.bean(SimulatedFabric.class);
            assertThat(app.get(READINESS).statusCode()).isEqualTo(503);
            StubPeer pricing = fabric.stubPeer("quotes");
            awaitReady(app);
            for (FabricHost host : List.of(pricing, fabric.application())) {
                for (Runnable fault : List.<Runnable>of(host::dropAllPackets, host::cutLink)) {
                    fault.run();
                    fabric.advance(timeout);
                    assertThat(app.get(READINESS).statusCode()).isEqualTo(503);
                    assertThat(app.get("/actuator/health/quotes").statusCode()).isEqualTo(503);
                    assertThat(app.get("/actuator/health/liveness").statusCode())
                            .isEqualTo(200);
                    host.restoreLink();
                    awaitReady(app);
                }
            }
            JsonNode failures = app.json("/actuator/rdma/quotes").at("/recentFailures");
            assertThat(failures.size()).isBetween(2, 16);
            assertThat(failures)
                    .allSatisfy(failure ->
                            assertThat(failure.at("/remedy").asString()).isNotBlank());
            assertThat(failures)
                    .anySatisfy(
                            failure -> assertThat(failure.at("/count").asInt()).isGreaterThan(1));
        }
    }

    @Test
    void aServerIsNotReadyWhileItsOwnPortIsDown() throws Exception {
        try (var app = SimulatedSample.start(
                SimulatedSample.Plain.class, "--spring.profiles.active=pricing", "--server.port=0")) {
            SimulatedFabric fabric = app.bean(SimulatedFabric.class);
            awaitReady(app);
            fabric.application().cutLink();
            fabric.advance(Duration.ofSeconds(5));
            assertThat(app.get(READINESS).statusCode()).isEqualTo(503);
            fabric.application().restoreLink();
            awaitReady(app);
        }
    }

    private static void awaitReady(SimulatedSample app) {
        await().until(() -> {
            app.bean(SimulatedFabric.class).advance(Duration.ofSeconds(1));
            return app.get(READINESS).statusCode() == 200;
        });
    }

    @Test
    void theEndpointShowsEverythingButSecretsAndIsReadOnly() throws Exception {
        try (var app = SimulatedSample.start(
                SimulatedSample.Plain.class,
                "--rdma.endpoints.pricing.secret=a-secret-of-some-length",
                "--rdma.endpoints.quotes.secret=a-secret-of-some-length",
                "--rdma.endpoints.group.qp-type=ud",
                "--rdma.endpoints.group.multicast=239.74.71.1:7471",
                "--rdma.endpoints.pricing.regions.book.size=4KB")) {
            assertThat(app.get("/quotes/ACME").statusCode()).isEqualTo(200);
            await().untilAsserted(() -> {
                JsonNode report = app.json("/actuator/rdma");
                assertThat(report.at("/devices").findValue("gids").at("/0/type").asString())
                        .isEqualTo("RoCE v2");
                assertThat(report.at("/endpoints/quotes/connections/0/queuePair/state")
                                .asString(""))
                        .isEqualTo("RTS");
                assertThat(report.at("/endpoints/pricing/regions/0/size").asInt())
                        .isEqualTo(4096);
                assertThat(report.at("/endpoints/group/groups/0/address").asString(""))
                        .isEqualTo("239.74.71.1:7471");
                assertThat(report.at("/listeners").findValuesAsString("topic")).containsExactly("ticks.*");
                assertThat(report.at("/listeners").findValuesAsString("id")).contains("pricing.quote");
                assertThat(report.toString()).contains("\"authenticated\":true").doesNotContain("a-secret");
            });
            assertThat(app.get("/actuator/rdma/absent").statusCode()).isEqualTo(404);
            assertThat(app.post("/actuator/rdma", PAUSE)).isEqualTo(405);
        }
    }

    @Test
    void withWriteAccessAListenerIsPausedAndResumed() throws Exception {
        try (var app =
                SimulatedSample.start(SimulatedSample.Plain.class, "--management.endpoint.rdma.access=unrestricted")) {
            assertThat(app.post("/actuator/rdma", PAUSE.replace("pause", "stop")))
                    .isEqualTo(400);
            assertThat(app.post("/actuator/rdma", PAUSE.replace("quote", "absent")))
                    .isEqualTo(400);
            assertThat(app.post("/actuator/rdma", "{}")).isEqualTo(400);
            assertThat(app.post("/actuator/rdma", PAUSE)).isEqualTo(200);
            var quote = app.bean(RdmaTemplate.class).request("quotes", "quote", new QuoteRequest("ACME"), Quote.class);
            await().until(() -> app.json("/actuator/rdma/pricing")
                            .at("/counters/messagesReceived")
                            .asInt()
                    == 1);
            assertThat(app.json("/actuator/rdma").at("/listeners").findValuesAsString("state"))
                    .contains("PAUSED");
            assertThat(quote).isNotDone();
            assertThat(app.post("/actuator/rdma", PAUSE.replace("pause", "resume")))
                    .isEqualTo(200);
            assertThat(quote.join().symbol()).isEqualTo("ACME");
        }
    }
}
