package dev.rdmaspring.benchmarks;

import static java.util.concurrent.TimeUnit.MINUTES;

import java.util.Map;
import org.HdrHistogram.Histogram;

/** Durations, exact to three digits and recorded without allocating. */
final class Timings {
    private final Histogram nanos = new Histogram(MINUTES.toNanos(10), 3);

    void clear() {
        nanos.reset();
    }

    void record(long duration) {
        nanos.recordValue(duration);
    }

    /** The microseconds within which this percentage of the durations lie. */
    double micros(double percentile) {
        return nanos.getValueAtPercentile(percentile) / 1e3;
    }

    /** The usual percentiles, in microseconds. */
    Map<String, Double> percentiles() {
        return Map.of("median", micros(50), "p90", micros(90), "p99", micros(99), "p999", micros(99.9));
    }
}
