package dev.rdmaspring.transport.internal.buffer;

import dev.rdmaspring.transport.RdmaBuffer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The latest sign that a kind of memory is short. It is forgotten a minute after the last. Thread-safe. */
final class Shortage {
    private static final Logger log = LoggerFactory.getLogger(RdmaBuffer.class);
    private static final long MEMORY_NANOS = 60_000_000_000L;

    private record Sign(String text, long time) {}

    private final LongSupplier clock;
    private volatile @Nullable Sign latest;

    Shortage(LongSupplier clock) {
        this.clock = clock;
    }

    void note(String text) {
        if (text() == null) {
            log.warn("{}", text);
        }
        latest = new Sign(text, clock.getAsLong());
    }

    boolean wasNotedWithin(long nanos) {
        Sign sign = latest;
        return sign != null && clock.getAsLong() - sign.time < nanos;
    }

    @Nullable
    String text() {
        Sign sign = latest;
        return sign != null && wasNotedWithin(MEMORY_NANOS) ? sign.text : null;
    }
}
