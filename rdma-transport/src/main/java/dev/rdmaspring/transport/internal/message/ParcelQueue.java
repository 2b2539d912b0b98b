package dev.rdmaspring.transport.internal.message;

import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A doubly linked queue through the parcels' own links. Its owner's budget bounds it. Not thread-safe. */
@SuppressWarnings("unchecked")
public final class ParcelQueue<T extends Parcel> {
    private @Nullable Parcel head;
    private @Nullable Parcel tail;
    private long cost;

    public boolean isEmpty() {
        return head == null;
    }

    /** The bytes of its parcels, with their overhead. */
    public long cost() {
        return cost;
    }

    public boolean contains(Parcel parcel) {
        return parcel.queue == this;
    }

    public @Nullable T first() {
        return (T) head;
    }

    public @Nullable T last() {
        return (T) tail;
    }

    public @Nullable T following(T parcel) {
        return (T) parcel.after;
    }

    public void addLast(T parcel) {
        insert(parcel, tail, null);
    }

    public void addFirst(T parcel) {
        insert(parcel, null, head);
    }

    /** Queues a part that was cut off the front of a queued parcel, whose cost the queue has counted already. */
    void addPart(Parcel part, Parcel rest) {
        insert(part, rest.before, rest);
        cost -= part.cost();
    }

    /** Takes out the parcels that match, in order. */
    public void moveTo(List<? super T> taken, Predicate<? super T> filter) {
        for (T parcel = first(); parcel != null; ) {
            T next = following(parcel);
            if (filter.test(parcel)) {
                remove(parcel);
                taken.add(parcel);
            }
            parcel = next;
        }
    }

    private void insert(Parcel parcel, @Nullable Parcel before, @Nullable Parcel after) {
        parcel.queue = this;
        cost += parcel.cost();
        join(before, parcel);
        join(parcel, after);
    }

    void remove(Parcel parcel) {
        join(parcel.before, parcel.after);
        cost -= parcel.cost();
        parcel.queue = null;
        parcel.before = null;
        parcel.after = null;
    }

    private void join(@Nullable Parcel before, @Nullable Parcel after) {
        if (before == null) {
            head = after;
        } else {
            before.after = after;
        }
        if (after == null) {
            tail = before;
        } else {
            after.before = before;
        }
    }
}
