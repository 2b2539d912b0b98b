package dev.rdmaspring.test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.messaging.DeviceEvent;
import dev.rdmaspring.messaging.RdmaEndpoints;
import dev.rdmaspring.messaging.RdmaListener;
import dev.rdmaspring.messaging.RdmaTemplate;
import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.Reason;
import java.time.Duration;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.event.EventListener;
import org.springframework.core.ParameterizedTypeReference;
import org.springframework.messaging.Message;
import org.springframework.messaging.support.MessageBuilder;

class SimulatedRdmaTest {
    record Order(String symbol, int shares) {}

    record Quote(int cents) {}

    @EnableAutoConfiguration
    static class Shop {
        final BlockingQueue<DeviceEvent> deviceEvents = new LinkedBlockingQueue<>();
        private final RdmaTemplate rdma;

        Shop(RdmaTemplate rdma) {
            this.rdma = rdma;
        }

        @EventListener
        void on(DeviceEvent event) {
            deviceEvents.add(event);
        }

        CompletableFuture<Quote> quote(String symbol) {
            return rdma.request("pricing", "quote", new Order(symbol, 1), Quote.class);
        }

        @RdmaListener(endpoint = "orders", route = "place")
        CompletableFuture<Integer> place(Order order) {
            return quote(order.symbol()).thenApply(quote -> quote.cents() * order.shares());
        }
    }

    @EnableAutoConfiguration
    static class Warehouse {
        private int asked;

        @RdmaListener(endpoint = "stock", route = "count")
        int count() {
            return ++asked;
        }
    }

    @SimulatedRdma
    static class Simulation {}

    private final ConfigurableApplicationContext context = new SpringApplicationBuilder(Shop.class, Simulation.class)
            .registerShutdownHook(false)
            .run();
    private final SimulatedFabric fabric = context.getBean(SimulatedFabric.class);
    private final RdmaTemplate rdma = context.getBean(RdmaTemplate.class);
    private final Shop shop = context.getBean(Shop.class);

    @AfterEach
    void stop() {
        context.close();
    }

    private static RdmaSendException failureOf(CompletableFuture<?> future) {
        return (RdmaSendException) catchThrowable(future::join).getCause();
    }

    private EndpointStatus pricing() {
        return context.getBean(RdmaEndpoints.class).get("pricing").status();
    }

    @Test
    void stubsTakeAndGiveStreamsThatOutliveACutLink() {
        StubPeer pricing = fabric.stubPeer("pricing")
                .on("watch", Integer.class, count -> IntStream.range(0, count).mapToObj(Quote::new))
                .reply("load", "loaded");

        try (Stream<Quote> quotes = rdma.to("pricing", "watch").requestStream(50_000, Quote.class)) {
            Iterator<Quote> each = quotes.iterator();
            for (int i = 0; i < 50_000; i++) {
                assertThat(each.next().cents()).isEqualTo(i);
                if (i == 10) {
                    pricing.cutLink();
                    pricing.restoreLink();
                }
            }
            assertThat(each).isExhausted();
        }
        assertThat(rdma.request("pricing", "load", Stream.of(new Quote(1), new Quote(2)), String.class)
                        .join())
                .isEqualTo("loaded");
        assertThat(pricing.received().subList(1, 3))
                .map(item -> item.payload(Quote.class).cents())
                .containsExactly(1, 2);
    }

    @Test
    void stubsPublishAndSubscribe() throws InterruptedException {
        BlockingQueue<Quote> heard = new LinkedBlockingQueue<>();
        rdma.subscribe("pricing", "quotes.*", Quote.class, heard::add);
        StubPeer pricing = fabric.stubPeer("pricing").subscribe("orders.*");
        await().until(() -> rdma.topic("pricing", "orders.new").subscribers() == 1);

        pricing.topic("quotes.ACME").publish(new Quote(5)).join();
        rdma.topic("pricing", "orders.new").publish(new Order("ACME", 1)).join();

        assertThat(heard.take()).isEqualTo(new Quote(5));
        assertThat(pricing.awaitReceived(1)).map(ReceivedMessage::route).containsExactly("orders.new");
    }

    @Test
    void stubsTakeAndGiveBuffers() {
        int size = 100_000;
        try (RdmaBuffer weights = rdma.allocate("pricing", size)) {
            weights.memory().putLong(size - 8, 42);
            StubPeer pricing = fabric.stubPeer("pricing")
                    .on("echo", RdmaBuffer.class, buffer -> buffer)
                    .reply("fixed", weights);

            for (String route : List.of("echo", "fixed", "fixed")) {
                try (RdmaBuffer reply = rdma.request("pricing", route, weights, RdmaBuffer.class)
                        .join()) {
                    assertThat(reply.memory().mismatch(weights.memory())).isEqualTo(-1);
                }
            }
            try (RdmaBuffer received = pricing.received().get(0).payload(RdmaBuffer.class)) {
                assertThat(received.memory().getLong(size - 8)).isEqualTo(42);
            }
        }
    }

    @Test
    void stubsPlayBothSidesOfProductionYaml() {
        StubPeer pricing = fabric.stubPeer("pricing")
                .on("quote", Order.class, order -> new Quote(order.symbol().length()));
        StubPeer customer = fabric.stubPeer("orders");

        assertThat(customer.to("place")
                        .request(new Order("ACME", 10), Integer.class)
                        .join())
                .isEqualTo(40);

        assertThat(pricing.received())
                .singleElement()
                .satisfies(message -> assertThat(message.payload(Order.class)).isEqualTo(new Order("ACME", 1)));
        assertThat(pricing().connections().get(0).queuePair().device()).isEqualTo("mlx5_0");
    }

    @Test
    void stubRecordsSendsAndFailsWhatItIsToldToOrWasNotToldAbout() {
        StubPeer pricing = fabric.stubPeer("pricing").fail("quote", "CLOSED", "The market is closed.");

        rdma.send(
                        "pricing",
                        "audit",
                        MessageBuilder.withPayload("seen")
                                .setHeader("tenant", "a")
                                .build())
                .join();

        assertThat(failureOf(shop.quote("ACME")).errorCode()).isEqualTo("CLOSED");
        assertThat(failureOf(rdma.request("pricing", "other", "", String.class)).errorCode())
                .isEqualTo("NOT_STUBBED");
        assertThat(pricing.received().get(0).headers()).containsEntry("tenant", "a");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> fabric.stubPeer("prizing"))
                .withMessageContaining("pricing");
    }

    @Test
    void stubTakesAndAnswersWhatAListenerWould() {
        fabric.stubPeer("pricing")
                .on(
                        "double",
                        int.class,
                        number -> MessageBuilder.withPayload(2 * number)
                                .setHeader("unit", "cents")
                                .build());

        Message<Integer> reply = rdma.request(
                        "pricing", "double", 21, new ParameterizedTypeReference<Message<Integer>>() {})
                .join();

        assertThat(reply.getPayload()).isEqualTo(42);
        assertThat(reply.getHeaders()).containsEntry("unit", "cents");
    }

    @Test
    void advancingTimeEndsADeadlineAndLeavesHealthyLinksAlone() {
        StubPeer pricing = fabric.stubPeer("pricing").hang("quote");
        CompletableFuture<Quote> quote = shop.quote("ACME");
        pricing.awaitReceived(1);

        fabric.advance(Duration.ofSeconds(15));
        assertThat(quote).isNotDone();
        fabric.advance(Duration.ofSeconds(15));

        assertThat(failureOf(quote).reason()).isEqualTo(Reason.DEADLINE);
        assertThat(context.getBean(RdmaEndpoints.class)
                        .get("pricing")
                        .counters()
                        .reconnects())
                .isZero();
    }

    @Test
    void messageOutlivesACutLinkAndRunsOnce() {
        StubPeer pricing = fabric.stubPeer("pricing").reply("quote", new Quote(7));
        shop.quote("ACME").join();

        fabric.application().cutLink();
        CompletableFuture<Quote> quote = shop.quote("ACME");
        fabric.advance(Duration.ofSeconds(10));
        assertThat(pricing().state()).isEqualTo(EndpointStatus.State.DOWN);
        fabric.application().restoreLink();
        fabric.advance(Duration.ofSeconds(6));

        assertThat(quote.join()).isEqualTo(new Quote(7));
        assertThat(pricing.received()).hasSize(2);
    }

    @Test
    void silentPeerIsFoundAndTheNextTakesOver() {
        StubPeer first = fabric.stubPeer("pricing", 0).reply("quote", new Quote(1));
        assertThat(shop.quote("ACME").join().cents()).isEqualTo(1);
        fabric.stubPeer("pricing", 1).reply("quote", new Quote(2));

        first.dropAllPackets();
        fabric.advance(Duration.ofSeconds(6));

        assertThat(shop.quote("ACME").join().cents()).isEqualTo(2);
    }

    @Test
    void restartedPeerFailsWhatItHadAndAnswersAgain() {
        StubPeer pricing = fabric.stubPeer("pricing").hang("quote");
        CompletableFuture<Quote> taken = shop.quote("ACME");
        pricing.awaitReceived(1);

        pricing.reply("quote", new Quote(3)).restart();

        assertThat(failureOf(taken).outcome()).isEqualTo(Outcome.UNKNOWN);
        assertThat(shop.quote("ACME").join().cents()).isEqualTo(3);
    }

    @Test
    void twoContextsShareTheFabric() {
        FabricApplication warehouse = fabric.start(Warehouse.class, "--spring.profiles.active=warehouse");
        rdma.request("stock", "count", "", Integer.class).join();
        assertThat(rdma.request("stock", "count", "", Integer.class).join()).isEqualTo(2);

        warehouse.restart();

        assertThat(rdma.request("stock", "count", "", Integer.class).join()).isEqualTo(1);
        fabric.reset();
        assertThat(warehouse.context().isActive()).isFalse();
    }

    @Test
    void defaultInstanceIdsAreMadeAsInProduction() {
        RdmaEndpoint stock = fabric.start(Warehouse.class, "--spring.profiles.active=warehouse")
                .context()
                .getBean(RdmaEndpoints.class)
                .get("stock");
        for (int i = 0; i < 2; i++) {
            fabric.startAt(
                            "one-host.example",
                            Warehouse.class,
                            "--spring.profiles.active=customer",
                            "--rdma.endpoints.stock.connect=localhost:7500")
                    .context()
                    .getBean(RdmaTemplate.class)
                    .send("stock", "count", "")
                    .join();
        }
        assertThat(stock.peers())
                .map(RdmaPeer::instanceId)
                .filteredOn(id -> id.startsWith("one-host.example/"))
                .hasSize(2)
                .doesNotHaveDuplicates();
    }

    @Test
    void aResetFreesAnAddressForWhoeverComesNext() {
        fabric.stubPeer("stock").reply("count", 7);
        assertThat(rdma.request("stock", "count", "", Integer.class).join()).isEqualTo(7);

        for (int round = 0; round < 2; round++) {
            fabric.reset();
            fabric.start(Warehouse.class, "--spring.profiles.active=warehouse");
            assertThat(rdma.request("stock", "count", "", Integer.class).join()).isEqualTo(1);
        }

        fabric.reset();
        fabric.stubPeer("stock").reply("count", 8);
        assertThat(rdma.request("stock", "count", "", Integer.class).join()).isEqualTo(8);
    }

    @Test
    void droppedDatagramsAreCountedByAStubInTheGroup() {
        StubPeer member = fabric.stubPeer("ticks");
        fabric.advance(Duration.ofMillis(100));
        rdma.send("ticks", "tick", "first").join();
        member.awaitReceived(1);

        fabric.dropPackets(1);
        rdma.send("ticks", "tick", "lost").join();
        fabric.advance(Duration.ZERO);
        fabric.dropPackets(0);
        rdma.send("ticks", "tick", "last").join();

        assertThat(member.awaitReceived(2))
                .extracting(message -> message.payload(String.class))
                .containsExactly("first", "last");
        assertThat(member.endpoint().counters().messagesLost()).isEqualTo(1);
    }

    @Test
    void aCutLinkIsAnnouncedForEachDevice() throws Exception {
        fabric.application().cutLink();
        assertBothDevicesAnnounce(DeviceEvent.Type.PORT_DOWN);

        fabric.application().restoreLink();
        assertBothDevicesAnnounce(DeviceEvent.Type.PORT_UP);
    }

    private void assertBothDevicesAnnounce(DeviceEvent.Type type) throws InterruptedException {
        assertThat(Arrays.asList(
                        shop.deviceEvents.poll(10, TimeUnit.SECONDS), shop.deviceEvents.poll(10, TimeUnit.SECONDS)))
                .containsExactlyInAnyOrder(new DeviceEvent("fast", type, 1), new DeviceEvent("slow", type, 1));
    }
}
