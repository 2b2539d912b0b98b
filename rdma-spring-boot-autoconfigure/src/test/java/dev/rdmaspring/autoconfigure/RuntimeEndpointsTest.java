package dev.rdmaspring.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.Apps;
import dev.rdmaspring.actuate.internal.RdmaHealthContributor;
import dev.rdmaspring.actuate.internal.RdmaMetrics;
import dev.rdmaspring.messaging.RdmaEndpoints;
import dev.rdmaspring.messaging.RdmaListener;
import dev.rdmaspring.messaging.RdmaListenerContainer;
import dev.rdmaspring.messaging.RdmaListenerRegistry;
import dev.rdmaspring.messaging.RdmaTemplate;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.PeerEvent;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaException;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.health.contributor.CompositeHealthContributor;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.health.contributor.Status;
import org.springframework.context.ApplicationContext;
import org.springframework.context.event.EventListener;

class RuntimeEndpointsTest {
    private static final InetSocketAddress ANY_PORT = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    static class Shop {
        final CountDownLatch entered = new CountDownLatch(1);
        final CompletableFuture<String> release = new CompletableFuture<>();

        @RdmaListener(endpoint = "shop", route = "echo")
        String echo(String text) {
            return text;
        }

        @RdmaListener(endpoint = "shop", route = "slow")
        String slow() {
            entered.countDown();
            return release.join();
        }
    }

    static class Watcher {
        final List<String> events = new CopyOnWriteArrayList<>();

        @EventListener
        void on(PeerEvent event) {
            events.add(event.endpoint() + " " + event.peer().instanceId() + " " + event.type());
        }
    }

    private static Consumer<EndpointSettings.Builder> dial(ApplicationContext server) {
        return settings -> settings.connect(
                List.of(new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(Apps.port(server)))));
    }

    private static @Nullable HealthIndicator health(ApplicationContext app, String name) {
        return app.getBean(RdmaHealthContributor.class).getContributor("endpoints")
                        instanceof CompositeHealthContributor all
                ? (HealthIndicator) all.getContributor(name)
                : null;
    }

    @Test
    void anAddedEndpointSendsAndShowsInEventsHealthAndMetersUntilItIsRemoved() throws Exception {
        try (var server = Apps.server(Shop.class);
                var app = Apps.builder(Watcher.class).run()) {
            var meters = new SimpleMeterRegistry();
            app.getBean(RdmaMetrics.class).bindTo(meters);
            RdmaEndpoints endpoints = app.getBean(RdmaEndpoints.class);
            RdmaTemplate rdma = app.getBean(RdmaTemplate.class);
            for (int round = 1; round <= 2; round++) {
                endpoints.add("late", dial(server));
                assertThat(rdma.request("late", "echo", "hello", String.class).get())
                        .isEqualTo("hello");
                assertThat(health(app, "late").health().getStatus()).isEqualTo(Status.UP);
                assertThat(meters.get("rdma.messages")
                                .tags("endpoint", "late", "direction", "sent")
                                .functionCounter()
                                .count())
                        .isEqualTo(1);

                endpoints.remove("late", PATIENCE).get();
                assertThat(health(app, "late")).isNull();
                assertThat(meters.getMeters()).isEmpty();
                assertThatThrownBy(() -> endpoints.get("late")).hasMessageContaining("no endpoint 'late'");
            }
            await().until(() -> Collections.frequency(app.getBean(Watcher.class).events, "late server CONNECTED") == 2);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void itsMessagesFinishBeforeItCloses(boolean withTheContext) throws Exception {
        try (var server = Apps.server(Shop.class);
                var app = Apps.builder(Apps.NoBeans.class).run()) {
            RdmaEndpoints endpoints = app.getBean(RdmaEndpoints.class);
            RdmaEndpoint late = endpoints.add("late", dial(server));
            var reply = app.getBean(RdmaTemplate.class).request("late", "slow", "", String.class);
            Shop shop = server.getBean(Shop.class);
            shop.entered.await();

            var closed = withTheContext ? CompletableFuture.runAsync(app::close) : endpoints.remove("late", PATIENCE);
            await().until(() -> late.status().state() == EndpointStatus.State.DRAINING);
            shop.release.complete("done");

            assertThat(reply.get()).isEqualTo("done");
            closed.get();
            assertThat(late.status().state()).isEqualTo(EndpointStatus.State.CLOSED);
        }
    }

    @Test
    void aDraftIsPreparedBeforeItListensAndMayBeOptional() throws Exception {
        try (var app = Apps.builder(Apps.NoBeans.class).run()) {
            RdmaEndpoints endpoints = app.getBean(RdmaEndpoints.class);
            List<EndpointStatus.State> seen = new ArrayList<>();
            RdmaEndpoint shop = endpoints
                    .draft("shop", settings -> settings.listen(ANY_PORT))
                    .required(false)
                    .beforeStart(endpoint -> seen.add(endpoint.status().state()))
                    .add();

            assertThat(seen).containsExactly(EndpointStatus.State.NEW);
            assertThat(Apps.port(app))
                    .isEqualTo(String.valueOf(shop.localAddress().getPort()));
            assertThat(health(app, "shop").health().getDetails()).containsEntry("required", false);
            endpoints.remove("shop", PATIENCE).get();
            assertThat(app.getEnvironment().containsProperty("local.rdma.shop.port"))
                    .isFalse();
        }
    }

    @Test
    void aRefusedChangeLeavesNothingBehind() {
        RdmaEndpoints endpoints;
        try (var server = Apps.server(Shop.class)) {
            endpoints = server.getBean(RdmaEndpoints.class);
            InetSocketAddress taken = endpoints.get("shop").localAddress();
            assertThatThrownBy(() -> endpoints.add("twin", settings -> settings.listen(taken)))
                    .isInstanceOf(RdmaException.class)
                    .hasMessageContaining("port");
            assertThatThrownBy(() -> endpoints.add("shop", settings -> settings.listen(ANY_PORT)))
                    .hasMessageContaining("already an endpoint 'shop'");
            assertThatThrownBy(() -> endpoints.remove("shop", PATIENCE).get())
                    .hasMessageContaining("added at run time");
            server.stop();
            assertThatThrownBy(() -> endpoints.add("late", settings -> settings.listen(ANY_PORT)))
                    .hasMessageContaining("has stopped");
            assertThat(endpoints.all()).extracting(RdmaEndpoint::name).containsExactly("shop");
        }
    }

    static class Tenant {
        private final String name;

        Tenant(String name) {
            this.name = name;
        }

        @RdmaListener(endpoint = "any", route = "who")
        String who() {
            return name;
        }
    }

    @Test
    void listenersComeAndGoWithTheirEndpoint() throws Exception {
        try (var app = Apps.builder(Apps.NoBeans.class).run()) {
            RdmaEndpoints endpoints = app.getBean(RdmaEndpoints.class);
            RdmaListenerRegistry registry = app.getBean(RdmaListenerRegistry.class);
            for (String name : List.of("first", "second")) {
                endpoints
                        .draft("shop", settings -> settings.listen(ANY_PORT))
                        .beforeStart(endpoint -> registry.register(new Tenant(name), endpoint.name()))
                        .add();
                try (var client = Apps.client(app, Apps.NoBeans.class)) {
                    assertThat(client.getBean(RdmaTemplate.class)
                                    .request("shop", "who", "", String.class)
                                    .get())
                            .isEqualTo(name);
                }
                RdmaListenerContainer container = registry.container("shop.who");

                endpoints.remove("shop", PATIENCE).get();

                assertThat(container.state()).isEqualTo(RdmaListenerContainer.State.STOPPED);
                assertThat(registry.containers()).isEmpty();
            }
        }
    }

    @Test
    void anEndpointThatFailsToStartTakesItsListenersWithIt() {
        try (var server = Apps.server(Shop.class)) {
            RdmaEndpoints endpoints = server.getBean(RdmaEndpoints.class);
            RdmaListenerRegistry registry = server.getBean(RdmaListenerRegistry.class);
            InetSocketAddress taken = endpoints.get("shop").localAddress();

            assertThatThrownBy(() -> endpoints
                            .draft("twin", settings -> settings.listen(taken))
                            .beforeStart(endpoint -> registry.register(new Tenant("twin"), "twin"))
                            .add())
                    .isInstanceOf(RdmaException.class);

            assertThat(registry.containers())
                    .extracting(RdmaListenerContainer::id)
                    .containsExactlyInAnyOrder("shop.echo", "shop.slow");
        }
    }
}
