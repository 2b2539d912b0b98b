package dev.rdmaspring.messaging;

import static dev.rdmaspring.messaging.ServerAndClient.assertUnconverted;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.Apps;
import dev.rdmaspring.actuate.RdmaObservations;
import dev.rdmaspring.messaging.client.RdmaClientFactory;
import dev.rdmaspring.messaging.client.RdmaExchange;
import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaTransport;
import dev.rdmaspring.transport.Reason;
import io.micrometer.observation.ObservationRegistry;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.reactivestreams.Subscription;
import org.springframework.context.annotation.Bean;
import org.springframework.core.ParameterizedTypeReference;
import org.springframework.core.retry.RetryPolicy;
import org.springframework.messaging.Message;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.messaging.support.MessageBuilder;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.interceptor.TransactionAspectSupport;
import reactor.core.Disposable;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Mono;

/** {@link RdmaBuffer} as a payload, a parameter, a result and a reply, with tracing on. */
@Timeout(30)
class BufferMessagingTest {
    private static final int LARGE = 300_000;
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    @EnableTransactionManagement(proxyTargetClass = true)
    static class Shop {
        /** What listeners were given or have returned. The starter must close them all. */
        static final Queue<RdmaBuffer> handles = new ConcurrentLinkedQueue<>();

        static final BlockingQueue<Runnable> answers = new LinkedBlockingQueue<>();
        static final AtomicInteger attempts = new AtomicInteger();

        @Bean
        TransactionalBatchTest.Store store() {
            return new TransactionalBatchTest.Store();
        }

        @Bean
        RdmaErrorHandler twice() {
            return RdmaErrorHandler.retrying(
                    RetryPolicy.builder().maxRetries(2).delay(Duration.ZERO).build());
        }

        static RdmaBuffer noted(RdmaBuffer buffer) {
            handles.add(buffer);
            return buffer;
        }

        @RdmaListener(endpoint = "shop", route = "echo")
        @RdmaListener(endpoint = "shop", route = "inline", dispatch = Dispatch.INLINE)
        RdmaBuffer echo(RdmaBuffer payload) {
            return noted(payload);
        }

        @RdmaListener(endpoint = "shop", route = "own")
        Optional<RdmaBuffer> own(Optional<RdmaBuffer> payload) {
            return payload.map(buffer -> noted(buffer.retain()));
        }

        @RdmaListener(endpoint = "shop", route = "message")
        Message<RdmaBuffer> message(Message<RdmaBuffer> message) {
            return MessageBuilder.withPayload(noted(message.getPayload().retain()))
                    .setHeader("seen", message.getHeaders().get("tenant"))
                    .build();
        }

        @RdmaListener(endpoint = "shop", route = "mono")
        Mono<RdmaBuffer> mono(RdmaBuffer payload) {
            return Mono.delay(Duration.ofMillis(5)).map(tick -> noted(payload.retain()));
        }

        @RdmaListener(endpoint = "shop", route = "batch", batch = "8")
        List<RdmaBuffer> batch(List<RdmaBuffer> payloads) {
            return payloads.stream().map(each -> noted(each.retain())).toList();
        }

        @Transactional
        @RdmaListener(endpoint = "shop", route = "committed", batch = "8")
        List<RdmaBuffer> committed(List<RdmaBuffer> payloads) {
            return batch(payloads);
        }

        @Transactional
        @RdmaListener(endpoint = "shop", route = "rolledBack", batch = "8")
        List<RdmaBuffer> rolledBack(List<RdmaBuffer> payloads) {
            TransactionAspectSupport.currentTransactionStatus().setRollbackOnly();
            return batch(payloads);
        }

        @RdmaListener(endpoint = "shop", route = "surplus", batch = "8")
        List<RdmaBuffer> surplus(List<RdmaBuffer> payloads) {
            return batch(Collections.nCopies(payloads.size() + 1, payloads.get(0)));
        }

        @RdmaListener(endpoint = "shop", route = "badHeader")
        Message<RdmaBuffer> badHeader(RdmaBuffer payload) {
            return MessageBuilder.withPayload(noted(payload.retain()))
                    .setHeader("list", List.of())
                    .build();
        }

        @RdmaListener(endpoint = "shop", route = "retried", errorHandler = "twice")
        CompletableFuture<RdmaBuffer> retried(RdmaBuffer payload) {
            return CompletableFuture.supplyAsync(() -> {
                if (attempts.incrementAndGet() % 3 != 0) {
                    // The next attempt must not get the handle that this one closes.
                    payload.close();
                    throw new IllegalStateException("Not yet");
                }
                return noted(payload);
            });
        }

        @RdmaListener(endpoint = "shop", route = "closed")
        RdmaBuffer closed(RdmaBuffer payload) {
            try (RdmaBuffer own = payload.retain()) {
                return own;
            }
        }

        @RdmaListener(endpoint = "shop", route = "nested")
        List<RdmaBuffer> nested(RdmaBuffer payload) {
            return List.of(payload);
        }

        /** Its work cannot be cancelled, and ends when the test says so. */
        @RdmaListener(endpoint = "shop", route = "stubborn")
        CompletableFuture<RdmaBuffer> stubborn(RdmaBuffer payload) {
            RdmaBuffer result = noted(payload.retain());
            return new CompletableFuture<>() {
                @Override
                public boolean cancel(boolean interrupt) {
                    return !answers.add(() -> complete(result));
                }
            };
        }

        @RdmaListener(endpoint = "shop", route = "delayed")
        Mono<RdmaBuffer> delayed(RdmaBuffer payload) {
            return Mono.just(noted(payload.retain())).delayElement(Duration.ofMinutes(1));
        }
    }

    @RdmaExchange(endpoint = "shop")
    interface Client {
        @RdmaExchange("echo")
        RdmaBuffer echo(RdmaBuffer payload);

        @RdmaExchange("message")
        Mono<Message<RdmaBuffer>> message(Message<RdmaBuffer> payload, @Header("tenant") String tenant);
    }

    private static ServerAndClient apps;

    @BeforeAll
    static void start() {
        apps = ServerAndClient.of(Shop.class);
        ObservationRegistry registry = ObservationRegistry.create();
        registry.observationConfig().observationHandler(context -> true);
        apps.server().getBean(RdmaEndpoints.class).trace(new RdmaObservations(registry));
        apps.client().getBean(RdmaEndpoints.class).trace(new RdmaObservations(registry));
    }

    @AfterAll
    static void stop() {
        apps.close();
    }

    @AfterEach
    void everyHandleOfAListenerIsClosed() {
        try {
            until(() -> Shop.handles.stream().allMatch(BufferMessagingTest::isClosed));
        } finally {
            Shop.handles.clear();
        }
    }

    private static void until(Callable<Boolean> condition) {
        await().pollInterval(Duration.ofMillis(1)).until(condition);
    }

    private static boolean isClosed(RdmaBuffer buffer) {
        try {
            return buffer.memory() == null;
        } catch (IllegalStateException closed) {
            return true;
        }
    }

    private static byte[] pattern(int size) {
        byte[] bytes = new byte[size];
        new SplittableRandom(size).nextBytes(bytes);
        return bytes;
    }

    private static RdmaBuffer filled(int size) {
        RdmaBuffer buffer = apps.rdma().allocate("shop", size);
        buffer.memory().put(pattern(size));
        return buffer;
    }

    private static void assertPatternAndClose(RdmaBuffer buffer, int size) {
        try (buffer) {
            assertThat(buffer.memory().mismatch(ByteBuffer.wrap(pattern(size)))).isEqualTo(-1);
        }
    }

    /** Closes the payload while the message is still on its way. */
    private static CompletableFuture<RdmaBuffer> request(RdmaSender sender, int size) {
        try (RdmaBuffer payload = filled(size)) {
            return sender.request(payload, RdmaBuffer.class);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"echo", "inline", "own", "message", "mono", "batch", "committed", "retried"})
    void aBufferTravelsThereAndBack(String route) {
        var small = request(apps.to(route), 64);
        var large = request(apps.to(route), LARGE);

        assertPatternAndClose(small.join(), 64);
        assertPatternAndClose(large.join(), LARGE);
        assertThat(Shop.handles).hasSize(2);
    }

    @ParameterizedTest
    @ValueSource(strings = {"own", "message", "mono", "batch", "committed"})
    void aResultThatIsNotWantedIsClosed(String route) {
        apps.to(route).send(pattern(LARGE)).join();

        assertThat(Shop.handles).hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"rolledBack", "surplus", "badHeader"})
    void aResultThatIsNotSentIsClosed(String route) {
        assertThat(Apps.failureOf(request(apps.to(route), LARGE)).reason()).isIn(Reason.LISTENER, Reason.CONVERSION);
        assertThat(Shop.handles).isNotEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"stubborn", "delayed"})
    void aResultThatIsAbandonedIsClosed(String route) throws InterruptedException {
        var reply = request(apps.to(route), LARGE);
        until(() -> !Shop.handles.isEmpty());
        assertThat(Shop.handles).noneMatch(BufferMessagingTest::isClosed);

        reply.cancel(false);

        if (route.equals("stubborn")) {
            Shop.answers.take().run();
        }
    }

    @Test
    void oneBufferServesEveryKindOfCall() {
        Client client = new RdmaClientFactory(apps.rdma()).createClient(Client.class);
        RdmaSender echo = apps.to("echo");
        try (RdmaBuffer payload = filled(LARGE)) {
            apps.rdma().send("shop", "echo", payload).join();
            assertPatternAndClose(client.echo(payload), LARGE);
            assertPatternAndClose(
                    echo.reactive().request(payload, RdmaBuffer.class).block(PATIENCE), LARGE);
            assertPatternAndClose(
                    echo.requestFromAll(payload, RdmaBuffer.class).get("server").join(), LARGE);
            assertPatternAndClose(
                    echo.reactive()
                            .requestFromAll(payload, RdmaBuffer.class)
                            .blockLast(PATIENCE)
                            .value(),
                    LARGE);

            Message<RdmaBuffer> reply = client.message(
                            MessageBuilder.withPayload(payload).build(), "acme")
                    .block(PATIENCE);
            assertThat(reply.getHeaders()).containsEntry("seen", "acme");
            assertPatternAndClose(reply.getPayload(), LARGE);
        }
    }

    @Test
    void aReplyThatCrossesItsCancellationIsClosed() {
        AtomicReference<RdmaBuffer> decoded = new AtomicReference<>();
        CompletableFuture<CompletableFuture<RdmaBuffer>> request = new CompletableFuture<>();
        RdmaEndpoint endpoint = apps.client().getBean(RdmaEndpoint.class);
        BufferDecoder<RdmaBuffer> cancelledWhileDecoding = new BufferDecoder<>(reply -> {
            request.join().cancel(false);
            return decoded.updateAndGet(none -> reply.buffer().retain());
        });

        request.complete(cancelledWhileDecoding.request(
                decoder -> endpoint.send(RdmaCall.request("echo"), pattern(LARGE), decoder)));

        until(() -> decoded.get() != null && isClosed(decoded.get()));
    }

    @Test
    void aReplyThatWaitsForDemandIsClosedByACancellation() {
        Queue<CompletableFuture<?>> requests = new ConcurrentLinkedQueue<>();
        RdmaEndpoints endpoints = new RdmaEndpoints(apps.client().getBean(RdmaTransport.class), List.of());
        endpoints.trace(new RdmaObservations(ObservationRegistry.NOOP) {
            @Override
            public <T> CompletableFuture<T> send(
                    RdmaEndpoint endpoint, RdmaCall call, Function<RdmaCall, CompletableFuture<T>> sender) {
                CompletableFuture<T> future = sender.apply(call);
                requests.add(future);
                return future;
            }
        });
        ReactiveRdmaSender echo = new RdmaTemplate(endpoints, PayloadCodec.none())
                .to("shop", "echo")
                .reactive();
        List<Disposable> subscribers = List.of(
                echo.request(pattern(LARGE), RdmaBuffer.class).subscribeWith(new NoDemand()),
                echo.requestFromAll(pattern(LARGE), RdmaBuffer.class).subscribeWith(new NoDemand()));
        List<RdmaBuffer> replies =
                requests.stream().map(each -> (RdmaBuffer) each.join()).toList();
        assertThat(replies).hasSize(2).noneMatch(BufferMessagingTest::isClosed);

        subscribers.forEach(Disposable::dispose);

        assertThat(replies).allMatch(BufferMessagingTest::isClosed);
    }

    private static final class NoDemand extends BaseSubscriber<Object> {
        @Override
        protected void hookOnSubscribe(Subscription subscription) {}
    }

    @Test
    void aClosedBufferIsRefusedOnEitherSide() {
        RdmaBuffer closed = filled(LARGE);
        closed.close();

        assertThatThrownBy(() -> apps.to("echo").send(closed).join())
                .isInstanceOf(IllegalStateException.class)
                .hasMessageContaining("RdmaBuffer is closed");
        assertUnconverted(request(apps.to("closed"), LARGE), "RdmaBuffer that is closed", "retain()");
    }

    @Test
    void aNestedBufferIsRefusedWithTheRemedy() {
        try (RdmaBuffer payload = filled(64)) {
            assertUnconverted(apps.to("echo").send(Map.of("weights", payload)), "RdmaBuffer", "whole payload");
            assertUnconverted(apps.ask("nested", payload), "RdmaBuffer", "whole payload");
            assertUnconverted(
                    apps.to("echo").request(payload, new ParameterizedTypeReference<List<RdmaBuffer>>() {}),
                    "RdmaBuffer is a whole payload");
        }
    }
}
