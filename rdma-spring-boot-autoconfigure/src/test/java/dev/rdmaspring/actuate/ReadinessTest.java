package dev.rdmaspring.actuate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.Apps;
import dev.rdmaspring.messaging.RdmaListener;
import dev.rdmaspring.messaging.RdmaListenerContainer;
import dev.rdmaspring.messaging.RdmaListenerRegistry;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.boot.health.actuate.endpoint.HealthEndpoint;
import org.springframework.boot.health.contributor.Status;
import org.springframework.context.ApplicationContext;

class ReadinessTest {
    private static final String[] PROBES = {
        "management.endpoint.health.probes.enabled=true",
        "management.endpoint.health.group.readiness.include=readinessState,rdma"
    };

    static class Two {
        @RdmaListener(endpoint = "shop", route = "a", id = "a")
        void a() {}

        @RdmaListener(endpoint = "shop", route = "b", id = "b", autoStartup = "${b.starts:true}")
        void b() {}
    }

    @Test
    void anApplicationIsReadyWhileAnyListenerTakesMessages() {
        try (var server = Apps.server(Two.class, PROBES[0], PROBES[1], "b.starts=false")) {
            assertThat(status(server, "readiness")).isEqualTo(Status.UP);

            listener(server, "a").pause();
            assertThat(status(server, "readiness")).isEqualTo(Status.OUT_OF_SERVICE);
            assertThat(status(server, "liveness")).isEqualTo(Status.UP);

            listener(server, "b").start();
            assertThat(status(server, "readiness")).isEqualTo(Status.UP);

            listener(server, "b").pause();
            assertThat(status(server, "readiness")).isEqualTo(Status.OUT_OF_SERVICE);

            listener(server, "a").resume();
            assertThat(status(server, "readiness")).isEqualTo(Status.UP);
        }
    }

    @Test
    void anEndpointThatIsNotRequiredLeavesTheApplicationReady() {
        try (var server = Apps.server(Two.class, PROBES[0], PROBES[1], "rdma.endpoints.shop.required=false")) {
            listener(server, "a").pause();
            listener(server, "b").pause();

            assertThat(status(server, "rdma", "endpoints", "shop")).isEqualTo(Status.UNKNOWN);
            assertThat(status(server, "readiness")).isEqualTo(Status.UP);
        }
    }

    static class PushedAndServed {
        @RdmaListener(endpoint = "shop", id = "pushed")
        void pushed() {}

        @RdmaListener(endpoint = "front", id = "served")
        void served() {}
    }

    @Test
    void aClientsPausedListenerCountsOnlyWhenNoOtherRuns() {
        try (var server = Apps.server(Apps.NoBeans.class, PROBES);
                var client = Apps.client(server, PushedAndServed.class, "rdma.endpoints.front.listen=127.0.0.1:0")) {
            await().pollInterval(Duration.ofMillis(10))
                    .until(() -> status(client, "rdma").equals(Status.UP));
            assertThat(status(server, "readiness")).as("with no listeners").isEqualTo(Status.UP);

            listener(client, "pushed").pause();
            assertThat(status(client, "rdma")).isEqualTo(Status.UP);

            listener(client, "served").pause();
            assertThat(status(client, "rdma", "endpoints", "shop")).isEqualTo(Status.OUT_OF_SERVICE);

            listener(client, "pushed").resume();
            assertThat(status(client, "rdma", "endpoints", "shop")).isEqualTo(Status.UP);
            assertThat(status(client, "rdma", "endpoints", "front")).isEqualTo(Status.OUT_OF_SERVICE);
        }
    }

    private static RdmaListenerContainer listener(ApplicationContext context, String id) {
        return context.getBean(RdmaListenerRegistry.class).container(id);
    }

    private static Status status(ApplicationContext context, String... path) {
        return context.getBean(HealthEndpoint.class).healthForPath(path).getStatus();
    }
}
