package dev.rdmaspring.test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.autoconfigure.RdmaSslBundles;
import dev.rdmaspring.messaging.RdmaListener;
import dev.rdmaspring.messaging.RdmaTemplate;
import dev.rdmaspring.transport.RdmaPeer;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;

class SimulatedTlsTest {
    @SimulatedRdma
    @EnableAutoConfiguration
    static class Shop {
        @RdmaListener(endpoint = "shop", route = "who")
        String who(RdmaPeer peer) {
            return peer.principal().getName();
        }
    }

    private static ConfigurableApplicationContext application() {
        return new SpringApplicationBuilder(Shop.class)
                .profiles("tls")
                .registerShutdownHook(false)
                .run();
    }

    @ParameterizedTest
    @ValueSource(strings = {"CN=audit,O=Acme", "spiffe://acme.example/audit"})
    void aStubHasTheIdentityThatItIsGiven(String principal) {
        try (var context = application()) {
            StubPeer stub = context.getBean(SimulatedFabric.class).stubPeerAs("shop", principal);
            assertThat(stub.to("who").request("", String.class).join()).isEqualTo(principal);

            stub.restart();
            assertThat(stub.to("who").request("", String.class).join()).isEqualTo(principal);
        }
    }

    static class OwnBundles {
        @Bean
        RdmaSslBundles ownBundles() {
            return bundle -> {
                throw new IllegalStateException("Only production has " + bundle);
            };
        }
    }

    @Test
    void theApplicationsOwnBundlesGiveWay() {
        try (var context = new SpringApplicationBuilder(OwnBundles.class, Shop.class)
                .profiles("tls")
                .registerShutdownHook(false)
                .run()) {
            StubPeer stub = context.getBean(SimulatedFabric.class).stubPeerAs("shop", "CN=a");
            assertThat(stub.to("who").request("", String.class).join()).isEqualTo("CN=a");
        }
    }

    @Test
    void aStubServesAnEndpointThatDialsWithTls() {
        try (var context = application()) {
            SimulatedFabric fabric = context.getBean(SimulatedFabric.class);
            fabric.stubPeer("pricing").reply("quote", "7");

            assertThat(context.getBean(RdmaTemplate.class)
                            .request("pricing", "quote", "", String.class)
                            .join())
                    .isEqualTo("7");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> fabric.stubPeerAs("clear", "CN=a"))
                    .withMessageContaining("has no TLS");
        }
    }

    @Test
    void theApplicationsListsApplyToItsOwnTopicsOnly() {
        try (var context = application()) {
            SimulatedFabric fabric = context.getBean(SimulatedFabric.class);
            RdmaTemplate rdma = context.getBean(RdmaTemplate.class);
            StubPeer audit = fabric.stubPeerAs("shop", "CN=audit,O=Acme").subscribe("**");
            StubPeer other = fabric.stubPeer("shop").subscribe("**");
            List<String> heard = new CopyOnWriteArrayList<>();
            rdma.subscribe("shop", "trades", String.class, heard::add);
            await().until(() -> rdma.topic("shop", "news").subscribers() == 2
                    && other.topic("trades").subscribers() == 1);

            rdma.topic("shop", "trades").publish("secret").join();
            rdma.topic("shop", "news").publish("open").join();
            other.topic("trades").publish("theirs").join();

            assertThat(audit.awaitReceived(2)).hasSize(2);
            assertThat(other.awaitReceived(1).get(0).payload(String.class)).isEqualTo("open");
            await().until(() -> heard.contains("theirs"));
        }
    }
}
