package dev.rdmaspring.cli;

import dev.rdmaspring.transport.QpType;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The figures of one type at one size.
 *
 * @param note why there are none, in the transport's words
 */
record Measurement(
        QpType qpType,
        int size,
        Result result,
        @Nullable RoundTrips roundTrips,
        @Nullable OneWay oneWay,
        @Nullable String note) {
    enum Result {
        MEASURED,
        TOO_LARGE,
        FAILED
    }

    /** Requests, one at a time. Those that were lost are not among the samples. */
    record RoundTrips(Latency latency, long lost) {}

    /** A stream, whose rates count only what arrived. */
    record OneWay(long sent, long received, double messagesPerSecond, double megabytesPerSecond) {}

    static final List<String> COLUMNS = List.of(
            "Samples", "p50 us", "p90 us", "p99 us", "p99.9 us", "Max us", "Timeouts", "Messages/s", "MB/s", "Loss");

    static Measurement without(QpType type, int size, Result result, @Nullable String note) {
        return new Measurement(type, size, result, null, null, note);
    }

    /** The text under each of {@link #COLUMNS}; empty if nothing was measured. */
    List<String> cells() {
        if (roundTrips == null || oneWay == null) {
            return List.of();
        }
        Latency latency = roundTrips.latency();
        return List.of(
                String.format(Locale.ROOT, "%,d", latency.samples()),
                Words.number(latency.p50Micros()),
                Words.number(latency.p90Micros()),
                Words.number(latency.p99Micros()),
                Words.number(latency.p999Micros()),
                Words.number(latency.maxMicros()),
                String.valueOf(roundTrips.lost()),
                Words.number(oneWay.messagesPerSecond()),
                Words.number(oneWay.megabytesPerSecond()),
                Words.percent(oneWay.sent() - oneWay.received(), oneWay.sent()));
    }

    String excuse() {
        return result == Result.TOO_LARGE ? "Too large for " + Words.word(qpType) + "." : "Failed. " + note;
    }
}
