package dev.rdmaspring.benchmarks;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Times blocking requests from an application's thread, the same way for every transport. */
final class RoundTrips {
    /** Requests a second at the fixed rate. Its pauses are long enough for every transport's threads to fall asleep. */
    static final int ARRIVAL_RATE = 1000;

    /** A parked thread wakes late, so the last part of a pause is spun. */
    private static final long WAKE_EARLY_NANOS = 150_000;

    interface Echo {
        byte @Nullable [] call(byte[] request);
    }

    private final Echo echo;
    private final byte[] request = new byte[Numbered.SIZE];
    private final ByteBuffer view = Numbered.view(request);
    private final Timings timings = new Timings();
    private final Allocation allocation = new Allocation();
    private long count;

    RoundTrips(Echo echo) {
        this.echo = echo;
    }

    /** Each request follows the last reply at once. */
    Map<String, Double> backToBack(long seconds) {
        return measure(() -> {
            long now = System.nanoTime();
            for (long end = now + SECONDS.toNanos(seconds); now - end < 0; ) {
                Numbered.fill(view, count);
                now = exchange(System.nanoTime());
            }
        });
    }

    /** Each request is timed from when it was due, so a stall counts against all the requests that it delays. */
    Map<String, Double> paced(long seconds) {
        return measure(() -> {
            long due = System.nanoTime();
            while (count < seconds * ARRIVAL_RATE) {
                Numbered.fill(view, count);
                due += SECONDS.toNanos(1) / ARRIVAL_RATE;
                pauseUntil(due);
                exchange(due);
            }
        });
    }

    private Map<String, Double> measure(Runnable exchanges) {
        timings.clear();
        count = 0;
        double allocated = (double) allocation.during(exchanges);
        Map<String, Double> figures = new HashMap<>(timings.percentiles());
        figures.put("messages", (double) count);
        figures.put("allocated", allocated);
        return figures;
    }

    /** Returns the time at which the reply came. */
    private long exchange(long start) {
        byte[] reply = echo.call(request);
        long now = System.nanoTime();
        timings.record(now - start);
        if (reply == null || !Numbered.matches(Numbered.view(reply), count)) {
            throw new IllegalStateException("Reply " + count + " differs from its request.");
        }
        count++;
        return now;
    }

    private static void pauseUntil(long due) {
        for (long left = due - System.nanoTime(); left > 0; left = due - System.nanoTime()) {
            if (left > WAKE_EARLY_NANOS) {
                LockSupport.parkNanos(left - WAKE_EARLY_NANOS);
            } else {
                Thread.onSpinWait();
            }
        }
    }
}
