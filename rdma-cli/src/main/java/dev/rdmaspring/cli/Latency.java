package dev.rdmaspring.cli;

import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/** Round trips in microseconds. A percentile is null until there are enough samples to have one above it. */
record Latency(
        long samples,
        double minMicros,
        double p50Micros,
        @Nullable Double p90Micros,
        @Nullable Double p99Micros,
        @Nullable Double p999Micros,
        double maxMicros) {

    /** An empty histogram for nanoseconds, exact to three digits. */
    static Histogram histogram() {
        return new Histogram(3);
    }

    /** The summary of a histogram of nanoseconds, or null if it is empty. */
    static @Nullable Latency of(Histogram nanos) {
        return nanos.getTotalCount() == 0
                ? null
                : new Latency(
                        nanos.getTotalCount(),
                        nanos.getMinValue() / 1e3,
                        nanos.getValueAtPercentile(50) / 1e3,
                        tail(nanos, 90, 10),
                        tail(nanos, 99, 100),
                        tail(nanos, 99.9, 1000),
                        nanos.getMaxValue() / 1e3);
    }

    private static @Nullable Double tail(Histogram nanos, double percentile, int leastSamples) {
        return nanos.getTotalCount() < leastSamples ? null : nanos.getValueAtPercentile(percentile) / 1e3;
    }
}
