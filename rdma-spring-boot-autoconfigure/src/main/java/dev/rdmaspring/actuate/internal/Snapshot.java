package dev.rdmaspring.actuate.internal;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Lets the meters of one scrape share a status, which takes a walk over every peer or a query of the device. */
public final class Snapshot<T> implements Supplier<T> {
    private static final long FRESH_NANOS = 100_000_000;

    private final Supplier<T> source;
    private @Nullable T value;
    private long takenAt;

    public Snapshot(Supplier<T> source) {
        this.source = source;
    }

    @Override
    public synchronized T get() {
        if (value == null || System.nanoTime() - takenAt > FRESH_NANOS) {
            value = source.get();
            takenAt = System.nanoTime();
        }
        return value;
    }
}
