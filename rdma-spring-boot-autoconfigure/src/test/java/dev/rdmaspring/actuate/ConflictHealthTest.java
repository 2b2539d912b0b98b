package dev.rdmaspring.actuate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.InstanceOfAssertFactories.LIST;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.Apps;
import dev.rdmaspring.actuate.internal.Details;
import dev.rdmaspring.actuate.internal.RdmaActuatorEndpoint;
import dev.rdmaspring.actuate.internal.RdmaHealthContributor;
import dev.rdmaspring.transport.RdmaEndpoint;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.springframework.boot.health.contributor.CompositeHealthContributor;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.health.contributor.Status;
import org.springframework.context.ApplicationContext;

class ConflictHealthTest {
    @Test
    void twoLiveApplicationsWithOneIdShowWithBothAddressesAndLeaveHealthUp() {
        try (var server = Apps.server(Apps.NoBeans.class, "management.endpoints.web.exposure.include=rdma");
                var first = Apps.client(server, Apps.NoBeans.class)) {
            RdmaEndpoint endpoint = server.getBean(RdmaEndpoint.class);
            assertThat(health(server).getDetails()).doesNotContainKey("conflicts");
            try (var second = Apps.client(server, Apps.NoBeans.class)) {
                await().pollInterval(Duration.ofMillis(10))
                        .until(() -> !endpoint.status().conflicts().isEmpty());

                Health health = health(server);
                assertThat(health.getStatus()).isEqualTo(Status.UP);
                Map<String, Object> report =
                        server.getBean(RdmaActuatorEndpoint.class).endpoint("shop");
                assertThat(report.get("conflicts"))
                        .isEqualTo(health.getDetails().get("conflicts"));
                assertThat(report.get("conflicts"))
                        .asInstanceOf(LIST)
                        .singleElement()
                        .asString()
                        .contains("'client'", addressOf(first), addressOf(second));
            }
            await().pollInterval(Duration.ofMillis(10))
                    .untilAsserted(() -> assertThat(health(server).getDetails()).doesNotContainKey("conflicts"));
        }
    }

    private static String addressOf(ApplicationContext client) {
        return Details.address(
                client.getBean(RdmaEndpoint.class).status().connections().get(0).localAddress());
    }

    private static Health health(ApplicationContext context) {
        var endpoints = (CompositeHealthContributor)
                context.getBean(RdmaHealthContributor.class).getContributor("endpoints");
        return ((HealthIndicator) endpoints.getContributor("shop")).health();
    }
}
