package dev.rdmaspring.transport.internal.link;

import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RecentFailure;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.List;

/** The latest failures. Repeats share an entry, so that a dialler's retries do not push out what began them. Thread-safe. */
public final class FailureHistory {
    private static final int KEPT = 16;

    private final ArrayDeque<RecentFailure> entries = new ArrayDeque<>();
    private volatile List<RecentFailure> published = List.of();

    public synchronized void add(RdmaFailure failure) {
        // Only shown to people, so it need not be the loop's clock.
        Instant now = Instant.now();
        RecentFailure earlier = entries.stream()
                .filter(entry -> isRepeat(entry.failure(), failure))
                .findFirst()
                .orElse(null);
        if (earlier != null) {
            entries.remove(earlier);
        } else if (entries.size() == KEPT) {
            entries.removeLast();
        }
        entries.addFirst(
                earlier == null
                        ? new RecentFailure(failure, 1, now, now)
                        : new RecentFailure(failure, earlier.count() + 1, earlier.first(), now));
        published = List.copyOf(entries);
    }

    private static boolean isRepeat(RdmaFailure one, RdmaFailure other) {
        return one.stage() == other.stage()
                && one.cause() == other.cause()
                && one.description().equals(other.description());
    }

    /** Newest first. */
    public List<RecentFailure> list() {
        return published;
    }
}
