package dev.rdmaspring.messaging;

import static dev.rdmaspring.Apps.failureOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.Apps;
import dev.rdmaspring.transport.Dispatch;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.retry.RetryPolicy;
import reactor.core.publisher.Mono;

@Timeout(30)
class AsynchronousListenerTest {
    static class Shop {
        final BlockingQueue<String> started = new LinkedBlockingQueue<>();
        final BlockingQueue<Boolean> cancelledOnLoop = new LinkedBlockingQueue<>();
        final BlockingQueue<Throwable> recovered = new LinkedBlockingQueue<>();
        final Map<String, CompletableFuture<String>> cache = new ConcurrentHashMap<>();
        final CompletableFuture<CompletableFuture<String>> outer = new CompletableFuture<>() {
            @Override
            public boolean cancel(boolean mayInterruptIfRunning) {
                return false;
            }
        };
        final AtomicInteger unfinished = new AtomicInteger();
        final AtomicInteger peak = new AtomicInteger();

        @Bean
        RdmaErrorHandler slowly() {
            return RdmaErrorHandler.retrying(
                    RetryPolicy.builder().delay(Duration.ofSeconds(20)).build(), failure -> {
                        recovered.add(failure.cause());
                        return Mono.never();
                    });
        }

        @RdmaListener(endpoint = "shop", route = "mono", concurrency = "1")
        @RdmaListener(endpoint = "shop", route = "inline", concurrency = "1", dispatch = Dispatch.INLINE)
        @RdmaListener(endpoint = "shop", route = "handled", errorHandler = "slowly")
        @RdmaListener(endpoint = "shop", route = "handled2", errorHandler = "slowly", concurrency = "2")
        Mono<String> lookUp(String text) {
            if (text.equals("now")) {
                return Mono.just("found");
            }
            // A Mono that is never subscribed to has nothing to cancel, so it starts only then.
            return Mono.defer(() -> {
                started.add(text);
                return text.equals("bad")
                        ? Mono.error(new IllegalStateException())
                        : Mono.<String>never()
                                .doOnCancel(() -> cancelledOnLoop.add(
                                        Thread.currentThread().getName().startsWith("rdma-loop")));
            });
        }

        @RdmaListener(endpoint = "shop", route = "whole", concurrency = "1", batch = "4")
        Mono<List<String>> whole(List<String> texts) {
            return lookUp(texts.get(0)).map(List::of);
        }

        @RdmaListener(endpoint = "shop", route = "elements", concurrency = "1", batch = "4")
        List<Mono<String>> elements(List<String> texts) {
            return texts.stream().map(this::lookUp).toList();
        }

        @RdmaListener(endpoint = "shop", route = "nested", concurrency = "1")
        CompletionStage<Optional<Mono<CompletableFuture<Mono<String>>>>> nested(String text) {
            return CompletableFuture.completedStage(Optional.of(
                    Mono.delay(Duration.ofMillis(1)).map(tick -> CompletableFuture.completedFuture(lookUp(text)))));
        }

        @RdmaListener(endpoint = "shop", route = "late")
        CompletionStage<CompletableFuture<String>> late() {
            return outer;
        }

        @RdmaListener(endpoint = "shop", route = "cached")
        CompletableFuture<String> cached(String key) {
            return cache.computeIfAbsent(key, unused -> new CompletableFuture<>());
        }

        @RdmaListener(endpoint = "shop", route = "one", concurrency = "1")
        @RdmaListener(endpoint = "shop", route = "threeInline", concurrency = "3", dispatch = Dispatch.INLINE)
        @RdmaListener(endpoint = "shop", route = "unset")
        Mono<Integer> count() {
            peak.accumulateAndGet(unfinished.incrementAndGet(), Math::max);
            return Mono.delay(Duration.ofMillis(2)).map(tick -> unfinished.decrementAndGet());
        }

        @RdmaListener(endpoint = "shop", route = "oneBatch", concurrency = "1", batch = "2")
        Mono<Void> countBatches(List<String> texts) {
            return count().then();
        }
    }

    private static ConfigurableApplicationContext server;
    private static ConfigurableApplicationContext client;
    private static Shop shop;

    @BeforeAll
    static void start() {
        server = Apps.server(Shop.class);
        client = Apps.client(server, Apps.NoBeans.class);
        shop = server.getBean(Shop.class);
    }

    @AfterAll
    static void close() {
        client.close();
        server.close();
    }

    private static RdmaSender to(String route) {
        return client.getBean(RdmaTemplate.class).to("shop", route);
    }

    private static int running(String route) {
        return server.getBean(RdmaListenerRegistry.class)
                .container("shop." + route)
                .running();
    }

    private static void until(Callable<Boolean> condition) {
        await().pollInterval(Duration.ofMillis(2)).until(condition);
    }

    @ParameterizedTest
    @ValueSource(strings = {"mono", "inline", "whole", "elements", "nested"})
    void aResultThatNobodyWaitsForIsCancelledOffTheLoopAndTheRouteGoesOn(String route) throws Exception {
        assertThat(to(route).request("now", String.class).join()).isEqualTo("found");
        var stuck = to(route).request("never", String.class);
        shop.started.take();
        stuck.cancel(false);
        assertThat(shop.cancelledOnLoop.take()).isFalse();
        assertThat(to(route).request("now", String.class).join()).isEqualTo("found");
    }

    @Test
    void atTheDeadlineTheRecovererStillRunsAndCannotHoldTheRoute() throws Exception {
        assertThat(to("handled").request("now", String.class).join()).isEqualTo("found");
        failureOf(to("handled").timeout(Duration.ofMillis(300)).request("never", String.class));
        shop.started.take();
        shop.cancelledOnLoop.take();
        assertThat(shop.recovered.take()).isInstanceOf(CancellationException.class);
        assertThat(to("handled").request("now", String.class).join()).isEqualTo("found");
    }

    @Test
    void aBackOffIsOutsideTheConcurrencyAndEndsWithItsSender() throws Exception {
        var waiting = List.of(to("handled2").send("bad"), to("handled2").send("bad"));
        shop.started.take();
        shop.started.take();
        assertThat(to("handled2")
                        .timeout(Duration.ofSeconds(10))
                        .request("now", String.class)
                        .join())
                .isEqualTo("found");

        waiting.forEach(call -> call.cancel(false));
        until(() -> running("handled2") == 0);
        assertThat(List.of(shop.recovered.remove(), shop.recovered.remove()))
                .hasOnlyElementsOfType(IllegalStateException.class);
        assertThat(shop.recovered).isEmpty();
    }

    @Test
    void aFutureThatTurnsUpAfterItsSenderHasLeftIsCancelled() {
        var call = to("late").request("", String.class);
        until(() -> running("late") == 1);
        call.cancel(false);
        until(() -> running("late") == 0);

        var inner = new CompletableFuture<String>();
        shop.outer.complete(inner);
        assertThat(inner).isCancelled();
    }

    @Test
    void aFutureThatCallsShareIsCancelledOnlyWhenAllHaveLeft() {
        var calls = List.of("a", "a", "b", "b").stream()
                .map(key -> to("cached").request(key, String.class))
                .toList();
        until(() -> running("cached") == 4 && shop.cache.size() == 2);
        calls.subList(1, 4).forEach(call -> call.cancel(false));
        until(() -> running("cached") == 1);

        assertThat(shop.cache.get("b")).isCancelled();
        shop.cache.get("a").complete("loaded");
        assertThat(calls.get(0).join()).isEqualTo("loaded");
    }

    @ParameterizedTest
    @CsvSource({"one, , 1, 1", "oneBatch, , 1, 1", "threeInline, , 2, 3", "unset, , 2, 50", "unset, key, 1, 1"})
    void unfinishedResultsStayWithinTheConcurrency(String route, String key, int least, int most) {
        shop.peak.set(0);
        RdmaSender sender = key == null ? to(route) : to(route).header(RdmaHeaders.KEY, key);
        IntStream.range(0, 50).mapToObj(i -> sender.send("")).toList().forEach(CompletableFuture::join);
        assertThat(shop.peak.get()).isBetween(least, most);
    }
}
