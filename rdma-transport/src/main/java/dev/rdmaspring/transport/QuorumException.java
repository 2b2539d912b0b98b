package dev.rdmaspring.transport;

import java.util.Collections;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** Too few of the calls to several peers can still succeed. Those that have succeeded are not undone, and the rest run on. */
public final class QuorumException extends RuntimeException {
    private static final long serialVersionUID = 1;
    private static final int MAX_LISTED = 16;

    private final transient Map<String, ? extends CompletableFuture<?>> calls;

    QuorumException(int needed, Map<String, ? extends CompletableFuture<?>> calls) {
        super("A quorum of %d cannot be reached among %d peers.%s".formatted(needed, calls.size(), describe(calls)));
        this.calls = calls;
    }

    private static String describe(Map<String, ? extends CompletableFuture<?>> calls) {
        return calls.entrySet().stream()
                .limit(MAX_LISTED)
                .map(call -> " '%s': %s".formatted(call.getKey(), stateOf(call.getValue())))
                .collect(Collectors.joining())
                .replaceAll("\\p{Cc}", "?");
    }

    private static String stateOf(CompletableFuture<?> call) {
        return call.handle((value, failure) -> failure == null ? "succeeded." : String.valueOf(failure.getMessage()))
                .getNow("no outcome yet.");
    }

    /** Every peer's own future. One that has failed has an {@link RdmaSendException}. */
    public Map<String, CompletableFuture<?>> calls() {
        return Collections.unmodifiableMap(calls);
    }
}
