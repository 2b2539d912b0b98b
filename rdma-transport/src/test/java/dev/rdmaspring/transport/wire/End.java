package dev.rdmaspring.transport.wire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaDelivery;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaLane;
import dev.rdmaspring.transport.RdmaPayload;
import dev.rdmaspring.transport.RdmaResponder;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.TransportSettings;
import dev.rdmaspring.transport.fuzz.StubFabric;
import dev.rdmaspring.transport.internal.engine.Engine;
import dev.rdmaspring.transport.internal.engine.Platform;
import dev.rdmaspring.transport.internal.link.Domain;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.simulator.ManualLoop;
import java.net.UnknownHostException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import java.util.random.RandomGenerator;

/** An engine on stub links whose bytes are the same in every run. Its listeners note what they get, and wait. */
final class End {
    final StubFabric fabric;
    final RdmaEndpoint endpoint;
    final List<String> heard = new ArrayList<>();
    final ArrayDeque<RdmaResponder> unanswered = new ArrayDeque<>();

    private final ManualLoop loop;
    private final Engine engine;
    private final ArrayDeque<Runnable> workers = new ArrayDeque<>();

    /** Its first random value repeats that byte, its second the next byte, and so on. */
    End(
            EndpointSettings settings,
            int firstRandom,
            Provider provider,
            Domain domain,
            LongSupplier clock,
            long features) {
        fabric = new StubFabric(Link.MIN_PACKET) {
            @Override
            public Provider provider() {
                return provider;
            }

            @Override
            public Domain openDomain() {
                return domain;
            }
        };
        loop = new ManualLoop(clock, 1);
        engine = new Engine(
                TransportSettings.builder()
                        .provider(provider)
                        .instanceId(settings.name())
                        .build(),
                new Platform(
                                "host",
                                any -> fabric,
                                (name, polling) -> loop,
                                workers::add,
                                new Counting(firstRandom),
                                host -> {
                                    throw new UnknownHostException(host);
                                })
                        .withFeatures(features));
        endpoint = engine.endpoint(settings);
    }

    RdmaLane lane(String... routes) {
        LaneSettings.Builder lane = LaneSettings.builder("lane-" + routes[0])
                .dispatch(Dispatch.WORKER)
                .concurrency(4);
        for (String route : routes) {
            lane.route(route, this::hear);
        }
        return endpoint.lane(lane.build());
    }

    private void hear(RdmaDelivery message) {
        heard.add("%s to %s, %d ms left: %s"
                .formatted(
                        message.wantsReply() ? "request" : "message",
                        message.route(),
                        message.timeLeft().toMillis(),
                        contentOf(message)));
        unanswered.add(message.defer());
    }

    /** Completes with a description of the outcome. */
    CompletableFuture<String> send(RdmaCall call, String payload) {
        return endpoint.send(call, payload.getBytes(UTF_8), reply -> reply.hasValue() ? contentOf(reply) : "done");
    }

    private static String contentOf(RdmaPayload content) {
        return (content.headers().isEmpty() ? "" : content.headers() + " ") + new String(content.payloadBytes(), UTF_8);
    }

    static <T> T answerOf(CompletableFuture<T> future) {
        assertThat(future).isCompleted();
        return future.join();
    }

    static RdmaSendException failureOf(CompletableFuture<?> future) {
        assertThat(future).isCompletedExceptionally();
        Throwable thrown = future.handle((value, failure) -> failure).join();
        return (RdmaSendException) (thrown instanceof RdmaSendException ? thrown : thrown.getCause());
    }

    /** Runs the loop and the workers until neither has anything to do. */
    void settle() {
        for (int passes = 0; loop.runOnce() > 0 || !workers.isEmpty() || passes < 2; passes++) {
            assertThat(passes).as("passes of the loop").isLessThan(10_000);
            if (!workers.isEmpty()) {
                workers.remove().run();
            }
        }
    }

    void close() {
        engine.close();
        settle();
    }

    private static final class Counting implements RandomGenerator {
        private int next;

        Counting(int first) {
            next = first;
        }

        @Override
        public long nextLong() {
            return 0x0101010101010101L * next++;
        }

        @Override
        public void nextBytes(byte[] bytes) {
            Arrays.fill(bytes, (byte) next++);
        }
    }
}
