package dev.rdmaspring.transport.simulation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.internal.wire.Hello;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Rendezvous, the send log and the credit for replies, on virtual time. */
class DataPathTest {
    private static final int MIB = 1 << 20;

    private final World world = new World(1);
    private final Machine serverHost = world.machine("server");
    private final Machine clientHost = world.machine("client");
    private final List<ByteBuffer> received = new ArrayList<>();
    private Node server;
    private Node client;

    @AfterEach
    void nothingIsLeft() {
        world.closeAndCheck();
    }

    private void start(long serverFeatures) {
        world.network.bandwidth(10_000_000_000L);
        server = new Node(world, serverHost, serverHost.listening(), "server", serverFeatures);
        server.lane("take", delivery -> received.add(ByteBuffer.wrap(delivery.payloadBytes())));
        server.lane("fetch", delivery -> delivery.reply(new byte[MIB], Map.of()));
        server.lane("stuck", delivery -> {}).pause();
        server.endpoint.start();
        client = new Node(world, clientHost, clientHost.dialling(List.of(serverHost)));
        client.endpoint.start();
        world.runFor(50 * World.MILLIS);
    }

    private RdmaBuffer filled(int size, int seed) {
        byte[] bytes = new byte[size];
        new Random(seed).nextBytes(bytes);
        RdmaBuffer buffer = client.endpoint.allocate(size);
        buffer.memory().put(bytes);
        return buffer;
    }

    private void await(CompletableFuture<?> sent) {
        world.runUntil("it has ended", sent::isDone);
    }

    @ParameterizedTest
    @ValueSource(ints = {30, 60, 400, 1200, 2400})
    void aLinkThatBreaksInMidTransferLosesAndDoublesNothing(int micros) {
        start(Hello.ALL_FEATURES);
        List<RdmaBuffer> payloads = List.of(filled(MIB, 1), filled(10, 2), filled(2 * MIB, 3));
        List<CompletableFuture<Object>> sent = payloads.stream()
                .map(payload -> client.endpoint.send(RdmaCall.send("take"), payload, reply -> null))
                .toList();
        world.runFor(micros * 1000L);
        assertThat(received).hasSizeLessThan(3);
        clientHost.device().failQueuePairs();
        sent.forEach(this::await);
        assertThat(sent).noneMatch(CompletableFuture::isCompletedExceptionally);
        assertThat(received).isEqualTo(payloads.stream().map(RdmaBuffer::memory).toList());
        assertThat(client.endpoint.counters().bytesCopiedOut()).isEqualTo(10);
        payloads.forEach(RdmaBuffer::close);
    }

    @Test
    void aBufferIsNotReadAfterItsDeadline() {
        start(Hello.ALL_FEATURES);
        try (RdmaBuffer payload = filled(16 * MIB, 1)) {
            CompletableFuture<Object> sent = client.endpoint.send(
                    RdmaCall.send("take").withTimeout(Duration.ofMillis(4)), payload, reply -> null);
            await(sent);
            assertThat(sent).isCompletedExceptionally();
            await(client.endpoint.send(RdmaCall.send("take"), new byte[1], reply -> null));
            assertThat(received).containsExactly(ByteBuffer.allocate(1));
        }
    }

    @Test
    void anArrayThatExpiresInMidTransferLeavesTheLinkAlone() {
        start(Hello.ALL_FEATURES);
        CompletableFuture<Object> sent = client.endpoint.send(
                RdmaCall.send("take").withTimeout(Duration.ofMillis(4)), new byte[16 * MIB], reply -> null);
        await(sent);
        assertThat(sent).isCompletedExceptionally();
        await(client.endpoint.send(RdmaCall.send("take"), new byte[1], reply -> null));
        world.runFor(100 * World.MILLIS);
        assertThat(received).containsExactly(ByteBuffer.allocate(1));
        assertThat(client.endpoint.counters().reconnects()).isZero();
        assertThat(client.engine.bufferBytesInUse()).isLessThan(MIB);
    }

    @Test
    void aFutureThatIsEndedByHandWaitsUntilItsBufferIsWithdrawn() {
        start(Hello.ALL_FEATURES);
        try (RdmaBuffer payload = filled(16 * MIB, 1)) {
            CompletableFuture<String> sent = client.endpoint.send(RdmaCall.send("take"), payload, reply -> "done");
            world.runFor(World.MILLIS);
            sent.complete("given up");
            assertThat(sent).isNotDone();
            await(sent);
            assertThat(sent).isCompletedWithValue("given up");
            world.runFor(100 * World.MILLIS);
            assertThat(received).isEmpty();
        }
    }

    @Test
    void aPeerWithoutTheFeaturesGetsChunksAndSendsRepliesWithoutCredit() {
        start(0);
        try (RdmaBuffer payload = filled(MIB, 1)) {
            await(client.endpoint.send(RdmaCall.send("take"), payload, reply -> null));
            assertThat(received).containsExactly(payload.memory());
        }
        CompletableFuture<Integer> reply =
                client.endpoint.send(RdmaCall.request("fetch"), new byte[0], value -> value.payloadBytes().length);
        await(reply);
        assertThat(reply).isCompletedWithValue(MIB);
    }

    @Test
    void repliesThatNobodyTakesStayWithinTheBudget() {
        start(Hello.ALL_FEATURES);
        client.workersPaused = true;
        List<CompletableFuture<Integer>> replies = IntStream.range(0, 150)
                .mapToObj(i -> client.endpoint.send(
                        RdmaCall.request("fetch"),
                        new byte[0],
                        reply -> reply.payload().remaining()))
                .toList();
        world.runFor(World.SECONDS);
        assertThat(client.engine.bufferBytesInUse()).isBetween(16L * MIB, 65L * MIB);
        assertThat(server.engine.bufferBytesInUse()).isLessThan(32L * MIB);
        client.workersPaused = false;
        replies.forEach(this::await);
        assertThat(replies).map(CompletableFuture::join).containsOnly(MIB);
    }

    @Test
    void stuckMessagesDoNotKeepTheLogsSegments() {
        start(Hello.ALL_FEATURES);
        RdmaCall take = RdmaCall.send("take");
        byte[] payload = new byte[4000];
        for (int round = 0; round < 400; round++) {
            var unused = client.endpoint.send(RdmaCall.send("stuck"), new byte[1], reply -> null);
            IntStream.range(0, 4)
                    .mapToObj(i -> client.endpoint.send(take, payload, reply -> null))
                    .toList()
                    .forEach(this::await);
        }
        assertThat(client.engine.bufferBytesInUse()).isLessThan(2L * MIB);
    }

    @Test
    void oneMessageOfARangeCanBeCancelled() {
        start(Hello.ALL_FEATURES);
        server.freeze(World.MILLIS);
        RdmaCall take = RdmaCall.send("take");
        List<CompletableFuture<Object>> sent = IntStream.range(0, 5)
                .mapToObj(i -> client.endpoint.send(take, new byte[] {(byte) i}, reply -> null))
                .toList();
        sent.get(2).cancel(false);
        sent.forEach(this::await);
        assertThat(received).map(ByteBuffer::get).containsExactly((byte) 0, (byte) 1, (byte) 3, (byte) 4);
    }
}
