package dev.rdmaspring.transport.internal.loop;

/** Learns whether some user code is quick enough to run as an {@link Errand}. Races only blur the estimate. */
public final class Pace {
    /** How long an errand may keep the loop's thread. */
    public static final long SLICE_NANOS = 500_000;

    /** How many quick runs may share one reading of the clock. */
    public static final int RUNS_PER_CLOCK_READ = 16;

    private static final long QUICK_NANOS = 50_000;
    private static final int MAX_DOUBT = 1024;

    /** The quick runs still needed before it is trusted. */
    private int doubt = 16;

    /** Notes the time that some runs took together. */
    public void record(long nanos, int runs) {
        if (nanos > QUICK_NANOS * runs) {
            doubt = (int) Math.min(MAX_DOUBT, doubt + (nanos >> 12));
        } else if (doubt > 0) {
            doubt -= Math.min(doubt, runs);
        }
    }

    /** Whether recent runs were all quick. */
    public boolean isQuick() {
        return doubt <= 0;
    }
}
