package dev.rdmaspring.messaging;

import static dev.rdmaspring.Apps.failureOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rdmaspring.Apps;
import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaPayload;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.Reason;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.messaging.Message;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.messaging.handler.annotation.Headers;
import org.springframework.messaging.support.GenericMessage;
import org.springframework.messaging.support.MessageBuilder;

class MessagingTest {
    private static ConfigurableApplicationContext server;
    private static ConfigurableApplicationContext client;
    private static RdmaTemplate rdma;
    private static Shop shop;

    record Order(String itemName, int count) {}

    static class Unwritable {
        public String getValue() {
            throw new IllegalStateException("no value today");
        }
    }

    static class Shop {
        final List<String> journal = new CopyOnWriteArrayList<>();
        final CyclicBarrier meeting = new CyclicBarrier(3);
        final CompletableFuture<String> later = new CompletableFuture<>();

        @RdmaListener(endpoint = "shop", route = "${shop.route:double}")
        Order twice(Order order) {
            return new Order(order.itemName(), order.count() * 2);
        }

        @RdmaListener(endpoint = "shop", route = "total")
        int total(List<Order> orders) {
            return orders.stream().mapToInt(Order::count).sum();
        }

        @RdmaListener(endpoint = "shop", route = "bytes")
        byte[] bytes(byte[] payload) {
            return payload;
        }

        @RdmaListener(endpoint = "shop", route = "buffer")
        ByteBuffer buffer(ByteBuffer payload) {
            return payload;
        }

        @RdmaListener(endpoint = "shop", route = "borrow", dispatch = Dispatch.INLINE)
        int borrow(RdmaPayload payload) {
            return payload.payload().remaining();
        }

        @RdmaListener(endpoint = "shop", route = "nothing")
        Optional<String> nothing() {
            return Optional.empty();
        }

        @RdmaListener(endpoint = "shop", route = "who")
        String who(
                @Header String tenant,
                @Header(name = "limit", defaultValue = "7") int limit,
                @Header(name = "note", required = false) String note,
                RdmaPeer peer) {
            return String.join(" ", tenant, "" + limit, note, peer.instanceId());
        }

        @RdmaListener(endpoint = "shop", route = "headers")
        String headers(@Headers Map<String, Object> headers) {
            return new TreeMap<>(headers).toString();
        }

        @RdmaListener(endpoint = "shop", route = "message")
        Message<String> message(Message<Order> message) {
            return MessageBuilder.withPayload(message.getPayload().itemName())
                    .setHeader("seen", message.getHeaders().get("tenant"))
                    .build();
        }

        @RdmaListener(endpoint = "shop", route = "reserve", group = "orders")
        void reserve(String id) {
            journal.add("reserve " + id);
        }

        @RdmaListener(endpoint = "shop", route = "cancel", group = "orders")
        void cancel(String id) {
            journal.add("cancel " + id);
        }

        @RdmaListener(endpoint = "shop", route = "meet", concurrency = "3")
        int meet() throws Exception {
            return meeting.await(10, TimeUnit.SECONDS);
        }

        @RdmaListener(endpoint = "shop", route = "later")
        CompletableFuture<String> later(boolean succeed) {
            return succeed
                    ? later
                    : CompletableFuture.supplyAsync(() -> {
                        throw new RdmaListenerException("LATE", "too late");
                    });
        }

        @RdmaListener(endpoint = "shop", route = "throw")
        void fail() throws IOException {
            throw new IOException("cannot save", new IllegalStateException("disk full"));
        }

        @RdmaListener(endpoint = "shop", route = "refuse")
        void refuse() {
            throw new RdmaListenerException("SOLD_OUT", "none left");
        }

        @RdmaListener(endpoint = "shop", route = "unwritable")
        Unwritable unwritable() {
            return new Unwritable();
        }
    }

    static class Inbox {
        @RdmaListener(endpoint = "shop")
        String any(String text, @Header(RdmaHeaders.ROUTE) String route) {
            return route + ":" + text;
        }

        @RdmaListener(endpoint = "shop", route = "own")
        String own() {
            return "mine";
        }
    }

    @BeforeAll
    static void start() {
        String naming = "spring.jackson.property-naming-strategy=SNAKE_CASE";
        server = Apps.server(Shop.class, naming, "rdma.endpoints.shop.include-error-message=true");
        client = Apps.client(server, Inbox.class, naming, "rdma.endpoints.shop.max-message-size=1MB");
        rdma = client.getBean(RdmaTemplate.class);
        shop = server.getBean(Shop.class);
    }

    @AfterAll
    static void stop() {
        client.close();
        server.close();
    }

    @AfterEach
    void theNextRequestWorks() {
        assertThat(ask("double", new Order("nail", 2), Order.class)).isEqualTo(new Order("nail", 4));
    }

    private static <T> T ask(String route, Object payload, Class<T> type) {
        return rdma.request("shop", route, payload, type).join();
    }

    private static RdmaSendException assertFails(String route, Object payload, Outcome outcome, Reason reason) {
        RdmaSendException failure = failureOf(rdma.request("shop", route, payload, Order.class));
        assertThat(failure.reason()).isEqualTo(reason);
        assertThat(failure.outcome()).isEqualTo(outcome);
        return failure;
    }

    @Test
    void objectsTravelAsTheApplicationsOwnJson() {
        assertThat(ask("bytes", new Order("nail", 2), String.class)).isEqualTo("{\"item_name\":\"nail\",\"count\":2}");
        assertThat(ask("total", List.of(new Order("a", 2), new Order("b", 3)), int.class))
                .isEqualTo(5);
    }

    @Test
    void bytesAndTextTravelAsTheyAre() {
        byte[] large = new byte[1 << 20];
        new Random(1).nextBytes(large);
        assertThat(ask("bytes", large, byte[].class)).isEqualTo(large);
        assertThat(ask("bytes", "größe", byte[].class)).isEqualTo("größe".getBytes(UTF_8));
        ByteBuffer tail = ByteBuffer.wrap("abcdef".getBytes(UTF_8)).position(2);
        assertThat(ask("buffer", tail, String.class)).isEqualTo("cdef");
        assertThat(ask("buffer", new GenericMessage<>(tail), ByteBuffer.class)).isEqualTo(tail);
        assertThat(ask("borrow", tail, Integer.class)).isEqualTo(4);
    }

    @Test
    void noValueDiffersFromZeroBytes() {
        assertThat(ask("nothing", "", byte[].class)).isNull();
        assertThat(ask("bytes", "", byte[].class)).isEmpty();
    }

    @Test
    void headersReachTheirParameters() {
        MessageBuilder<String> message = MessageBuilder.withPayload("").setHeader("tenant", "acme");
        assertThat(ask("who", message.build(), String.class)).isEqualTo("acme 7 null client");
        assertThat(ask("who", message.setHeader("limit", 9).build(), String.class))
                .isEqualTo("acme 9 null client");
        assertThat(assertFails(
                        "who", message.setHeader("limit", "lots").build(), Outcome.FAILED_REMOTELY, Reason.CONVERSION))
                .hasMessageContaining("'limit'");
        assertThat(assertFails("who", "", Outcome.FAILED_REMOTELY, Reason.CONVERSION))
                .hasMessageContaining("'tenant'");
    }

    @Test
    void onlyTheUsersHeadersTravel() {
        assertThat(ask("headers", new Order("a", 1), String.class)).isEqualTo("{rdma_route=headers}");
        assertThat(ask("headers", new GenericMessage<>("", Map.of("a", "b")), String.class))
                .isEqualTo("{a=b, rdma_route=headers}");
    }

    @Test
    void aReplyCarriesHeaders() {
        Message<?> reply =
                ask("message", new GenericMessage<>(new Order("nail", 1), Map.of("tenant", "acme")), Message.class);
        assertThat(reply.getPayload()).isEqualTo("nail".getBytes(UTF_8));
        assertThat(reply.getHeaders()).containsEntry("seen", "acme");
    }

    @Test
    void aServerReachesItsClientsCatchAll() {
        ask("bytes", "connected", String.class);
        RdmaTemplate push = server.getBean(RdmaTemplate.class);
        assertThat(push.request("shop", "news", "hello", String.class).join()).isEqualTo("news:hello");
        assertThat(push.request("shop", "own", "", String.class).join()).isEqualTo("mine");
    }

    @Test
    void routesOfOneGroupKeepOneOrder() {
        List<String> sent = new ArrayList<>();
        List<CompletableFuture<Void>> results = new ArrayList<>();
        for (int i = 0; i < 1000; i++) {
            String route = i % 2 == 0 ? "reserve" : "cancel";
            sent.add(route + " " + i);
            results.add(rdma.send("shop", route, "" + i));
        }
        results.forEach(CompletableFuture::join);
        assertThat(shop.journal).isEqualTo(sent);
    }

    @Test
    void aConcurrentListenerRunsCallsTogether() {
        List<CompletableFuture<Integer>> arrivals = Stream.generate(
                        () -> rdma.request("shop", "meet", "", Integer.class))
                .limit(3)
                .toList();
        assertThat(arrivals.stream().map(CompletableFuture::join)).containsExactlyInAnyOrder(0, 1, 2);
    }

    @Test
    void aFutureResultFreesTheListenerAndRepliesLater() {
        CompletableFuture<String> first = rdma.request("shop", "later", true, String.class);
        assertThat(assertFails("later", false, Outcome.FAILED_REMOTELY, Reason.LISTENER)
                        .errorCode())
                .isEqualTo("LATE");
        assertThat(first).isNotDone();
        shop.later.complete("now");
        assertThat(first.join()).isEqualTo("now");
    }

    @Test
    void anUnknownRouteFails() {
        RdmaSendException failure = failureOf(rdma.request("shop", "nowhere", "", String.class));
        assertThat(failure.reason()).isEqualTo(Reason.NO_SUCH_ROUTE);
        assertThat(failure).hasMessageContaining("nowhere");
    }

    @ParameterizedTest
    @ValueSource(strings = {"not json", "", "null", "[1]"})
    void aPayloadThatDoesNotConvertFails(String payload) {
        assertThat(assertFails("double", payload, Outcome.FAILED_REMOTELY, Reason.CONVERSION))
                .hasMessageContaining("Order");
    }

    @Test
    void conversionCanAlsoFailBeforeSendingAndInTheReply() {
        assertThat(assertFails("bytes", new Unwritable(), Outcome.NOT_SENT, Reason.CONVERSION))
                .hasMessageContaining("no value today");
        assertThat(assertFails("unwritable", "", Outcome.FAILED_REMOTELY, Reason.CONVERSION))
                .hasMessageContaining("no value today");
        assertThat(failureOf(rdma.request("shop", "bytes", "not json", Order.class))
                        .reason())
                .isEqualTo(Reason.CONVERSION);
    }

    @Test
    void aListenersExceptionReachesTheCallerWithItsCause() {
        assertThat(assertFails("throw", "", Outcome.FAILED_REMOTELY, Reason.LISTENER))
                .hasMessageContainingAll("IOException", "cannot save", "disk full");
        RdmaSendException refusal = assertFails("refuse", "", Outcome.FAILED_REMOTELY, Reason.LISTENER);
        assertThat(refusal).hasMessageContaining("none left");
        assertThat(refusal.errorCode()).isEqualTo("SOLD_OUT");
    }

    @Test
    void aMessageOverTheLimitIsRefusedBeforeItIsSent() {
        assertFails("bytes", new byte[(1 << 20) + 1], Outcome.NOT_SENT, Reason.TOO_LARGE);
    }

    @Test
    void anUnknownEndpointNamesTheKnownOnes() {
        assertThatThrownBy(() -> rdma.send("shoppe", "bytes", "")).hasMessageContainingAll("'shoppe'", "[shop]");
    }
}
