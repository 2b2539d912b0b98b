package dev.rdmaspring.messaging;

import java.util.IdentityHashMap;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import org.slf4j.LoggerFactory;

/**
 * Counts the calls that wait for each future. A cache gives one future to many calls, and one sender that stops waiting must
 * not cancel it for the others. Thread-safe.
 */
final class SharedFutures {
    private final IdentityHashMap<CompletionStage<?>, Integer> waiters = new IdentityHashMap<>();

    synchronized void enter(CompletionStage<?> stage) {
        waiters.merge(stage, 1, Integer::sum);
    }

    /** Cancels the future if asked to and no other call waits for it. */
    void leave(CompletionStage<?> stage, boolean cancel) {
        if (isLast(stage) && cancel && stage instanceof Future<?> future) {
            try {
                future.cancel(true);
            } catch (UnsupportedOperationException e) {
                LoggerFactory.getLogger(RdmaListener.class).debug("A listener's result cannot be cancelled", e);
            }
        }
    }

    private synchronized boolean isLast(CompletionStage<?> stage) {
        return waiters.computeIfPresent(stage, (unused, count) -> count == 1 ? null : count - 1) == null;
    }
}
