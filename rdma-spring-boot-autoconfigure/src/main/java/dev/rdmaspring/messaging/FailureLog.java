package dev.rdmaspring.messaging;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs at most one failure a second, since a peer or a loop of sends can cause any number. Thread-safe. */
final class FailureLog {
    private static final long INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Logger logger;
    private final AtomicLong nextNanos = new AtomicLong(System.nanoTime());
    private final AtomicLong skipped = new AtomicLong();

    FailureLog(Class<?> owner) {
        logger = LoggerFactory.getLogger(owner);
    }

    void warn(String message, @Nullable Throwable failure) {
        long now = System.nanoTime();
        long next = nextNanos.get();
        if (now - next < 0 || !nextNanos.compareAndSet(next, now + INTERVAL_NANOS)) {
            skipped.incrementAndGet();
            return;
        }
        long others = skipped.getAndSet(0);
        // The text may quote a peer's payload, which must not be able to start a log line.
        String line = message.replaceAll("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]+", " ");
        String counted = others == 0 ? line : "%s (%d earlier failures were not logged)".formatted(line, others);
        try {
            logger.warn(counted, failure);
        } catch (RuntimeException | Error e) {
            // The logger calls the exception's own methods, which may throw.
            logger.warn(
                    "{}: {}",
                    counted,
                    (failure != null ? failure : e).getClass().getName());
        }
    }
}
