package dev.rdmaspring.transport.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaCallback;
import dev.rdmaspring.transport.RdmaDelivery;
import dev.rdmaspring.transport.RdmaLane;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.RdmaResponder;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.RdmaWriter;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.session.CreditAudit;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Streams of small messages, which a writer commits and an inline listener takes in runs. None of that may show. */
class RunsTest {
    private static final RdmaCall TAKE = RdmaCall.send("take");
    private static final int COUNT = 2000;

    private final World world = new World(1);
    private final Machine serverHost = world.machine("server");
    private final Machine clientHost = world.machine("client");
    private final List<Integer> heard = new ArrayList<>();
    private final Map<Long, String> outcomes = new TreeMap<>();
    private Node server;
    private Node client;
    private RdmaLane lane;
    private RdmaWriter writer;

    private final RdmaCallback callback = new RdmaCallback() {
        @Override
        public void onSuccess(long token, RdmaReply reply) {
            outcomes.merge(token, "done", String::concat);
        }

        @Override
        public void onFailure(long token, RdmaSendException failure) {
            outcomes.merge(token, failure.reason().name(), String::concat);
        }
    };

    @AfterEach
    void nothingIsLeft() {
        world.closeAndCheck();
    }

    private void start(BiConsumer<Integer, RdmaDelivery> action) {
        server = new Node(world, serverHost, serverHost.listening());
        lane = server.endpoint.lane(LaneSettings.builder("lane")
                .dispatch(Dispatch.INLINE)
                .route("take", delivery -> {
                    int number = delivery.payload().getInt();
                    heard.add(delivery.size() == sizeOf(number) ? number : -1);
                    action.accept(number, delivery);
                })
                .route("other", delivery -> heard.add(-2))
                .build());
        server.endpoint.start();
        client = new Node(world, clientHost, clientHost.dialling(List.of(serverHost)));
        client.endpoint.start();
        writer = client.endpoint.writer();
        world.runFor(50 * World.MILLIS);
    }

    private static int sizeOf(int number) {
        return 4 + number % 7;
    }

    private void write(RdmaCall call, int number) {
        writer.claim(call, sizeOf(number)).putInt(number);
        writer.commit(callback, number);
    }

    private void writeAll() {
        IntStream.range(0, COUNT).forEach(number -> write(TAKE, number));
    }

    private void awaitOutcomes(int count) {
        world.runUntil("all have ended", () -> outcomes.size() == count);
    }

    private static List<Integer> upTo(int count) {
        return IntStream.range(0, count).boxed().toList();
    }

    @Test
    void eachMessageHasItsOwnOutcomeAndIsCounted() {
        List<RdmaResponder> deferred = new ArrayList<>();
        start((number, delivery) -> {
            if (number % 100 == 7) {
                delivery.fail(Reason.CONVERSION, null, "No.");
            } else if (number % 100 == 50) {
                deferred.add(delivery.defer());
            }
        });
        writeAll();
        awaitOutcomes(COUNT - 20);
        assertThat(outcomes.keySet()).noneMatch(token -> token % 100 == 50);
        assertThat(lane.running()).isEqualTo(20);
        deferred.forEach(RdmaResponder::complete);
        awaitOutcomes(COUNT);

        assertThat(heard).isEqualTo(upTo(COUNT));
        assertThat(outcomes)
                .allSatisfy(
                        (token, outcome) -> assertThat(outcome).isEqualTo(token % 100 == 7 ? "CONVERSION" : "done"));
        assertThat(server.endpoint.counters().messagesReceived()).isEqualTo(COUNT);
        assertThat(server.endpoint.counters().bytesReceived())
                .isEqualTo(IntStream.range(0, COUNT).map(RunsTest::sizeOf).sum());
        assertThat(lane.timing("take").count()).isEqualTo(COUNT);
        world.runFor(50 * World.MILLIS);
        CreditAudit.assertBalanced(List.of(server.endpoint, client.endpoint));
    }

    @Test
    void aPauseTakesEffectAfterTheMessageThatAskedForIt() {
        start((number, delivery) -> {
            if (number == 20) {
                lane.pause();
            }
        });
        writeAll();
        world.runFor(50 * World.MILLIS);
        assertThat(heard).isEqualTo(upTo(21));
        assertThat(outcomes).hasSize(21);

        lane.resume();
        awaitOutcomes(COUNT);
        assertThat(heard).isEqualTo(upTo(COUNT));
    }

    @Test
    void aBrokenLinkRepeatsNothing() {
        start((number, delivery) -> {
            if (number % 500 == 20) {
                clientHost.device().failQueuePairs();
            }
        });
        writeAll();
        awaitOutcomes(COUNT);
        assertThat(heard).isEqualTo(upTo(COUNT));
        assertThat(outcomes.values()).containsOnly("done");
    }

    @Test
    void otherCallsTokensAndAbortsInAStreamKeepTheirPlace() {
        start((number, delivery) -> {});
        IntStream.of(0, 1, 2).forEach(number -> write(TAKE, number));
        write(RdmaCall.send("other"), 3);
        IntStream.of(4, 5, 9, 10).forEach(number -> write(TAKE, number));
        writer.claim(TAKE, 4);
        writer.abort();
        write(TAKE, 11);
        client.endpoint.send(RdmaCall.send("other"), ByteBuffer.allocate(1), callback, 99);
        IntStream.of(12, 13).forEach(number -> write(TAKE, number));
        awaitOutcomes(12);

        assertThat(heard).containsExactly(0, 1, 2, -2, 4, 5, 9, 10, 11, -2, 12, 13);
        assertThat(outcomes).containsOnlyKeys(0L, 1L, 2L, 3L, 4L, 5L, 9L, 10L, 11L, 12L, 13L, 99L);
    }

    @Test
    void everyMessageOfAStreamHasItsCallsDeadline() {
        start((number, delivery) -> {});
        lane.pause();
        RdmaCall brief = TAKE.withTimeout(Duration.ofMillis(100));
        IntStream.range(0, 50).forEach(number -> write(brief, number));
        world.runFor(95 * World.MILLIS);
        assertThat(outcomes).isEmpty();
        world.runFor(10 * World.MILLIS);
        assertThat(outcomes.values()).hasSize(50).containsOnly("DEADLINE");
    }
}
