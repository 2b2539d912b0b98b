package dev.rdmaspring.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.Apps;
import dev.rdmaspring.actuate.internal.RdmaMetrics;
import dev.rdmaspring.messaging.RdmaEndpoints;
import dev.rdmaspring.messaging.RdmaListener;
import dev.rdmaspring.messaging.RdmaListenerContainer;
import dev.rdmaspring.messaging.RdmaListenerRegistry;
import dev.rdmaspring.messaging.RdmaSender;
import dev.rdmaspring.messaging.RdmaTemplate;
import dev.rdmaspring.messaging.client.ImportRdmaClients;
import dev.rdmaspring.messaging.client.RdmaExchange;
import dev.rdmaspring.transport.EndpointStatus.State;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.PeerEvent;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.Reason;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.health.actuate.endpoint.HealthEndpoint;
import org.springframework.boot.health.contributor.Status;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.event.EventListener;

/** Contexts that stop and start again, and contexts that close under load. */
class RestartTest {
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    static class Shop {
        final List<PeerEvent.Type> events = new CopyOnWriteArrayList<>();

        @RdmaListener(endpoint = "shop", route = "ping", id = "ping")
        String ping() {
            return "pong";
        }

        @RdmaListener(endpoint = "shop", route = "paused", id = "paused")
        void paused() {}

        @EventListener
        void on(PeerEvent event) {
            events.add(event.type());
        }
    }

    @RdmaExchange(endpoint = "shop")
    interface Pings {
        @RdmaExchange("ping")
        String ping(String text);
    }

    @ImportRdmaClients(Pings.class)
    static class Customer {}

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aServerServesAgainAsItWas(boolean pause) throws IOException {
        try (var server = Apps.server(Shop.class);
                var client = Apps.client(server, Apps.NoBeans.class)) {
            RdmaSender ping = client.getBean(RdmaTemplate.class).to("shop", "ping");
            RdmaListenerRegistry listeners = server.getBean(RdmaListenerRegistry.class);
            MeterRegistry meters = new SimpleMeterRegistry();
            server.getBean(RdmaMetrics.class).bindTo(meters);
            String port = Apps.port(server);
            listeners.container("paused").pause();
            assertThat(ping.request("", String.class)).succeedsWithin(PATIENCE);

            stop(server, pause);

            assertThat(health(server)).isEqualTo(Status.OUT_OF_SERVICE);
            assertThat(listeners.container("ping").isPaused()).isTrue();
            occupy(port).close();
            CompletableFuture<String> meanwhile = ping.request("", String.class);
            List<PeerEvent.Type> events = server.getBean(Shop.class).events;
            soon().until(() -> events.size() == 2);
            assertThat(meanwhile).isNotDone();

            start(server, pause);

            assertThat(meanwhile).succeedsWithin(PATIENCE).isEqualTo("pong");
            assertThat(Apps.port(server)).isEqualTo(port);
            assertThat(health(server)).isEqualTo(Status.UP);
            assertThat(listeners.container("paused").state()).isEqualTo(RdmaListenerContainer.State.PAUSED);
            assertThat(meters.get("rdma.messages")
                            .tag("direction", "received")
                            .functionCounter()
                            .count())
                    .isEqualTo(2);
            soon().until(() -> events.size() == 3);
            assertThat(events).containsExactly(PeerEvent.Type.CONNECTED, PeerEvent.Type.LOST, PeerEvent.Type.CONNECTED);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void whatAClientKeptWorksAgain(boolean pause) {
        try (var server = Apps.server(Shop.class);
                var client = Apps.client(server, Customer.class)) {
            RdmaSender kept = client.getBean(RdmaTemplate.class).to("shop", "ping");
            RdmaEndpoint endpoint = client.getBean(RdmaEndpoint.class);
            InetSocketAddress address = server.getBean(RdmaEndpoint.class).localAddress();
            client.getBean(RdmaEndpoints.class).add("added", settings -> settings.connect(List.of(address)));
            for (int round = 0; round < 2; round++) {
                stop(client, pause);

                RdmaSendException refusal = Apps.failureOf(kept.send(""));
                assertThat(refusal.outcome()).isEqualTo(Outcome.NOT_SENT);
                assertThat(refusal).hasMessageContaining("stopped");

                start(client, pause);

                assertThat(kept.request("", String.class))
                        .succeedsWithin(PATIENCE)
                        .isEqualTo("pong");
                assertThat(client.getBean(Pings.class).ping("")).isEqualTo("pong");
                assertThat(client.getBean(RdmaTemplate.class).send("added", "ping", ""))
                        .succeedsWithin(PATIENCE);
                assertThat(endpoint.status().state()).isEqualTo(State.UP);
            }
        }
    }

    static class Store extends Shop implements SmartLifecycle {
        final List<Boolean> heldAtStart = new CopyOnWriteArrayList<>();
        private final RdmaListenerRegistry listeners;
        private boolean running;

        Store(RdmaListenerRegistry listeners) {
            this.listeners = listeners;
        }

        @Override
        public void start() {
            heldAtStart.add(listeners.container("ping").isPaused());
            running = true;
        }

        @Override
        public void stop() {
            running = false;
        }

        @Override
        public boolean isRunning() {
            return running;
        }

        @Override
        public int getPhase() {
            return 0;
        }
    }

    @Test
    void listenersOpenAfterTheApplicationsBeansAndOnAnotherPortIfTheirsIsTaken() throws IOException {
        try (var server = Apps.server(Store.class)) {
            String port = Apps.port(server);
            server.stop();
            try (ServerSocket squatter = occupy(port)) {
                server.start();
                assertThat(Apps.port(server)).isNotEqualTo(String.valueOf(squatter.getLocalPort()));
            }

            assertThat(server.getBean(Store.class).heldAtStart).containsExactly(true, true);
            assertAnswers(server);
        }
    }

    @Test
    void aStartThatFindsItsFixedPortTakenCanBeTriedAgain() throws IOException {
        String port;
        try (ServerSocket free = occupy("0")) {
            port = String.valueOf(free.getLocalPort());
        }
        try (var server = Apps.server(Shop.class, "rdma.endpoints.shop.listen=127.0.0.1:" + port)) {
            server.stop();
            try (ServerSocket squatter = occupy(port)) {
                assertThatThrownBy(server::start)
                        .hasCauseInstanceOf(RdmaStartupException.class)
                        .cause()
                        .hasMessageContaining(String.valueOf(squatter.getLocalPort()));
            }
            server.start();

            assertAnswers(server);
        }
    }

    /** Always has messages to finish, as a service with a queue does. */
    static class Slow {
        @RdmaListener(endpoint = "shop", route = "work")
        void work() throws InterruptedException {
            Thread.sleep(1);
        }

        @RdmaListener(endpoint = "shop", route = "ping")
        String ping() {
            return "pong";
        }
    }

    static class Relay {
        final CountDownLatch entered = new CountDownLatch(1);
        private final RdmaEndpoint endpoint;
        private final RdmaTemplate rdma;

        Relay(RdmaEndpoint endpoint, RdmaTemplate rdma) {
            this.endpoint = endpoint;
            this.rdma = rdma;
        }

        @RdmaListener(endpoint = "shop", route = "relay")
        String relay() {
            entered.countDown();
            soon().until(() -> endpoint.status().state() == State.DRAINING);
            return rdma.request("shop", "ping", "", String.class).join();
        }
    }

    @Test
    void closingIsPromptWhileAThreadKeepsSendingAndLosesNothingThatWasAccepted() throws Exception {
        try (var server = Apps.server(Slow.class);
                var client = Apps.client(server, Relay.class)) {
            RdmaTemplate rdma = client.getBean(RdmaTemplate.class);
            List<CompletableFuture<Void>> sent = new CopyOnWriteArrayList<>();
            AtomicBoolean ended = new AtomicBoolean();
            Thread background = new Thread(() -> {
                Semaphore window = new Semaphore(50);
                while (!ended.get()) {
                    window.acquireUninterruptibly();
                    CompletableFuture<Void> result = rdma.send("shop", "work", "");
                    sent.add(result);
                    var unused = result.whenComplete((value, failure) -> {
                        ended.compareAndSet(false, failure != null);
                        window.release();
                    });
                }
            });
            background.start();
            try {
                soon().until(() -> sent.size() > 100);
                var relayed = server.getBean(RdmaTemplate.class).request("shop", "relay", "", String.class);
                assertThat(client.getBean(Relay.class).entered.await(10, TimeUnit.SECONDS))
                        .isTrue();
                List<CompletableFuture<Void>> accepted = List.copyOf(sent);

                assertThat(CompletableFuture.runAsync(client::close)).succeedsWithin(PATIENCE);

                assertThat(relayed).succeedsWithin(PATIENCE).isEqualTo("pong");
                accepted.forEach(result -> assertThat(result).succeedsWithin(PATIENCE));
                background.join(PATIENCE.toMillis());
                assertThat(Apps.failureOf(sent.get(sent.size() - 1)).reason()).isEqualTo(Reason.CLOSED);
            } finally {
                ended.set(true);
            }
        }
    }

    private static void stop(ConfigurableApplicationContext context, boolean pause) {
        if (pause) {
            context.pause();
        } else {
            context.stop();
        }
    }

    private static void start(ConfigurableApplicationContext context, boolean paused) {
        if (paused) {
            context.restart();
        } else {
            context.start();
        }
    }

    private static void assertAnswers(ApplicationContext server) {
        try (var client = Apps.client(server, Customer.class)) {
            assertThat(client.getBean(Pings.class).ping("")).isEqualTo("pong");
        }
    }

    private static ServerSocket occupy(String port) throws IOException {
        return new ServerSocket(Integer.parseInt(port), 1, InetAddress.getLoopbackAddress());
    }

    private static Status health(ApplicationContext context) {
        return context.getBean(HealthEndpoint.class).healthForPath("rdma").getStatus();
    }

    private static ConditionFactory soon() {
        return await().pollInSameThread().pollInterval(Duration.ofMillis(5));
    }
}
