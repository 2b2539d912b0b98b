package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.OutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What callers, listeners and the log may do to the loop that they share. */
@Timeout(30)
class SharedLoopTest extends LoopbackRig {

    @ParameterizedTest
    @EnumSource
    void aListenerNeverRunsOnAThreadThatMakesCalls(Dispatch dispatch) {
        Set<String> threads = ConcurrentHashMap.newKeySet();
        clientLanes.add(LaneSettings.builder("back")
                .dispatch(dispatch)
                .route("back", delivery -> threads.add(Thread.currentThread().getName())));
        listenWithEcho().dispatch(Dispatch.INLINE);
        // The message arrives ahead of the reply, while the caller may be driving its loop.
        listen("call back", delivery -> {
                    RdmaResponder responder = delivery.defer();
                    CompletableFuture<?> unused = server.send(RdmaCall.request("back"), EMPTY, reply -> null)
                            .whenComplete((value, failure) -> responder.reply(bytes("" + failure), Map.of()));
                })
                .dispatch(Dispatch.INLINE);
        start();
        for (int round = 0; round < 40; round++) {
            for (int i = 0; i < 100; i++) {
                request("echo", "").join();
            }
            assertThat(request("call back", "").join()).isEqualTo("null");
        }
        assertThat(threads).isNotEmpty().allMatch(name -> name.startsWith("rdma-"));
    }

    @Test
    void theLoopCarriesOnWhileTheLogIsBlocked() {
        listenWithEcho();
        listen("stuck", delivery -> {}).paused(true);
        start();
        CompletableFuture<Void> unblocked = new CompletableFuture<>();
        AtomicBoolean written = new AtomicBoolean();
        PrintStream stderr = System.err;
        System.setErr(new PrintStream(new OutputStream() {
            @Override
            public void write(int unused) {
                written.set(true);
                unblocked.join();
            }
        }));
        try {
            // The loop logs each kind of failure.
            assertThat(request(RdmaCall.request("stuck").withTimeout(Duration.ofMillis(20)), ""))
                    .failsWithin(Duration.ofSeconds(10));
            until(written::get);
            assertThat(request("echo", "alive"))
                    .succeedsWithin(Duration.ofSeconds(10))
                    .isEqualTo("alive");
        } finally {
            unblocked.complete(null);
            System.setErr(stderr);
        }
    }

    @Test
    void quickHandlersThatShareAReadingOfTheClockLoseNoTime() {
        listen("work", delivery -> {
            for (long end = System.nanoTime() + (text(delivery).isEmpty() ? 0 : 30_000_000);
                    System.nanoTime() < end; ) {
                LockSupport.parkNanos(1_000_000);
            }
        });
        start();
        List<CompletableFuture<String>> calls = new ArrayList<>();
        for (int i = 0; i < 5000; i++) {
            calls.add(request("work", i == 4990 ? "slow" : ""));
        }
        calls.forEach(CompletableFuture::join);
        Timing timing = lanes.get("work").timing("work");
        assertThat(timing.count()).isEqualTo(5000);
        assertThat(timing.totalNanos()).isGreaterThanOrEqualTo(30e6);
    }

    @Test
    void cancellationsAndPausesThatMeetBusyRunnersLoseNothing() {
        AtomicInteger inside = new AtomicInteger();
        AtomicInteger most = new AtomicInteger();
        listen("work", delivery -> {
                    most.accumulateAndGet(inside.incrementAndGet(), Math::max);
                    delivery.reply(delivery.payload(), Map.of());
                    inside.decrementAndGet();
                })
                .concurrency(4)
                .executor(task -> new Thread(task).start());
        start();
        RdmaLane lane = lanes.get("work");
        List<CompletableFuture<String>> calls = new ArrayList<>();
        for (int i = 0; i < 6000; i++) {
            calls.add(request(RdmaCall.request("work").withHeaders(Map.of("rdma_key", "" + i % 7)), "" + i));
            if (i % 3 == 2) {
                calls.get(i - 2).cancel(false);
            }
            if (i % 200 == 0) {
                lane.pause("work");
            } else if (i % 200 == 100) {
                lane.resume("work");
            }
        }
        for (int i = 0; i < calls.size(); i++) {
            if (i % 3 != 0) {
                assertThat(calls.get(i).join()).isEqualTo("" + i);
            }
        }
        until(() -> lane.running() == 0);
        assertThat(most.get()).isBetween(1, 4);
    }
}
