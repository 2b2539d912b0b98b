package dev.rdmaspring.actuate.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.Apps;
import dev.rdmaspring.messaging.RdmaListenerRegistry;
import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.internal.buffer.Block;
import dev.rdmaspring.transport.internal.buffer.PooledBuffer;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.boot.health.contributor.Status;

class ShortageHealthTest {
    @Test
    void aShortageIsShownAndLeavesHealthUp() {
        try (var server = Apps.server(Apps.NoBeans.class, "management.endpoints.web.exposure.include=rdma")) {
            RdmaEndpoint endpoint = server.getBean(RdmaEndpoint.class);
            RdmaActuatorEndpoint actuator = server.getBean(RdmaActuatorEndpoint.class);
            var health = new EndpointHealth(endpoint, true, server.getBean(RdmaListenerRegistry.class));
            assertThat(health.health().getDetails()).doesNotContainKey("shortages");
            assertThat(actuator.endpoint("shop")).containsEntry("shortages", List.of());

            // As a link does when the locked-memory limit refuses a slab.
            try (RdmaBuffer buffer = endpoint.allocate(1)) {
                Block block = PooledBuffer.of(buffer).retainBlock();
                block.slab.onRegistrationRefused("Raise ulimit -l.");
                block.release();
            }

            await().pollInterval(Duration.ofMillis(10))
                    .untilAsserted(() -> assertThat(health.health().getDetails())
                            .containsEntry("shortages", List.of("Raise ulimit -l.")));
            assertThat(health.health().getStatus()).isEqualTo(Status.UP);
            assertThat(actuator.endpoint("shop")).containsEntry("shortages", List.of("Raise ulimit -l."));
        }
    }
}
