package dev.rdmaspring.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.Apps;
import dev.rdmaspring.messaging.RdmaEndpoints;
import dev.rdmaspring.messaging.RdmaListener;
import dev.rdmaspring.messaging.RdmaTemplate;
import dev.rdmaspring.transport.EndpointStatus.State;
import dev.rdmaspring.transport.PeerEvent;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaTransport;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.TransportSettings;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.event.EventListener;
import org.springframework.core.env.MapPropertySource;

class ContextHierarchyTest {
    private static final Duration PATIENCE = Duration.ofSeconds(10);
    private static final ApplicationContextRunner SHOP =
            Apps.runner().withPropertyValues("rdma.endpoints.shop.listen=127.0.0.1:0");

    static class Parent {
        final List<PeerEvent> events = new CopyOnWriteArrayList<>();

        @RdmaListener(endpoint = "shop", route = "ping")
        String ping() {
            return "pong";
        }

        @EventListener
        void on(PeerEvent event) {
            if (event.endpoint().equals("shop")) {
                events.add(event);
            }
        }
    }

    static class Child {
        final AtomicInteger calls = new AtomicInteger();

        @RdmaListener(endpoint = "shop", route = "count")
        String count() {
            return "call " + calls.incrementAndGet();
        }
    }

    @Test
    void aChildWithTheSamePropertiesUsesItsParentsEndpointsAndLeavesThemAlone() {
        SHOP.withBean(Parent.class).run(parent -> {
            Child listener = new Child();
            SHOP.withParent(parent).withBean(Child.class, () -> listener).run(child -> {
                assertThat(Apps.port(child)).isEqualTo(Apps.port(parent));
                dial(parent);
                assertThat(ask(child, "count", PATIENCE))
                        .succeedsWithin(PATIENCE)
                        .isEqualTo("call 1");

                child.stop();
                CompletableFuture<String> held = ask(parent, "count", PATIENCE);
                assertThat(ask(parent, "ping", PATIENCE))
                        .succeedsWithin(PATIENCE)
                        .isEqualTo("pong");
                assertThat(held).isNotDone();
                child.start();
                assertThat(held).succeedsWithin(PATIENCE).isEqualTo("call 2");
            });

            assertThat(ask(parent, "ping", PATIENCE)).succeedsWithin(PATIENCE).isEqualTo("pong");
            assertThat(Apps.failureOf(ask(parent, "count", Duration.ofMillis(100)))
                            .reason())
                    .isEqualTo(Reason.DEADLINE);
            assertThat(listener.calls).as("calls of a closed context's bean").hasValue(2);
            List<PeerEvent> events = parent.getBean(Parent.class).events;
            await().until(() -> !events.isEmpty());
            assertThat(events).extracting(PeerEvent::type).containsExactly(PeerEvent.Type.CONNECTED);
            RdmaEndpoint later = parent.getBean(RdmaEndpoints.class)
                    .add(
                            "later",
                            settings -> settings.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0)));
            assertThat(later.status().state()).isEqualTo(State.UP);
        });
    }

    @Test
    void aChildStartsAndClosesOnlyTheEndpointsThatItAdds() {
        SHOP.run(parent -> {
            RdmaEndpoints endpoints = parent.getBean(RdmaEndpoints.class);
            SHOP.withParent(parent)
                    .withPropertyValues("rdma.endpoints.annex.listen=127.0.0.1:0")
                    .run(child ->
                            assertThat(endpoints.get("annex").status().state()).isEqualTo(State.UP));

            assertThat(endpoints.all()).extracting(RdmaEndpoint::name).containsExactly("shop");
            assertThat(endpoints.get("shop").status().state()).isEqualTo(State.UP);
        });
    }

    @Test
    void siblingsOnOneTransportLeaveEachOtherAlone() {
        new ApplicationContextRunner()
                .withBean(
                        RdmaTransport.class,
                        () -> RdmaTransport.create(TransportSettings.builder()
                                .provider(Provider.SOCKET)
                                .build()))
                .run(parent -> listening(parent, "shop").run(first -> {
                    listening(parent, "annex").run(second -> assertThat(second).hasNotFailed());

                    assertThat(first.getBean(RdmaEndpoint.class).status().state())
                            .isEqualTo(State.UP);
                }));
    }

    // A runner's own property values would go into a source that the child shares with its parent.
    private static ApplicationContextRunner listening(ApplicationContext parent, String endpoint) {
        Map<String, Object> listen = Map.of("rdma.endpoints." + endpoint + ".listen", "127.0.0.1:0");
        return Apps.runner()
                .withParent(parent)
                .withInitializer(child ->
                        child.getEnvironment().getPropertySources().addFirst(new MapPropertySource("child", listen)));
    }

    /** Such as the one that Actuator makes for a management port. */
    @Test
    void theEventsOfAPlainChildChangeNothing() {
        SHOP.withBean(Parent.class).run(parent -> {
            dial(parent);
            try (var child = new AnnotationConfigApplicationContext()) {
                child.setParent(parent);
                child.refresh();
                child.stop();
                child.start();
            }

            assertThat(ask(parent, "ping", PATIENCE)).succeedsWithin(PATIENCE).isEqualTo("pong");
        });
    }

    private static void dial(ApplicationContext context) {
        RdmaEndpoints endpoints = context.getBean(RdmaEndpoints.class);
        InetSocketAddress address = endpoints.get("shop").localAddress();
        endpoints.add("self", settings -> settings.connect(List.of(address)));
    }

    private static CompletableFuture<String> ask(ApplicationContext context, String route, Duration timeout) {
        return context.getBean(RdmaTemplate.class)
                .to("self", route)
                .timeout(timeout)
                .request("", String.class);
    }
}
