package dev.rdmaspring.transport.internal.loop;

import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Lets a log line through at most once in an interval, and counts the rest. Thread-safe, with no lock. */
public final class Throttle {
    private static final long INTERVAL_NANOS = 10_000_000_000L;

    private final AtomicReference<@Nullable Passage> last = new AtomicReference<>();
    private final AtomicLong skipped = new AtomicLong();

    private record Passage(long time) {}

    /** Returns null if the line must be dropped, or else a suffix that says how many were. */
    public @Nullable String pass(long now) {
        Passage earlier = last.get();
        if ((earlier != null && now - earlier.time < INTERVAL_NANOS)
                || !last.compareAndSet(earlier, new Passage(now))) {
            skipped.incrementAndGet();
            return null;
        }
        long count = skipped.getAndSet(0);
        return count == 0 ? "" : " (" + count + " more since the last report)";
    }
}
