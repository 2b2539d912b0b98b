package dev.rdmaspring.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import dev.rdmaspring.Apps;
import dev.rdmaspring.actuate.internal.RdmaMetrics;
import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.Reason;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.List;
import java.util.function.DoubleSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.annotation.Bean;
import org.springframework.core.retry.RetryPolicy;
import org.springframework.messaging.Message;
import org.springframework.messaging.support.MessageBuilder;

/** What a large payload of each type costs in copies and in heap. */
@Timeout(30)
class LargePayloadCopiesTest {
    private static final int SIZE = 2 << 20;

    record Page(List<String> lines) {
        static Page of(int size) {
            return new Page(Collections.nCopies(size / 100, "\u00e9" + "x".repeat(95)));
        }
    }

    static class Shop {
        @Bean
        RdmaErrorHandler once() {
            return RdmaErrorHandler.retrying(RetryPolicy.withMaxRetries(1));
        }

        @RdmaListener(endpoint = "shop", route = "bytes")
        @RdmaListener(endpoint = "shop", route = "retried", errorHandler = "once")
        Message<byte[]> bytes(Message<byte[]> message) {
            return message;
        }

        @RdmaListener(endpoint = "shop", route = "buffer")
        Message<RdmaBuffer> buffer(Message<RdmaBuffer> message) {
            return message;
        }

        @RdmaListener(endpoint = "shop", route = "page")
        Page page(Page page) {
            return page;
        }

        @RdmaListener(endpoint = "shop", route = "count")
        int count(Page page) {
            return page.lines().size();
        }
    }

    private static final MeterRegistry SERVER_METERS = new SimpleMeterRegistry();
    private static final MeterRegistry CLIENT_METERS = new SimpleMeterRegistry();
    private static ServerAndClient apps;

    @BeforeAll
    static void start() {
        apps = ServerAndClient.of(Shop.class, "rdma.endpoints.shop.max-message-size=4MB");
        apps.server().getBean(RdmaMetrics.class).bindTo(SERVER_METERS);
        apps.client().getBean(RdmaMetrics.class).bindTo(CLIENT_METERS);
    }

    @AfterAll
    static void stop() {
        apps.close();
    }

    private static double copied(MeterRegistry meters, String direction) {
        return meters.get("rdma.bytes.copied")
                .tags("endpoint", "shop", "direction", direction)
                .functionCounter()
                .count();
    }

    /** Of the four ends of one round trip together, in payloads, beyond what the link copies of any buffer. */
    private static long copiesOf(Runnable roundTrip) {
        RdmaEndpoint engine = apps.client().getBean(RdmaEndpoint.class);
        try (RdmaBuffer payload = engine.allocate(SIZE)) {
            var echo = RdmaCall.request("buffer");
            long ofLink = allCopiesOf(() ->
                    engine.send(echo, payload, reply -> reply.buffer().size()).join());
            return allCopiesOf(roundTrip) - ofLink;
        }
    }

    private static long allCopiesOf(Runnable roundTrip) {
        DoubleSupplier total = () -> Stream.of(CLIENT_METERS, SERVER_METERS)
                .mapToDouble(meters -> copied(meters, "sent") + copied(meters, "received"))
                .sum();
        double before = total.getAsDouble();
        roundTrip.run();
        return Math.round((total.getAsDouble() - before) / SIZE);
    }

    /** Of every thread, once the path is warm, in payloads. */
    private static double heapOf(Runnable work) {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        work.run();
        long[] ids = threads.getAllThreadIds();
        long[] before = threads.getThreadAllocatedBytes(ids);
        work.run();
        long[] after = threads.getThreadAllocatedBytes(ids);
        return IntStream.range(0, ids.length)
                        .mapToLong(i -> Math.max(0, after[i] - before[i]))
                        .sum()
                / (double) SIZE;
    }

    private static Runnable echo(String route, Object payload) {
        Message<?> message =
                MessageBuilder.withPayload(payload).setHeader("tenant", "acme").build();
        return () -> {
            if (route.equals("buffer")) {
                try (RdmaBuffer reply =
                        apps.to(route).request(message, RdmaBuffer.class).join()) {
                    assertThat(reply.size()).isEqualTo(SIZE);
                }
            } else {
                assertThat(apps.to(route).request(message, byte[].class).join().length)
                        .isEqualTo(SIZE);
            }
        };
    }

    @Test
    void aBufferWithAHeaderIsNeitherCopiedNorPutOnTheHeap() {
        try (RdmaBuffer payload = apps.rdma().allocate("shop", SIZE)) {
            assertThat(heapOf(echo("buffer", payload))).isLessThan(0.25);
            assertThat(copiesOf(echo("buffer", payload))).isZero();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"bytes", "retried"})
    void bytesWithAHeaderTakeOneArrayForEachReceiver(String route) {
        assertThat(heapOf(echo(route, new byte[SIZE]))).isLessThan(2.25);
        assertThat(heapOf(echo(route, ByteBuffer.allocate(SIZE)))).isLessThan(2.25);
    }

    @Test
    void bytesAreCopiedOnceAtEachEnd() {
        assertThat(copiesOf(echo("bytes", new byte[SIZE]))).isEqualTo(4);

        double sent = copied(CLIENT_METERS, "sent");
        double received = copied(CLIENT_METERS, "received");
        apps.to("buffer").send(new byte[SIZE]).join();
        assertThat(copied(CLIENT_METERS, "sent") - sent).isGreaterThanOrEqualTo(SIZE);
        assertThat(copied(CLIENT_METERS, "received")).isEqualTo(received);
    }

    @Test
    void largeJsonIsWrittenIntoThePoolAndReadFromIt() {
        Page page = Page.of(SIZE);

        assertThat(copiesOf(() -> assertThat(
                                apps.to("page").request(page, Page.class).join().equals(page))
                        .isTrue()))
                .isZero();
    }

    @Test
    void jsonOfEverySizeArrivesWholeWhateverCameBefore() {
        for (int size : new int[] {0, 7_900, 8_100, 17_000, 66_000, 3 << 20, 20_000, 70_000, 1 << 20, 100}) {
            Page page = Page.of(size);
            assertThat(apps.to("page").request(page, Page.class).join().equals(page))
                    .as("%d bytes", size)
                    .isTrue();
        }
    }

    @Test
    void jsonBeyondTheLimitIsTooLarge() {
        assertThat(Apps.failureOf(apps.to("count").send(Page.of(5 << 20))).reason())
                .isEqualTo(Reason.TOO_LARGE);
    }
}
