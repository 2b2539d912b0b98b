package dev.rdmaspring.transport.internal.message;

import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Passes parcels from any thread to the loop, in order, through their own links. Its owner's budget bounds it. */
final class Mailbox<T extends Parcel> {
    private final AtomicReference<@Nullable Parcel> newest = new AtomicReference<>();

    void post(T parcel) {
        Parcel previous;
        do {
            previous = newest.get();
            parcel.after = previous;
        } while (!newest.compareAndSet(previous, parcel));
    }

    boolean isEmpty() {
        return newest.get() == null;
    }

    @SuppressWarnings("unchecked")
    int drain(Consumer<T> consumer) {
        if (isEmpty()) {
            return 0;
        }
        Parcel oldest = null;
        for (Parcel parcel = newest.getAndSet(null); parcel != null; ) {
            Parcel older = parcel.after;
            parcel.after = oldest;
            oldest = parcel;
            parcel = older;
        }
        int count = 0;
        Throwable fault = null;
        for (; oldest != null; count++) {
            Parcel parcel = oldest;
            oldest = parcel.after;
            parcel.after = null;
            try {
                consumer.accept((T) parcel);
            } catch (RuntimeException | Error e) {
                // Nothing else knows of the rest.
                fault = e;
            }
        }
        if (fault != null) {
            throw new IllegalStateException("A message could not be passed on", fault);
        }
        return count;
    }
}
