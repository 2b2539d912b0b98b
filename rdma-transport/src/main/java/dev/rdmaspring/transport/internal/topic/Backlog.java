package dev.rdmaspring.transport.internal.topic;

import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The publications that wait for one subscriber, in order. Loop only. */
final class Backlog {
    /** Roughly the memory of a place in a queue or a map. */
    private static final int ENTRY_BYTES = 48;

    private static final int SWEEP_FROM = 64;

    /** The messages that it has lost since the subscriber was last told. */
    long missed;

    /** The memory that it would free by dropping all that it may, if it shared none. */
    long droppableBytes;

    private final Subscribers owner;
    private final ArrayDeque<Publication> retained = new ArrayDeque<>(0);
    private final ArrayDeque<Publication> waited = new ArrayDeque<>(0);
    private final ArrayDeque<Publication> droppable = new ArrayDeque<>(0);
    private final Map<String, Publication> latest = new LinkedHashMap<>(2);
    private long dropQueueBytes;
    private int sweepAt = SWEEP_FROM;

    Backlog(Subscribers owner) {
        this.owner = owner;
    }

    boolean isEmpty() {
        return waited.isEmpty() && droppable.isEmpty() && latest.isEmpty() && retained.isEmpty();
    }

    void addRetained(Publication publication) {
        retained.add(hold(publication));
    }

    /** Its publisher waits, within {@code max-pending} and its deadline. */
    void addWaited(Publication publication) {
        publication.holders++;
        waited.add(publication);
        if (waited.size() > sweepAt) {
            waited.removeIf(this::hasExpired);
            sweepAt = SWEEP_FROM + 2 * waited.size();
        }
    }

    private boolean hasExpired(Publication publication) {
        missed += publication.block == null ? publication.count : 0;
        return publication.block == null;
    }

    void addLatest(Publication publication) {
        Publication older = latest.remove(publication.topic);
        latest.put(publication.topic, hold(publication));
        if (older != null) {
            drop(older);
        }
    }

    void addDroppable(Publication publication, long mostBytes) {
        droppable.add(hold(publication));
        dropQueueBytes += publication.cost();
        while (dropQueueBytes > mostBytes && droppable.size() > 1) {
            drop(takeDroppable());
        }
    }

    private Publication takeDroppable() {
        dropQueueBytes -= droppable.element().cost();
        return droppable.remove();
    }

    /** Drops one publication that nobody waits for. */
    void dropOldest() {
        if (!droppable.isEmpty()) {
            drop(takeDroppable());
        } else if (!retained.isEmpty()) {
            drop(retained.remove());
        } else {
            drop(Objects.requireNonNull(latest.remove(latest.keySet().iterator().next())));
        }
    }

    /** The next to send, or null. */
    @Nullable
    Publication first() {
        while (!waited.isEmpty() && hasExpired(waited.element())) {
            waited.remove();
        }
        if (!retained.isEmpty()) {
            return retained.element();
        }
        Publication newest =
                latest.isEmpty() ? null : latest.values().iterator().next();
        return earlier(earlier(waited.peek(), droppable.peek()), newest);
    }

    private static @Nullable Publication earlier(@Nullable Publication one, @Nullable Publication other) {
        return one == null || (other != null && other.order < one.order) ? other : one;
    }

    /** Lets go of what {@link #first()} has just returned. */
    void remove(Publication first) {
        if (first.equals(retained.peek())) {
            release(retained.remove());
        } else if (first.equals(waited.peek())) {
            owner.onHandedOver(waited.remove());
        } else if (first.equals(droppable.peek())) {
            release(takeDroppable());
        } else {
            release(Objects.requireNonNull(latest.remove(first.topic)));
        }
    }

    void clear() {
        for (Publication first = first(); first != null; first = first()) {
            remove(first);
        }
    }

    private Publication hold(Publication publication) {
        droppableBytes += publication.footprint() + ENTRY_BYTES;
        owner.hold(publication, ENTRY_BYTES);
        return publication;
    }

    private void drop(Publication publication) {
        missed += publication.count;
        release(publication);
    }

    private void release(Publication publication) {
        droppableBytes -= publication.footprint() + ENTRY_BYTES;
        owner.release(publication, ENTRY_BYTES);
    }
}
