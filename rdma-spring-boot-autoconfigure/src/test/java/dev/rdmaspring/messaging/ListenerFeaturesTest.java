package dev.rdmaspring.messaging;

import static dev.rdmaspring.Apps.failureOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rdmaspring.Apps;
import dev.rdmaspring.messaging.RdmaListenerContainer.State;
import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.RdmaTransport;
import dev.rdmaspring.transport.Reason;
import jakarta.validation.Valid;
import jakarta.validation.constraints.Positive;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.ApplicationRunner;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.retry.RetryPolicy;
import org.springframework.messaging.Message;
import org.springframework.messaging.support.MessageBuilder;
import reactor.core.publisher.Mono;

@Timeout(30)
class ListenerFeaturesTest {
    record Item(@Positive int count) {}

    static class Shop {
        final BlockingQueue<String> calls = new LinkedBlockingQueue<>();
        final Semaphore gate = new Semaphore(0);
        final CompletableFuture<String> pending = new CompletableFuture<>();

        @Bean
        static RdmaErrorHandler twice() {
            return RdmaErrorHandler.retrying(
                    RetryPolicy.builder()
                            .maxRetries(2)
                            .delay(Duration.ofMillis(5))
                            .build(),
                    failure -> "recovered " + new String(failure.message().getPayload(), StandardCharsets.UTF_8)
                            + " after " + failure.attempts());
        }

        @Bean
        static RdmaErrorHandler hourly() {
            return RdmaErrorHandler.retrying(
                    RetryPolicy.builder().delay(Duration.ofHours(1)).build());
        }

        @RdmaListener(endpoint = "shop", route = "ping")
        void ping() {}

        @RdmaListener(
                endpoint = "${e:shop}",
                route = "${r:a}",
                id = "${i:first}",
                group = "${g:ab}",
                concurrency = "${c:1}",
                autoStartup = "${s:FALSE}",
                errorHandler = "${h:}",
                batch = "${b:}")
        @RdmaListener(endpoint = "shop", route = "b", group = "ab")
        @RdmaListener(endpoint = "shop", route = "c", group = "cd", concurrency = "2", autoStartup = "false")
        @RdmaListener(endpoint = "shop", route = "d", group = "cd", concurrency = "2")
        @RdmaListener(endpoint = "shop", route = "inline", dispatch = Dispatch.INLINE, autoStartup = "false")
        void note(String text) {
            calls.add(text);
        }

        @RdmaListener(endpoint = "shop", route = "keyed", concurrency = "3")
        void keyed(String text) throws InterruptedException {
            if (text.equals("slow")) {
                calls.add("entered");
                gate.acquire();
            }
            calls.add(text);
        }

        @RdmaListener(endpoint = "shop", route = "batch", batch = "3", autoStartup = "false")
        @RdmaListener(endpoint = "shop", route = "batch2", batch = "3", autoStartup = "false", errorHandler = "twice")
        List<Object> batch(@Valid List<Item> items) {
            calls.add(items.stream().map(Item::count).toList().toString());
            if (items.contains(new Item(99))) {
                throw new IllegalStateException("poison");
            }
            return items.stream()
                    .<Object>map(item ->
                            item.count() == 13 ? new RdmaListenerException("UNLUCKY", "No.") : "got " + item.count())
                    .toList();
        }

        @RdmaListener(endpoint = "shop", route = "array")
        int array(@Valid List<Item> items) {
            return items.size();
        }

        @RdmaListener(endpoint = "shop", route = "mono")
        Mono<String> mono(String text) {
            return switch (text) {
                case "none" -> Mono.empty();
                case "bad" -> Mono.error(new RdmaListenerException("BAD", "No."));
                default -> Mono.fromFuture(pending);
            };
        }

        @RdmaListener(endpoint = "shop", route = "sync", errorHandler = "twice")
        @RdmaListener(endpoint = "shop", route = "syncInline", errorHandler = "twice", dispatch = Dispatch.INLINE)
        @RdmaListener(endpoint = "shop", route = "late", errorHandler = "hourly")
        String failing(String text) {
            calls.add(text);
            if (text.equals("bad")) {
                throw new IllegalStateException("down");
            }
            return text;
        }

        @RdmaListener(endpoint = "shop", route = "async", errorHandler = "twice")
        @RdmaListener(endpoint = "shop", route = "asyncKeyed", errorHandler = "twice", concurrency = "4")
        Mono<String> failingLater(String text) {
            return Mono.delay(Duration.ofMillis(2)).map(tick -> failing(text));
        }

        @RdmaListener(endpoint = "shop", route = "bytes", errorHandler = "twice")
        void scribble(byte[] bytes) {
            calls.add(Character.toString(bytes[0]++));
            throw new IllegalStateException("down");
        }

        @SuppressWarnings("ByteBufferBackingArray") // A listener's buffer wraps a whole array.
        @RdmaListener(endpoint = "shop", route = "buffer", errorHandler = "twice")
        void scribble(ByteBuffer buffer) {
            scribble(buffer.array());
        }

        @RdmaListener(endpoint = "shop", route = "message", errorHandler = "twice")
        void scribble(Message<byte[]> message) {
            scribble(message.getPayload());
        }

        @RdmaListener(endpoint = "shop", route = "thread")
        String thread() {
            return Thread.currentThread().toString();
        }
    }

    private ConfigurableApplicationContext server;
    private ConfigurableApplicationContext client;
    private Shop shop;

    private void start(String... properties) {
        server = Apps.server(Shop.class, properties);
        client = Apps.client(server, Apps.NoBeans.class);
        shop = server.getBean(Shop.class);
    }

    @AfterEach
    void close() {
        if (server != null) {
            shop.gate.release();
            client.close();
            server.close();
        }
    }

    private CompletableFuture<String> ask(String route, Object payload) {
        return client.getBean(RdmaTemplate.class).request("shop", route, payload, String.class);
    }

    private CompletableFuture<String> ask(String route, String key, String text) {
        return ask(
                route,
                MessageBuilder.withPayload(text).setHeader(RdmaHeaders.KEY, key).build());
    }

    private RdmaListenerContainer container(String id) {
        return server.getBean(RdmaListenerRegistry.class).container(id);
    }

    /** Round trips on another lane: enough for earlier messages to be granted a window and then arrive. */
    private void letArrive() {
        for (int i = 0; i < 3; i++) {
            ask("ping", "").join();
        }
    }

    @Test
    void aBusyKeyHoldsUpOnlyItself() throws Exception {
        start();
        var slow = ask("keyed", "x", "slow");
        var next = ask("keyed", "x", "next");
        assertThat(shop.calls.take()).isEqualTo("entered");
        ask("keyed", "y", "other").join();
        assertThat(container("shop.keyed").stop(Duration.ofMillis(5))).isFalse();
        assertThat(container("shop.keyed").running()).isEqualTo(1);
        shop.gate.release();
        slow.join();
        assertThat(container("shop.keyed").stop(Duration.ofSeconds(10))).isTrue();
        assertThat(shop.calls).containsExactly("other", "slow");
        container("shop.keyed").start();
        next.join();
        assertThat(shop.calls).containsExactly("other", "slow", "next");
    }

    @Test
    void aStoppedMemberHoldsWhatFollowsItAndLosesNothing() {
        start();
        ask("b", "1").join();
        var held = List.of(ask("a", "2"), ask("b", "3"));
        letArrive();
        container("first").resume();
        assertThat(container("first").state()).isEqualTo(State.STOPPED);
        assertThat(container("shop.b").state()).isEqualTo(State.RUNNING);
        assertThat(shop.calls).containsExactly("1");
        container("shop.b").pause();
        container("first").start();
        held.get(0).join();
        letArrive();
        assertThat(container("shop.b").state()).isEqualTo(State.PAUSED);
        assertThat(shop.calls).containsExactly("1", "2");
        container("shop.b").resume();
        held.get(1).join();
        assertThat(shop.calls).containsExactly("1", "2", "3");
    }

    @Test
    void inAConcurrentGroupAStoppedMemberHoldsOnlyItsKeys() {
        start();
        var held = List.of(ask("c", "x", "1"), ask("d", "x", "2"));
        ask("d", "y", "other").join();
        container("shop.c").start();
        held.forEach(CompletableFuture::join);
        assertThat(shop.calls).containsExactly("other", "1", "2");
    }

    @Test
    void anInlineListenerWaitsToBeStarted() {
        start();
        var held = ask("inline", "1");
        letArrive();
        assertThat(shop.calls).isEmpty();
        container("shop.inline").start();
        held.join();
        assertThat(shop.calls).containsExactly("1");
    }

    private List<CompletableFuture<String>> queueAndStart(String route, Object... payloads) {
        var replies =
                Arrays.stream(payloads).map(payload -> ask(route, payload)).toList();
        letArrive();
        container("shop." + route).start();
        return replies;
    }

    @Test
    void eachMessageOfABatchHasItsOwnOutcome() {
        start();
        var replies = queueAndStart("batch", new Item(1), new Item(13), new Item(2), "{", new Item(-1), new Item(3));
        assertThat(replies.get(0).join()).isEqualTo("got 1");
        assertThat(failureOf(replies.get(1)).errorCode()).isEqualTo("UNLUCKY");
        assertThat(replies.get(2).join()).isEqualTo("got 2");
        assertThat(failureOf(replies.get(3)).reason()).isEqualTo(Reason.CONVERSION);
        assertThat(failureOf(replies.get(4)).errorCode()).isEqualTo("INVALID");
        assertThat(replies.get(5).join()).isEqualTo("got 3");
        assertThat(shop.calls).containsExactly("[1, 13, 2]", "[3]");
    }

    @Test
    void aBatchThatThrowsIsRetriedOneByOneInOrder() {
        start();
        var replies = queueAndStart("batch2", new Item(1), new Item(99), new Item(2), new Item(3));
        assertThat(replies.stream().map(CompletableFuture::join))
                .containsExactly("got 1", "recovered {\"count\":99} after 3", "got 2", "got 3");
        assertThat(shop.calls).containsExactly("[1, 99, 2]", "[1]", "[99]", "[99]", "[2]", "[3]");
    }

    @Test
    void withoutBatchAListIsOneArrayWhoseElementsAreValidated() {
        start();
        assertThat(ask("array", List.of(new Item(1), new Item(2))).join()).isEqualTo("2");
        assertThat(failureOf(ask("array", List.of(new Item(0))))).hasMessageContaining("not valid: count");
    }

    @Test
    void aMonoFreesTheThreadAndRepliesLater() {
        start();
        var later = ask("mono", "later");
        assertThat(ask("mono", "none").join()).isNull();
        assertThat(failureOf(ask("mono", "bad")).errorCode()).isEqualTo("BAD");
        shop.pending.complete("now");
        assertThat(later.join()).isEqualTo("now");
    }

    @ParameterizedTest
    @ValueSource(strings = {"sync", "syncInline", "async", "asyncKeyed"})
    void aRetryKeepsItsPlace(String route) {
        start();
        var bad = ask(route, "x", "bad");
        assertThat(ask(route, "x", "good").join()).isEqualTo("good");
        assertThat(bad.join()).isEqualTo("recovered bad after 3");
        assertThat(shop.calls).containsExactly("bad", "bad", "bad", "good");
    }

    @Test
    void noRetryIsPlannedPastTheSendersDeadline() {
        start();
        assertThat(failureOf(ask("late", "bad"))).hasMessageContaining("IllegalStateException");
        assertThat(shop.calls).containsExactly("bad");
    }

    @Test
    @EnabledForJreRange(min = JRE.JAVA_21)
    void listenersUseVirtualThreadsWhenSpringDoes() {
        start("spring.threads.virtual.enabled=true");
        assertThat(ask("thread", "").join()).startsWith("VirtualThread");
    }

    static class Tenant {
        @RdmaListener(endpoint = "any", route = "hello")
        String hello(String name) {
            return "hello " + name;
        }
    }

    @Test
    void anObjectCanBeRegisteredAtRunTime() {
        start();
        RdmaListenerRegistry registry = server.getBean(RdmaListenerRegistry.class);
        assertThat(registry.register(new Tenant(), "shop")).containsExactly(container("shop.hello"));
        letArrive();
        assertThat(ask("hello", "you").join()).isEqualTo("hello you");
        assertThatThrownBy(() -> registry.register(new Tenant(), "shop"))
                .hasMessageContainingAll("Tenant.hello", "same endpoint and route");
    }

    static class SelfCalling extends Tenant {
        String heard;

        @Override
        @RdmaListener(endpoint = "shop", route = "hello")
        String hello(String name) {
            return super.hello(name);
        }

        @Bean
        ApplicationRunner runner(RdmaTransport transport, RdmaTemplate rdma, RdmaEndpoints endpoints) {
            return arguments -> {
                transport
                        .endpoint(EndpointSettings.builder("self")
                                .connect(List.of(endpoints.get("shop").localAddress()))
                                .build())
                        .start();
                heard = rdma.request("self", "hello", "runner", String.class).join();
            };
        }
    }

    @Test
    void aRunnerCanCallItsOwnListeners() {
        try (var app = Apps.server(SelfCalling.class)) {
            assertThat(app.getBean(SelfCalling.class).heard).isEqualTo("hello runner");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void whatFollowsAHeldMessageRunsOnceThatIsWithdrawn(boolean byDeadline) throws Exception {
        start();
        ask("b", "1").join();
        var held = client.getBean(RdmaTemplate.class)
                .to("shop", "a")
                .timeout(Duration.ofMillis(byDeadline ? 200 : 30_000))
                .send("2");
        var next = ask("b", "3");
        letArrive();
        if (!byDeadline) {
            held.cancel(false);
        }

        next.get(5, TimeUnit.SECONDS);
        assertThat(shop.calls).containsExactly("1", "3");
    }

    @ParameterizedTest
    @ValueSource(strings = {"bytes", "buffer", "message"})
    void eachAttemptGetsThePayloadAsItArrived(String route) {
        start();
        String large = "a".repeat(1 << 20);

        assertThat(ask(route, large).join()).startsWith("recovered aaa");
        assertThat(shop.calls).containsExactly("a", "a", "a");
    }
}
