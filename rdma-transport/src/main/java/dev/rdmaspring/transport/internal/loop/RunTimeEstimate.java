package dev.rdmaspring.transport.internal.loop;

/** Learns whether some user code is quick enough to run as a {@link ShortTask}. Races only blur the estimate. */
public final class RunTimeEstimate {
    /** How long a short task may keep the loop's thread. */
    public static final long SLICE_NANOS = 500_000;

    /** How many quick runs may share one reading of the clock. */
    public static final int RUNS_PER_CLOCK_READ = 16;

    private static final long QUICK_NANOS = 50_000;
    private static final int MAX_QUICK_RUNS_NEEDED = 1024;

    /** The quick runs still needed before it is trusted. */
    private int quickRunsNeeded = 16;

    /** Notes the time that some runs took together. */
    public void record(long nanos, int runs) {
        if (nanos > QUICK_NANOS * runs) {
            quickRunsNeeded = (int) Math.min(MAX_QUICK_RUNS_NEEDED, quickRunsNeeded + (nanos >> 12));
        } else if (quickRunsNeeded > 0) {
            quickRunsNeeded -= Math.min(quickRunsNeeded, runs);
        }
    }

    /** Whether recent runs were all quick. */
    public boolean isQuick() {
        return quickRunsNeeded <= 0;
    }
}
