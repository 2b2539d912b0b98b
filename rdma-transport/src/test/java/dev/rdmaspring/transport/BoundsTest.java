package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What piles up when a peer or the application stops taking what is due to it. */
class BoundsTest extends LoopbackRig {
    @Test
    void aPeerThatStopsReadingHoldsUpNoOther() throws IOException {
        byte[] large = new byte[256 << 10];
        listen("large", delivery -> delivery.reply(large, Map.of()));
        serverSettings.peerTimeout(Duration.ofMinutes(1));
        clientSettings.peerTimeout(Duration.ofMinutes(1));
        LaneSettings.Builder push = LaneSettings.builder("push").route("push", delivery -> {});
        clientLanes.add(push);
        startServer(0);
        try (FaultyProxy proxy = new FaultyProxy(server.localAddress(), 0, 0)) {
            startClient(proxy.address());
            request("large", "").join();
            proxy.stopReadingFromTarget();
            for (int i = 0; i < 2000; i++) {
                var unused = request("large", "");
            }

            until(() -> server.counters().queuedBytes() > 10L * large.length);
            RdmaCall toStuck = RdmaCall.send("push").toPeer("the-client").withoutBlocking();
            while (!server.send(toStuck, large, reply -> null).isDone()) {
                assertThat(server.counters().queuedBytes())
                        .isLessThan(server.settings().maxPending());
            }

            RdmaEndpoint other = transport(Provider.SOCKET)
                    .endpoint(EndpointSettings.builder("other")
                            .connect(List.of(server.localAddress()))
                            .build());
            other.lane(push.build());
            other.start();
            for (int i = 0; i < 300; i++) {
                assertThat(other.send(RdmaCall.request("large"), EMPTY, reply -> reply.payloadBytes().length)
                                .join())
                        .isEqualTo(large.length);
                server.send(RdmaCall.send("push").toPeer(server.peers().get(1).instanceId()), large, reply -> null)
                        .join();
            }

            assertThat(server.counters().connections(Provider.SOCKET)).isEqualTo(2);
            assertThat(server.counters().queuedBytes())
                    .isLessThan(server.settings().maxPending());
        }
    }

    @Test
    void aListenerStopsMakingRepliesWhileTheLoopTakesNone() {
        byte[] large = new byte[256 << 10];
        AtomicInteger ran = new AtomicInteger();
        // With this executor, resume() returns when the lane will run nothing more.
        listen("large", delivery -> {
                    ran.incrementAndGet();
                    delivery.reply(large, Map.of());
                })
                .executor(Runnable::run)
                .paused(true);
        CompletableFuture<Void> stalled = new CompletableFuture<>();
        CompletableFuture<Void> release = new CompletableFuture<>();
        listen("stall", delivery -> {
                    stalled.complete(null);
                    release.join();
                })
                .dispatch(Dispatch.INLINE);
        start();
        List<CompletableFuture<Integer>> results = IntStream.range(0, 400)
                .mapToObj(i -> client.send(RdmaCall.request("large"), EMPTY, reply -> reply.payloadBytes().length))
                .toList();
        until(() -> server.counters().messagesReceived() == results.size());
        var unused = request("stall", "");
        stalled.join();

        lanes.get("large").resume();
        long made = (long) ran.get() * large.length;
        release.complete(null);

        assertThat(made).isPositive().isLessThan(server.settings().maxPending() / 8);
        assertThat(results.stream().map(CompletableFuture::join)).containsOnly(large.length);
    }

    @Test
    void resultsThatFindEveryThreadBlockedStopNewMessagesUntilOneIsFree() {
        int maxPending = 1 << 20;
        clientSettings.maxMessageSize(64 << 10).maxPending(maxPending).maxBlock(Duration.ofSeconds(1));
        listenWithEcho();
        start();
        byte[] payload = new byte[4096];
        RdmaCall call = RdmaCall.request("echo");
        CompletableFuture<Void> release = new CompletableFuture<>();
        List<CompletableFuture<Void>> blocked = new ArrayList<>();
        int most = 1024 + 2 * maxPending / payload.length;
        try {
            CompletableFuture<Void> last;
            do {
                last = client.send(call, payload, reply -> release.join());
                blocked.add(last);
                assertThat(blocked.size()).as("results held").isLessThan(most);
            } while (!last.isDone());
            assertThat(failureOf(last, Outcome.NOT_SENT, Reason.BACK_PRESSURE)).hasMessageContaining("chained");
        } finally {
            release.complete(null);
        }
        blocked.subList(0, blocked.size() - 1).forEach(CompletableFuture::join);
        assertThat(request("echo", "again").join()).isEqualTo("again");
    }

    @Test
    void aFloodOfCancellationsFreesAllItsRoom() {
        listenWithEcho().paused(true);
        start();
        for (int i = 0; i < 20_000; i++) {
            CompletableFuture<String> future = request("echo", "never");
            future.cancel(false);
            future.cancel(false);
        }
        until(() -> client.counters().queuedBytes() == 0);
        assertThat(client.counters().sendFailures(Outcome.NOT_SENT)
                        + client.counters().sendFailures(Outcome.UNKNOWN))
                .isEqualTo(20_000);
        lanes.get("echo").resume();
        assertThat(request("echo", "again").join()).isEqualTo("again");
    }
}
