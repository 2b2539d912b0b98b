package dev.rdmaspring.messaging;

import dev.rdmaspring.messaging.internal.Buffers;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** Divides what a batch listener returned or threw among its messages. */
final class BatchResults {
    private BatchResults() {}

    /** Completes the parts from the whole, which is cancelled once no part waits for it. */
    static void split(AsyncResult whole, List<AsyncResult> parts) {
        if (!whole.isDone()) {
            AtomicInteger waiting = new AtomicInteger(parts.size());
            for (AsyncResult part : parts) {
                part.onEnd((value, failure) -> {
                    if (waiting.decrementAndGet() == 0) {
                        whole.abandon();
                    }
                });
            }
        }
        whole.onEnd((values, failure) -> distribute(failure != null ? failure : values, parts));
    }

    private static void distribute(@Nullable Object result, List<AsyncResult> parts) {
        Object common = result;
        try {
            if (result instanceof List<?> list) {
                @Nullable Object[] values = list.toArray();
                if (values.length == parts.size()) {
                    for (int i = 0; i < values.length; i++) {
                        parts.get(i).follow(values[i]);
                    }
                    return;
                }
                Arrays.stream(values).forEach(Buffers::discard);
                common = new RdmaListenerException(
                        "BATCH_SIZE",
                        "The listener ran, but returned %d results for %d messages. Return one for each."
                                .formatted(values.length, parts.size()));
            }
        } catch (RuntimeException | Error e) {
            // A list may compute its elements as they are read.
            common = e;
        }
        for (AsyncResult part : parts) {
            part.follow(common);
        }
    }
}
