package dev.rdmaspring.transport.internal.dispatch;

/** Spares quick inline handlers two clock reads a call: one call is timed, and stands for those that follow. Loop only. */
final class Sampler {
    /** Prime, so that it does not keep step with a pattern in the traffic. */
    private static final int STRIDE = 251;

    private static final long STALE_NANOS = 100_000_000;
    private static final long SLOW_NANOS = 50_000;

    private int skips;
    private long takenAt;
    private long latest;

    boolean isDue(long now) {
        return --skips < 0 || now - takenAt > STALE_NANOS;
    }

    boolean maySkip() {
        return skips > 0;
    }

    void skip() {
        skips--;
    }

    void record(long start, long end) {
        latest = end - start;
        takenAt = end;
        // Beside a slow call the clock costs nothing, and one pause must not be counted for a whole stride.
        skips = latest > SLOW_NANOS ? 0 : STRIDE - 1;
    }

    long latest() {
        return latest;
    }
}
