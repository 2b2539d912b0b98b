package dev.rdmaspring.transport.internal.message;

import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Passes descriptors from any thread to the loop, in order, through their own links. Its owner's budget bounds it. */
public final class Mailbox<T extends Descriptor> {
    private final AtomicReference<@Nullable Descriptor> newest = new AtomicReference<>();

    public void post(T descriptor) {
        Descriptor previous;
        do {
            previous = newest.get();
            descriptor.after = previous;
        } while (!newest.compareAndSet(previous, descriptor));
    }

    public boolean isEmpty() {
        return newest.get() == null;
    }

    @SuppressWarnings("unchecked")
    public int drain(Consumer<T> consumer) {
        if (isEmpty()) {
            return 0;
        }
        Descriptor oldest = null;
        for (Descriptor descriptor = newest.getAndSet(null); descriptor != null; ) {
            Descriptor older = descriptor.after;
            descriptor.after = oldest;
            oldest = descriptor;
            descriptor = older;
        }
        int count = 0;
        Throwable fault = null;
        for (; oldest != null; count++) {
            Descriptor descriptor = oldest;
            oldest = descriptor.after;
            descriptor.after = null;
            try {
                consumer.accept((T) descriptor);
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
