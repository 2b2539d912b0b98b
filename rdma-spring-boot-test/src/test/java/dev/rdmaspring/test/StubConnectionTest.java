package dev.rdmaspring.test;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.messaging.RdmaEndpoints;
import dev.rdmaspring.messaging.RdmaTemplate;
import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaPeer;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

class StubConnectionTest {
    @SimulatedRdma
    @EnableAutoConfiguration
    static class Simulated {}

    private static ConfigurableApplicationContext application(String... settings) {
        return new SpringApplicationBuilder(Simulated.class)
                .profiles("bare")
                .properties(Stream.of(settings)
                        .map(each -> "rdma.endpoints.shop." + each)
                        .toArray(String[]::new))
                .properties("rdma.endpoints.shop.device=fast")
                .registerShutdownHook(false)
                .run();
    }

    @ParameterizedTest
    @CsvSource({
        "connect=shop.example:7471, qp-type=rc",
        "listen=0.0.0.0:7471, qp-type=rc",
        "connect=shop.example:7471, qp-type=uc",
        "connect=shop.example:7471, framing=raw",
        "listen=0.0.0.0:7471, framing=raw"
    })
    void aStubIsConnectedWhenItHasStartedOrRestarted(String address, String type) {
        try (var context = application(address, type)) {
            SimulatedFabric fabric = context.getBean(SimulatedFabric.class);
            RdmaEndpoint endpoint = context.getBean(RdmaEndpoints.class).get("shop");
            // By now the dials are far apart.
            fabric.advance(Duration.ofSeconds(2));

            StubPeer stub = fabric.stubPeer("shop");
            assertThat(endpoint.peers()).singleElement().matches(RdmaPeer::isConnected);
            RdmaPeer firstRun = endpoint.peers().get(0);

            stub.restart();
            assertThat(endpoint.peers())
                    .filteredOn(RdmaPeer::isConnected)
                    .singleElement()
                    .isNotSameAs(firstRun);
            assertThat(stub.endpoint().peers()).singleElement().matches(RdmaPeer::isConnected);
        }
    }

    @Test
    void aPushToAllReachesEveryNewStub() {
        try (var context = application("listen=0.0.0.0:7471")) {
            SimulatedFabric fabric = context.getBean(SimulatedFabric.class);
            StubPeer first = fabric.stubPeer("shop");
            StubPeer second = fabric.stubPeer("shop");

            assertThat(context.getBean(RdmaTemplate.class).to("shop", "news").sendToAll("sale"))
                    .containsOnlyKeys(first.instanceId(), second.instanceId());
        }
    }

    @Test
    void aDatagramEndpointIsUpOnceItsStubHasStarted() {
        try (var context = application("connect=shop.example:7471", "qp-type=ud")) {
            context.getBean(SimulatedFabric.class).stubPeer("shop");

            assertThat(context.getBean(RdmaEndpoint.class).status().state()).isEqualTo(EndpointStatus.State.UP);
        }
    }

    @Test
    void aStubDoesNotWaitBehindAFaultOrForAStoppedApplication() {
        try (var context = application("connect=shop.example:7471")) {
            SimulatedFabric fabric = context.getBean(SimulatedFabric.class);
            StubPeer stub = fabric.stubPeer("shop").reply("count", "7");

            stub.dropAllPackets();
            stub.restart();
            assertThat(stub.endpoint().peers()).isEmpty();
            stub.restoreLink();

            context.stop();
            stub.restart();
            assertThat(stub.endpoint().peers()).isEmpty();

            context.start();
            assertThat(context.getBean(RdmaTemplate.class).request("shop", "count", "", String.class))
                    .succeedsWithin(Duration.ofSeconds(10))
                    .isEqualTo("7");
        }
    }
}
