package dev.rdmaspring.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rdmaspring.benchmarks.Row.Bound;
import dev.rdmaspring.benchmarks.Row.Peer;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class FiguresTest {
    @Test
    void ratioIsTakenRoundByRoundAgainstTheBestPeer() {
        Samples samples = new Samples();
        samples.add("x", Map.of("ours", 10.0, "low", 5.0, "high", 100.0));
        samples.add("x", Map.of("ours", 40.0, "low", 10.0, "high", 100.0));
        samples.add("x", Map.of("ours", 20.0, "low", 20.0, "high", 100.0));
        Peer[] peers = {new Peer("high", "x.high"), new Peer("low", "x.low")};

        Row.Result latency = new Row("", "", "x.ours", Bound.AT_MOST, 1.5, peers)
                .whereOnlyWeSpin()
                .evaluate(samples);
        Row.Result rate = new Row("", "", "x.ours", Bound.AT_LEAST, 0.2, peers).evaluate(samples);

        assertThat(latency.ratio()).isEqualTo(new Row.Spread(2, 1, 4, List.of(2.0, 4.0, 1.0)));
        assertThat(latency.met()).isFalse();
        assertThat(latency.onlyWeSpin()).isTrue();
        assertThat(rate.onlyWeSpin()).isFalse();
        assertThat(rate.peer()).isEqualTo("high");
        assertThat(rate.met()).isTrue();
    }

    @Test
    void percentilesAreExactToThreeDigits() {
        Timings timings = new Timings();
        for (int micros = 1; micros <= 100; micros++) {
            timings.record(micros * 1000L);
        }
        assertThat(timings.micros(50)).isBetween(50.0, 50.05);
        assertThat(timings.micros(99)).isBetween(99.0, 99.1);
    }

    @Test
    void stallAtAFixedRateCountsAgainstEveryRequestThatItDelays() {
        Map<String, Double> figures = new RoundTrips(request -> {
                    if (Numbered.matches(Numbered.view(request), 0)) {
                        new CompletableFuture<String>()
                                .completeOnTimeout("", 500, TimeUnit.MILLISECONDS)
                                .join();
                    }
                    return request;
                })
                .paced(1);

        assertThat(figures).containsEntry("messages", (double) RoundTrips.ARRIVAL_RATE);
        // Only the first call was slow, but half of the requests fell due while it ran.
        assertThat(figures.get("p90")).isGreaterThan(100_000);
    }

    @Test
    void repeatedOrDamagedPayloadIsNotCounted() {
        Tally tally = new Tally();
        ByteBuffer payload = Numbered.view(new byte[Numbered.SIZE]);
        Numbered.fill(payload, 0);
        tally.check(payload);
        assertThatThrownBy(() -> tally.check(payload)).hasMessageContaining("Payload 1");
        Numbered.fill(payload, 1);
        assertThatThrownBy(() -> tally.check(payload.put(63, (byte) 0))).hasMessageContaining("Payload 1");
        assertThat(tally.take()).containsEntry("messages", 1.0);
    }

    @Test
    void allocationIsCountedOnEveryThread() {
        byte[][] kept = new byte[2][];
        ExecutorService other = Executors.newSingleThreadExecutor();
        try {
            long bytes = new Allocation().during(() -> {
                kept[0] = new byte[10_000_000];
                CompletableFuture.runAsync(() -> kept[1] = new byte[20_000_000], other)
                        .join();
            });
            assertThat(bytes).isGreaterThanOrEqualTo(kept[0].length + kept[1].length);
        } finally {
            other.shutdown();
        }
    }
}
