package dev.rdmaspring.transport;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * The calls to several peers, of which enough have succeeded. The others run on. A reply that holds an {@link RdmaBuffer} is the caller's to close, also one that comes later.
 *
 * @param successes the first results, by peer, in the order that they came
 * @param calls every peer's own future
 */
public record Quorum<T extends @Nullable Object>(Map<String, T> successes, Map<String, CompletableFuture<T>> calls) {
    /**
     * Waits for so many of the calls to succeed. Cancelling the result cancels the calls.
     *
     * @param calls by peer, as from {@link RdmaEndpoint#toAll} or {@link RdmaEndpoint#toOwners}
     * @return fails with a {@link QuorumException} as soon as too few calls are left
     * @throws IllegalArgumentException if the number is below 1
     */
    @SuppressWarnings("FutureReturnValueIgnored")
    public static <T extends @Nullable Object> CompletableFuture<Quorum<T>> of(
            int needed, Map<String, CompletableFuture<T>> calls) {
        if (needed < 1) {
            throw new IllegalArgumentException("A quorum of %d is none. Ask for at least 1.".formatted(needed));
        }
        Map<String, CompletableFuture<T>> all = Collections.unmodifiableMap(new LinkedHashMap<>(calls));
        if (all.size() < needed) {
            return CompletableFuture.failedFuture(new QuorumException(needed, all));
        }
        CompletableFuture<Quorum<T>> quorum = all.values().iterator().next().newIncompleteFuture();
        Map<String, T> successes = Collections.synchronizedMap(new LinkedHashMap<>());
        AtomicInteger succeeded = new AtomicInteger();
        AtomicInteger failed = new AtomicInteger();
        all.forEach((peer, call) -> call.whenComplete((value, failure) -> {
            if (failure != null) {
                if (failed.incrementAndGet() == all.size() - needed + 1) {
                    quorum.completeExceptionally(new QuorumException(needed, all));
                }
            } else if (succeeded.incrementAndGet() <= needed) {
                successes.put(peer, value);
                if (successes.size() == needed) {
                    quorum.complete(new Quorum<>(Collections.unmodifiableMap(successes), all));
                }
            }
        }));
        quorum.whenComplete((value, failure) -> {
            if (quorum.isCancelled()) {
                all.values().forEach(call -> call.cancel(false));
            }
        });
        return quorum;
    }
}
