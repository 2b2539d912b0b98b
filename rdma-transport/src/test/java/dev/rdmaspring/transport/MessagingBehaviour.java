package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What messaging promises on every provider. */
abstract class MessagingBehaviour extends MessagingRig {

    @ParameterizedTest
    @EnumSource
    void requestsAreAnsweredInEveryPollingMode(Polling mode) {
        polling = mode;
        listenWithEcho();
        listen("inline", delivery -> delivery.reply(bytes(text(delivery) + "!"), Map.of()))
                .dispatch(Dispatch.INLINE);
        start();
        for (int i = 0; i < 200; i++) {
            assertThat(request("echo", "n" + i).join()).isEqualTo("n" + i);
            assertThat(request("inline", "n" + i).thenApply(String::length).join())
                    .isEqualTo(("n" + i).length() + 1);
        }
    }

    @Test
    void everySizeAroundAChunkArrivesWholeWithItsHeaders() {
        serverSettings.bufferSize(1024);
        listenWithEcho();
        start();
        Map<String, String> headers = Map.of("tenant", "zoë\n", "long", "x".repeat(3000), "", "");
        Random random = new Random(2);
        for (int size : IntStream.concat(
                        IntStream.range(955, 1000),
                        IntStream.of(0, 1, 127, 128, 129, 65_503, 65_504, 65_505, 65_536, 65_537, 300_000))
                .toArray()) {
            byte[] payload = new byte[size];
            random.nextBytes(payload);
            RdmaCall call = RdmaCall.request("echo").withHeaders(size % 5 == 0 ? headers : Map.of());
            RdmaReply reply =
                    client.send(call, payload, Function.<RdmaReply>identity()).join();
            assertThat(reply.hasValue()).isTrue();
            assertThat(reply.payloadBytes()).isEqualTo(payload);
            assertThat(reply.headers()).isEqualTo(call.headers());
        }
    }

    @Test
    @Timeout(400)
    void aHundredThousandMessagesFromEightThreadsArriveOnceWholeAndInOrderBothWays() throws Exception {
        AtomicBoolean cut = new AtomicBoolean();
        // Each end sends from eight threads, and its listener dawdles so that the windows fill.
        Traffic out = new Traffic(8, 6250, 16 << 20, count -> {
            dawdle(count);
            if (count == 25_000) {
                cut.set(medium.cutLinks());
            }
        });
        Traffic back = new Traffic(8, 6250, 16 << 20, MessagingBehaviour::dawdle);
        listen("out", out);
        clientLanes.add(LaneSettings.builder("back").route("back", back));
        serverSettings.maxBlock(Duration.ofMinutes(5));
        clientSettings.maxBlock(Duration.ofMinutes(5));
        start();

        CompletableFuture.allOf(out.send(client, "out"), back.send(server, "back"))
                .get();

        out.assertAllArrived();
        back.assertAllArrived();
        assertThat(client.counters().reconnects()).isEqualTo(cut.get() ? 1 : 0);
        assertThat(client.counters().messagesSent()).isEqualTo(50_000);
        assertThat(server.counters().bytesReceived())
                .isEqualTo(client.counters().bytesSent());
        until(() -> client.counters().queuedBytes() == 0 && server.counters().queuedBytes() == 0);
    }

    @Test
    void largePayloadsThatWereKeptSurviveLaterMessagesOfTheSameSize() {
        List<byte[]> kept = new CopyOnWriteArrayList<>();
        listen("some", delivery -> {
            ByteBuffer payload = delivery.payload();
            if (payload.get(0) % 2 == 0) {
                kept.add(delivery.payloadBytes());
            }
            delivery.reply(payload, Map.of());
        });
        start();
        List<byte[]> sent = new ArrayList<>();
        List<byte[]> replies = new ArrayList<>();
        for (int i = 0; i < 8; i++) {
            byte[] payload = new byte[100_000];
            Arrays.fill(payload, (byte) i);
            sent.add(payload);
            replies.add(client.send(RdmaCall.request("some"), payload, RdmaReply::payloadBytes)
                    .join());
        }
        assertThat(replies).containsExactlyElementsOf(sent);
        assertThat(kept).containsExactly(sent.get(0), sent.get(2), sent.get(4), sent.get(6));
    }

    private static void dawdle(int count) {
        if (count % 100 == 0) {
            LockSupport.parkNanos(2_000_000);
        }
    }

    @Test
    void aBlockedListenerHoldsUpNoOtherRouteEvenWhenItsSendersFillTheirShare() {
        CountDownLatch release = new CountDownLatch(1);
        AtomicInteger ran = new AtomicInteger();
        // Quick at first, so that it is trusted with the loop's own thread by the time it blocks.
        listen("stuck", delivery -> {
            if (ran.incrementAndGet() > 300) {
                release.await();
            }
        });
        listenWithEcho();
        clientLanes.add(
                LaneSettings.builder("push").route("push", delivery -> delivery.reply(bytes("pushed"), Map.of())));
        serverSettings.maxMessageSize(64 << 10).maxPending(1 << 20);
        clientSettings.maxMessageSize(64 << 10).maxPending(1 << 20).maxBlock(Duration.ofMillis(50));
        start();
        for (int i = 0; i < 300; i++) {
            request("stuck", "").join();
        }
        List<CompletableFuture<?>> accepted = new ArrayList<>();
        do {
            accepted.add(client.send(RdmaCall.send("stuck"), new byte[1000], reply -> null));
        } while (!accepted.get(accepted.size() - 1).isDone());
        CompletableFuture<?> last = accepted.remove(accepted.size() - 1);
        assertThat(failureOf(last, Outcome.NOT_SENT, Reason.BACK_PRESSURE)).hasMessageContaining("max-pending");

        assertThat(request("echo", "x".repeat(60_000)).join()).hasSize(60_000);
        assertThat(server.send(RdmaCall.request("push"), EMPTY, MessagingRig::text)
                        .join())
                .isEqualTo("pushed");

        release.countDown();
        accepted.forEach(CompletableFuture::join);
        assertThat(ran).hasValue(300 + accepted.size());
    }

    @Test
    void failuresReachTheCallerWithTheirCauseAndTheNextRequestWorks() {
        listenWithEcho();
        listen("throws", delivery -> {
            throw new IllegalStateException("out of\nstock");
        });
        listen("refuses", delivery -> delivery.fail(Reason.CONVERSION, "E42", "not a quote"));
        listen("huge", delivery -> delivery.reply(new byte[2001], Map.of()));
        serverSettings.maxMessageSize(2000).includeErrorMessage(true);
        clientSettings.maxMessageSize(3000);
        start();

        assertThat(failureOf(request("nowhere", ""), Outcome.FAILED_REMOTELY, Reason.NO_SUCH_ROUTE))
                .hasMessageContainingAll("nowhere", "echo");
        assertThat(failureOf(request("throws", ""), Outcome.FAILED_REMOTELY, Reason.LISTENER))
                .hasMessageContaining("IllegalStateException: out of?stock");
        assertThat(failureOf(request("refuses", ""), Outcome.FAILED_REMOTELY, Reason.CONVERSION)
                        .errorCode())
                .isEqualTo("E42");
        failureOf(request("huge", ""), Outcome.FAILED_REMOTELY, Reason.TOO_LARGE);
        failureOf(
                client.send(RdmaCall.request("echo"), EMPTY, reply -> Integer.parseInt(text(reply))),
                Outcome.UNKNOWN,
                Reason.CONVERSION);
        long sent = client.counters().messagesSent();
        assertThat(failureOf(request("echo", "x".repeat(2001)), Outcome.NOT_SENT, Reason.TOO_LARGE))
                .hasMessageContainingAll("the-server", "2000");
        assertThat(failureOf(request("echo", "x".repeat(3001)), Outcome.NOT_SENT, Reason.TOO_LARGE))
                .hasMessageContaining("3000");
        assertThat(client.counters().messagesSent()).isEqualTo(sent);

        assertThat(request("echo", "x".repeat(2000)).join()).hasSize(2000);
        assertThat(client.counters().sendFailures(Outcome.FAILED_REMOTELY)).isEqualTo(4);
    }

    @Test
    void aListenerWithNoRouteTakesTheRestAndNoValueDiffersFromNoBytes() {
        listen("nothing", RdmaDelivery::complete);
        listen(
                "",
                delivery -> delivery.reply(
                        bytes(delivery.route() + "@" + delivery.peer().instanceId()), Map.of()));
        listenWithEcho();
        start();
        assertThat(request("prix/café", "").join()).isEqualTo("prix/café@the-client");
        assertThat(request("nothing", "").join()).isNull();
        assertThat(request("echo", "").join()).isEmpty();
        assertThat(request(RdmaCall.send("echo"), "dropped").join()).isNull();
    }

    @Test
    void aDeferredMessageFreesItsThreadAndEndsWhenItIsAnswered() throws Exception {
        BlockingQueue<RdmaResponder> pending = new LinkedBlockingQueue<>();
        listen("later", delivery -> pending.add(delivery.defer()));
        start();
        CompletableFuture<String> first = request("later", "");
        CompletableFuture<String> second = request("later", "");
        RdmaResponder one = pending.take();
        pending.take().reply(bytes("two"), Map.of());
        assertThat(second.join()).isEqualTo("two");
        assertThat(first).isNotDone();
        one.reply(bytes("one"), Map.of());
        one.fail(Reason.LISTENER, null, "too late to count");
        assertThat(first.join()).isEqualTo("one");
    }

    @Test
    void aConcurrentLaneRunsInParallelButKeepsEachKeyInOrder() {
        CountDownLatch together = new CountDownLatch(4);
        Map<String, List<Integer>> seen = new ConcurrentHashMap<>();
        listen("keyed", delivery -> {
                    together.countDown();
                    together.await();
                    seen.computeIfAbsent(delivery.headers().get(RdmaCall.KEY_HEADER), key -> new ArrayList<>())
                            .add(Integer.valueOf(text(delivery)));
                })
                .concurrency(4);
        start();
        IntStream.range(0, 2000)
                .mapToObj(i -> request(
                        RdmaCall.send("keyed").withHeaders(Map.of(RdmaCall.KEY_HEADER, "k" + i / 5 % 8)), "" + i))
                .toList()
                .forEach(CompletableFuture::join);
        assertThat(seen)
                .hasSize(8)
                .allSatisfy((key, numbers) -> assertThat(numbers).hasSize(250).isSorted());
    }

    @Test
    void expiredAndCancelledMessagesAreDroppedBeforeTheyRun() {
        List<String> ran = new CopyOnWriteArrayList<>();
        listen("paused", delivery -> ran.add(text(delivery))).paused(true);
        listenWithEcho();
        start();
        CompletableFuture<String> cancelled = request("paused", "cancelled");
        CompletableFuture<String> kept = request("paused", "kept");
        failureOf(
                request(RdmaCall.send("paused").withTimeout(Duration.ofMillis(500)), "expired"),
                Outcome.UNKNOWN,
                Reason.DEADLINE);
        cancelled.cancel(false);
        until(() -> client.counters().sendFailures(Outcome.UNKNOWN) == 2);
        request("echo", "follows the cancellation").join();

        lanes.get("paused").resume();
        kept.join();
        assertThat(ran).containsExactly("kept");
    }

    @Test
    void chainedCodeMayBlockOrCallAgainButTheLoopMayNotWait() {
        listenWithEcho();
        listen(
                        "inline",
                        delivery -> server.send(RdmaCall.send("any"), EMPTY, reply -> null)
                                .join())
                .dispatch(Dispatch.INLINE);
        listen("gate", delivery -> {}).paused(true);
        serverSettings.includeErrorMessage(true);
        start();
        CompletableFuture<Void> others = new CompletableFuture<>();
        CompletableFuture<String> nested = request("gate", "").thenApply(unused -> {
            others.join();
            return request("echo", "inner").thenApply(text -> text + "!").join();
        });
        CompletableFuture<?> releaser = request("gate", "").thenRun(() -> others.complete(null));
        lanes.get("gate").resume();
        releaser.join();
        assertThat(nested.join()).isEqualTo("inner!");
        assertThat(failureOf(request("inline", ""), Outcome.FAILED_REMOTELY, Reason.LISTENER))
                .hasMessageContaining("event loop");
    }

    @Test
    void sendsWaitForAPeerThatStartsLaterWithinTheirDeadline() {
        listenWithEcho();
        startServer(0);
        InetSocketAddress address = server.localAddress();
        server.close();
        startClient(address);
        CompletableFuture<String> patient = request("echo", "patient");
        until(() -> client.status().lastFailure() != null);
        assertThat(client.status().state()).isEqualTo(EndpointStatus.State.DOWN);
        assertThat(failureOf(
                                request(RdmaCall.send("echo").withTimeout(Duration.ofMillis(50)), ""),
                                Outcome.NOT_SENT,
                                Reason.NO_PEER)
                        .failure())
                .isNotNull();

        startServer(address.getPort());
        assertThat(patient.join()).isEqualTo("patient");
    }

    @Test
    void aStoppingPeerFinishesWhatRunsAndItsSuccessorGetsTheRest() throws Exception {
        CountDownLatch running = new CountDownLatch(1);
        CountDownLatch release = new CountDownLatch(1);
        List<String> ran = new CopyOnWriteArrayList<>();
        listen("work", delivery -> {
            ran.add(text(delivery));
            running.countDown();
            release.await();
            delivery.reply(delivery.payload(), Map.of());
        });
        start();
        List<CompletableFuture<String>> results =
                Stream.of("a", "b", "c").map(text -> request("work", text)).toList();
        running.await();
        int port = server.localAddress().getPort();
        CompletableFuture<Void> drained = server.drain(Duration.ofSeconds(30));
        until(() -> client.status().state() == EndpointStatus.State.DOWN);
        assertThat(drained).isNotDone();
        release.countDown();
        drained.join();
        server.close();
        assertThat(results.get(0).join()).isEqualTo("a");
        assertThat(ran).containsExactly("a");

        startServer(port);
        assertThat(results.stream().map(CompletableFuture::join)).containsExactly("a", "b", "c");
        assertThat(ran).containsExactly("a", "b", "c");
    }

    @Test
    void closingEndsEveryFutureAndRefusesMore() {
        listen("paused", delivery -> {}).paused(true);
        start();
        CompletableFuture<String> handedOver = request("paused", "");
        until(() -> server.counters().messagesReceived() == 1);
        client.close();
        client.close();
        failureOf(handedOver, Outcome.UNKNOWN, Reason.CLOSED);
        failureOf(request("paused", ""), Outcome.NOT_SENT, Reason.CLOSED);
        until(() -> server.peers().isEmpty());
    }

    @Test
    void statusShowsTheConnectionAndATakenPortFailsTheStart() {
        start();
        EndpointStatus.Connection connection = client.status().connections().get(0);
        assertThat(connection.instanceId()).isEqualTo("the-server");
        assertThat(connection.provider()).isEqualTo(provider());
        assertThat(
                        connection.queuePair() == null
                                ? "none"
                                : connection.queuePair().state())
                .isEqualTo(provider() == Provider.SOCKET || provider() == Provider.SHM ? "none" : "RTS");
        assertThat(client.counters().connections(provider())).isEqualTo(1);

        int port = server.localAddress().getPort();
        assertThatThrownBy(() -> startServer(port))
                .isInstanceOfSatisfying(
                        RdmaException.class,
                        e -> assertThat(e.failure().cause()).isEqualTo(RdmaFailure.Cause.PORT_IN_USE));
    }
}
