package dev.rdmaspring.transport.internal.loop;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** Passes items to a consumer on an executor, one at a time and in order. Thread-safe, with no lock. */
public final class SerialQueue<T> {
    private final Executor executor;
    private final int capacity;
    private final Consumer<T> consumer;
    private final Queue<T> items = new ConcurrentLinkedQueue<>();
    private final AtomicInteger size = new AtomicInteger();
    private final AtomicBoolean running = new AtomicBoolean();

    /** Neither the executor nor the consumer may throw. */
    public SerialQueue(Executor executor, int capacity, Consumer<T> consumer) {
        this.executor = executor;
        this.capacity = capacity;
        this.consumer = consumer;
    }

    /** Returns false if the oldest item was dropped to make room. */
    public boolean add(T item) {
        items.add(item);
        boolean dropped = size.incrementAndGet() > capacity && items.poll() != null;
        if (dropped) {
            size.decrementAndGet();
        }
        if (running.compareAndSet(false, true)) {
            executor.execute(this::drain);
        }
        return !dropped;
    }

    private void drain() {
        do {
            for (T item = items.poll(); item != null; item = items.poll()) {
                size.decrementAndGet();
                consumer.accept(item);
            }
            running.set(false);
        } while (!items.isEmpty() && running.compareAndSet(false, true));
    }
}
