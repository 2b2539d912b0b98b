package dev.rdmaspring.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import org.HdrHistogram.Histogram;
import org.junit.jupiter.api.Test;

class LatencyTest {
    @Test
    void percentilesAreWithinATenthOfAPercentAndNeverTooLow() {
        long[] nanos = new SplittableRandom(7)
                .doubles(10_000, 0, 25)
                .mapToLong(power -> (long) Math.exp(power))
                .toArray();
        Histogram histogram = Latency.histogram();
        Arrays.stream(nanos).forEach(histogram::recordValue);
        Arrays.sort(nanos);
        Latency latency = Latency.of(histogram);
        Map.of(
                        1,
                        latency.minMicros(),
                        5000,
                        latency.p50Micros(),
                        9000,
                        latency.p90Micros(),
                        9900,
                        latency.p99Micros(),
                        9990,
                        latency.p999Micros(),
                        10_000,
                        latency.maxMicros())
                .forEach((rank, micros) ->
                        assertThat(micros).isBetween(nanos[rank - 1] / 1e3, nanos[rank - 1] / 1e3 * 1.001));
    }

    @Test
    void aPercentileNeedsEnoughSamples() {
        Histogram histogram = Latency.histogram();
        assertThat(Latency.of(histogram)).isNull();
        LongStream.range(0, 99).forEach(histogram::recordValue);
        assertThat(Latency.of(histogram).p90Micros()).isEqualTo(0.089);
        assertThat(Latency.of(histogram).p99Micros()).isNull();
    }
}
