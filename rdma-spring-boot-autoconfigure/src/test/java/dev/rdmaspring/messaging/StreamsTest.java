package dev.rdmaspring.messaging;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.Apps;
import dev.rdmaspring.messaging.client.RdmaClientFactory;
import dev.rdmaspring.messaging.client.RdmaExchange;
import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.Quorum;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.Reason;
import jakarta.validation.Valid;
import jakarta.validation.constraints.Positive;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.core.io.ByteArrayResource;
import org.springframework.core.io.FileSystemResource;
import org.springframework.core.io.Resource;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.messaging.support.GenericMessage;
import org.springframework.transaction.annotation.AnnotationTransactionAttributeSource;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.interceptor.TransactionInterceptor;
import reactor.adapter.JdkFlowAdapter;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

class StreamsTest {
    private static final Duration PATIENCE = Duration.ofSeconds(20);

    private static ServerAndClient apps;
    private static Listeners listeners;
    private static Client client;

    record Tick(@Positive int number) {}

    @RdmaExchange(endpoint = "shop")
    interface Client {
        @RdmaExchange("flux")
        Flux<Tick> flux(int count);

        @RdmaExchange("stream")
        Stream<Tick> stream(int count);

        @RdmaExchange("flux")
        Flow.Publisher<Tick> flow(int count);

        @RdmaExchange("sum")
        int sum(Flux<Tick> ticks);

        @RdmaExchange("bytes")
        InputStream bytes(int count);

        @RdmaExchange(route = "sum", quorum = "1")
        Mono<Quorum<Integer>> sumAtAll(Tick tick);
    }

    static class Listeners {
        final AtomicLong requested = new AtomicLong();
        final BlockingQueue<String> events = new LinkedBlockingQueue<>();
        volatile Path file;

        @RdmaListener(endpoint = "shop", route = "flux")
        Flux<Tick> flux(int count) {
            return Flux.range(1, count)
                    .map(Tick::new)
                    .doOnRequest(requested::addAndGet)
                    .doOnCancel(() -> events.add("cancelled"));
        }

        @RdmaListener(endpoint = "shop", route = "stream")
        CompletableFuture<Stream<Tick>> stream(int count) {
            return CompletableFuture.supplyAsync(
                    () -> IntStream.rangeClosed(1, count).mapToObj(Tick::new));
        }

        @RdmaListener(endpoint = "shop", route = "fails")
        Flux<String> fails() {
            return Flux.just("\"quoted\"", "")
                    .concatWith(Flux.error(new RdmaListenerException("SOLD_OUT", "None left.")));
        }

        @RdmaListener(endpoint = "shop", route = "sum")
        Mono<Integer> sum(@Valid Flux<Tick> ticks) {
            return ticks.reduce(0, (sum, tick) -> sum + tick.number());
        }

        @RdmaListener(endpoint = "shop", route = "note")
        void note(Flux<Tick> ticks) {
            ticks.subscribe(tick -> events.add("" + tick.number()));
        }

        @RdmaListener(endpoint = "shop", route = "later")
        void later(Flux<Tick> ticks) {
            ticks.delaySubscription(Duration.ofMillis(20)).subscribe(tick -> events.add("" + tick.number()));
        }

        @RdmaListener(endpoint = "shop", route = "double")
        Flux<Integer> twice(Flux<Integer> numbers) {
            return numbers.map(number -> 2 * number);
        }

        @RdmaListener(endpoint = "shop", route = "length")
        long length(InputStream content, @Header(name = "skip", defaultValue = "false") boolean skip)
                throws IOException {
            return skip ? -1 : content.transferTo(OutputStream.nullOutputStream());
        }

        @RdmaListener(endpoint = "shop", route = "file")
        String file(Path content) throws IOException {
            file = content;
            return Files.readString(content);
        }

        @RdmaListener(endpoint = "shop", route = "bytes")
        Resource bytes(int count) {
            return count < 0
                    ? null
                    : count == 0 ? new FileSystemResource("/absent") : new ByteArrayResource(new byte[count]);
        }

        @RdmaListener(endpoint = "shop", route = "one")
        String one(String text) {
            return text;
        }
    }

    @BeforeAll
    static void start() {
        apps = ServerAndClient.of(Listeners.class);
        listeners = apps.server().getBean(Listeners.class);
        client = new RdmaClientFactory(apps.rdma()).createClient(Client.class);
    }

    @AfterEach
    void everyStreamHasEnded() {
        for (var context : List.of(apps.client(), apps.server())) {
            await().until(() ->
                    context.getBean(RdmaEndpoints.class).get("shop").counters().openStreams() == 0);
        }
        listeners.events.clear();
    }

    @AfterAll
    static void stop() {
        apps.close();
    }

    private static void assertFails(ThrowingCallable call, Reason reason, String words) {
        assertThatThrownBy(call)
                .isInstanceOfSatisfying(
                        RdmaSendException.class,
                        failure -> assertThat(failure.reason()).isEqualTo(reason))
                .hasMessageContaining(words);
    }

    @Test
    void anyShapeOfResultIsReadInAnyShape() {
        List<Tick> all = IntStream.rangeClosed(1, 3000).mapToObj(Tick::new).toList();

        for (String route : List.of("flux", "stream")) {
            assertThat(apps.to(route).requestStream(3000, Tick.class).toList()).isEqualTo(all);
            assertThat(apps.to(route)
                            .reactive()
                            .requestStream(3000, Tick.class)
                            .collectList()
                            .block(PATIENCE))
                    .isEqualTo(all);
        }
        assertThat(client.stream(3000).toList()).isEqualTo(all);
        assertThat(client.flux(3000).limitRate(7).collectList().block(PATIENCE)).isEqualTo(all);
        assertThat(JdkFlowAdapter.flowPublisherToFlux(client.flow(3000))
                        .collectList()
                        .block(PATIENCE))
                .isEqualTo(all);
        assertThat(apps.to("one").requestStream("only", String.class)).containsExactly("only");
    }

    @Test
    void demandAndACancelReachTheListenersFlux() throws InterruptedException {
        listeners.requested.set(0);

        assertThat(client.flux(Integer.MAX_VALUE).take(5).count().block(PATIENCE))
                .isEqualTo(5);

        assertThat(listeners.events.poll(20, TimeUnit.SECONDS)).isEqualTo("cancelled");
        assertThat(listeners.requested).hasValue(5);
    }

    @Test
    void aListenersOwnErrorFollowsItsItems() {
        List<String> items = new ArrayList<>();

        assertThatThrownBy(
                        () -> apps.to("fails").requestStream("", String.class).forEach(items::add))
                .isInstanceOfSatisfying(
                        RdmaSendException.class,
                        failure -> assertThat(failure.errorCode()).isEqualTo("SOLD_OUT"))
                .hasMessageContaining("None left.");
        assertThat(items).containsExactly("\"quoted\"", "");
    }

    @Test
    void itemsGoToTheListenerAndBothWays() {
        assertThat(client.sum(Flux.range(1, 1000).map(Tick::new))).isEqualTo(500_500);
        assertThat(apps.to("sum")
                        .request(Stream.of(new Tick(1), new Tick(2)), Integer.class)
                        .join())
                .isEqualTo(3);
        assertThat(client.sumAtAll(new Tick(7)).block(PATIENCE).successes()).isEqualTo(Map.of("server", 7));
        assertThat(apps.to("double")
                        .reactive()
                        .requestStream(Flux.range(1, Integer.MAX_VALUE), Integer.class)
                        .take(3)
                        .collectList()
                        .block(PATIENCE))
                .containsExactly(2, 4, 6);
    }

    @Test
    void aSendSucceedsOnlyOnceTheListenersSubscriberHasEveryItem() {
        apps.to("note").send(Flux.range(1, 500).map(Tick::new)).join();

        apps.to("later").send(Flux.range(1, 500).map(Tick::new)).join();

        assertThat(listeners.events).hasSize(1000);
        ServerAndClient.assertUnconverted(apps.to("note").send(Flux.just(new Tick(1), "text", new Tick(3))));
    }

    @Test
    void aRetryIsNotSentWhatIsLeftOfAnInputStreamAndAPayloadHasItsSubscribersContext() {
        Mono<Long> upload = apps.to("length").reactive().request(new ByteArrayInputStream(new byte[5]), Long.class);
        Flux<Tick> fromContext = Flux.deferContextual(context -> Flux.just(new Tick(context.get("number"))));

        assertThat(upload.block(PATIENCE)).isEqualTo(5);
        assertFails(upload::block, Reason.CONVERSION, "only once");
        assertThat(apps.to("sum")
                        .reactive()
                        .request(fromContext, Integer.class)
                        .contextWrite(context -> context.put("number", 9))
                        .block(PATIENCE))
                .isEqualTo(9);
    }

    @Test
    void anItemThatDoesNotFitFailsTheCallAsAConversion() {
        ServerAndClient.assertUnconverted(
                apps.to("sum").request(Flux.just(new Tick(1), "text"), Integer.class), "does not convert");
        ServerAndClient.assertUnconverted(apps.to("sum").request(Flux.just(new Tick(-1)), Integer.class), "not valid");
        assertFails(
                () -> apps.to("flux").requestStream(1, UUID.class).count(),
                Reason.CONVERSION,
                "could not be converted");
    }

    @Test
    void bytesComeFromAnySourceAndBecomeAnyShape(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("a"), "content");

        for (Object source : List.of(file, new FileSystemResource(file), Files.newInputStream(file), "content")) {
            assertThat(apps.to("length").request(source, Long.class).join()).isEqualTo(7);
        }
        assertThat(apps.ask("file", file).join()).isEqualTo("content");
        await().until(() -> Files.notExists(listeners.file));
        assertThat(client.bytes(200_000)).hasBinaryContent(new byte[200_000]);
        assertThat(apps.to("bytes").request(5, Resource.class).join().getContentAsByteArray())
                .hasSize(5);
        assertThat(Files.move(apps.to("bytes").request(200_000, Path.class).join(), folder.resolve("b")))
                .hasSize(200_000);
        assertThat(apps.to("one").request("text", InputStream.class).join()).hasContent("text");
        assertThat(client.bytes(-1)).isNull();
    }

    @Test
    void aListenerThatAnswersEarlyStopsTheUploadAndAStalledOneHoldsUpNoOther() throws IOException {
        CompletableFuture<Void> closed = new CompletableFuture<>();
        InputStream endless = new InputStream() {
            @Override
            public int read() {
                return 0;
            }

            @Override
            public int read(byte[] bytes, int offset, int length) {
                return length;
            }

            @Override
            public void close() {
                closed.complete(null);
            }
        };
        CompletableFuture<Long> stalled = apps.to("length").request(Flux.never(), Long.class);

        assertThat(apps.to("length")
                        .request(new GenericMessage<>(endless, Map.of("skip", true)), Long.class)
                        .join())
                .isEqualTo(-1);

        assertThat(closed).succeedsWithin(PATIENCE);
        assertThat(stalled.cancel(false)).isTrue();
    }

    @Test
    void shapesThatDoNotMatchSayWhatWould() {
        ServerAndClient.assertUnconverted(apps.ask("flux", 1), "Use requestStream");
        ServerAndClient.assertUnconverted(apps.to("flux").send(1), "Use requestStream");
        ServerAndClient.assertUnconverted(apps.ask("one", Flux.just("a")), "brings a stream");
        ServerAndClient.assertUnconverted(apps.ask("length", Path.of("/absent")), "NoSuchFileException");
        ServerAndClient.assertUnconverted(apps.to("flux").request(1, Flux.class), "no single reply");
        ServerAndClient.assertUnconverted(
                apps.to("length").sendToAll(Flux.empty()).get("server"), "for one peer");
        assertThat(Apps.failureOf(apps.to("bytes").request(0, InputStream.class))
                        .reason())
                .isEqualTo(Reason.LISTENER);
        assertFails(
                () -> apps.to("length")
                        .reactive()
                        .requestStream(Path.of("/absent"), Long.class)
                        .blockLast(),
                Reason.CONVERSION,
                "/absent");
    }

    static class Blocking {
        @RdmaListener(endpoint = "shop", dispatch = Dispatch.INLINE)
        void take(InputStream content) {}
    }

    static class Retried {
        @RdmaListener(endpoint = "shop", errorHandler = "any")
        void take(Flux<String> items) {}
    }

    static class Concrete {
        @RdmaListener(endpoint = "shop")
        void take(ByteArrayInputStream content) {}
    }

    static class Export {
        @Transactional
        @RdmaListener(endpoint = "shop")
        public Stream<String> rows() {
            return Stream.empty();
        }
    }

    static class Load {
        @Transactional
        @RdmaListener(endpoint = "shop")
        public void load(InputStream content) throws IOException {}
    }

    private static Object transactional(Object bean) {
        TransactionInterceptor advice = new TransactionInterceptor();
        advice.setTransactionAttributeSource(new AnnotationTransactionAttributeSource());
        ProxyFactory proxy = new ProxyFactory(bean);
        proxy.addAdvice(advice);
        return proxy.getProxy();
    }

    @Test
    void aListenerThatCouldNotWorkIsRefused() {
        RdmaListenerRegistry registry = apps.server().getBean(RdmaListenerRegistry.class);

        Map.of(
                        new Blocking(),
                        "may block",
                        new Retried(),
                        "only once",
                        new Concrete(),
                        "cannot become",
                        transactional(new Export()),
                        "after its transaction",
                        transactional(new Load()),
                        "rollbackFor")
                .forEach((bean, words) ->
                        assertThatThrownBy(() -> registry.register(bean)).hasMessageContaining(words));
    }
}
