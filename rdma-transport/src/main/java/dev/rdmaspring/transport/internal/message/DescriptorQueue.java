package dev.rdmaspring.transport.internal.message;

import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A doubly linked queue through the descriptors' own links. Its owner's budget bounds it. Not thread-safe. */
@SuppressWarnings("unchecked")
public final class DescriptorQueue<T extends Descriptor> {
    private @Nullable Descriptor head;
    private @Nullable Descriptor tail;
    private long cost;

    public boolean isEmpty() {
        return head == null;
    }

    /** The bytes of its descriptors, with their overhead. */
    public long cost() {
        return cost;
    }

    public boolean contains(Descriptor descriptor) {
        return descriptor.queue == this;
    }

    public @Nullable T first() {
        return (T) head;
    }

    public @Nullable T last() {
        return (T) tail;
    }

    public @Nullable T following(T descriptor) {
        return (T) descriptor.after;
    }

    public void addLast(T descriptor) {
        insert(descriptor, tail, null);
    }

    public void addFirst(T descriptor) {
        insert(descriptor, null, head);
    }

    /** Queues a part that was cut off the front of a queued descriptor, whose cost the queue has counted already. */
    public void addPart(Descriptor part, Descriptor rest) {
        insert(part, rest.before, rest);
        cost -= part.cost();
    }

    /** Takes out the descriptors that match, in order. */
    public void moveTo(List<? super T> taken, Predicate<? super T> filter) {
        for (T descriptor = first(); descriptor != null; ) {
            T next = following(descriptor);
            if (filter.test(descriptor)) {
                remove(descriptor);
                taken.add(descriptor);
            }
            descriptor = next;
        }
    }

    private void insert(Descriptor descriptor, @Nullable Descriptor before, @Nullable Descriptor after) {
        descriptor.queue = this;
        cost += descriptor.cost();
        join(before, descriptor);
        join(descriptor, after);
    }

    void remove(Descriptor descriptor) {
        join(descriptor.before, descriptor.after);
        cost -= descriptor.cost();
        descriptor.queue = null;
        descriptor.before = null;
        descriptor.after = null;
    }

    private void join(@Nullable Descriptor before, @Nullable Descriptor after) {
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
