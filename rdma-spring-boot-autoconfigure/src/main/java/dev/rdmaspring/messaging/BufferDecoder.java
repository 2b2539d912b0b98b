package dev.rdmaspring.messaging;

import dev.rdmaspring.messaging.internal.Buffers;
import dev.rdmaspring.transport.RdmaReply;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Builds a reply that holds an {@code RdmaBuffer}, which has to be closed if its caller does not get it. */
record BufferDecoder<T>(Function<RdmaReply, T> decoder) implements Function<RdmaReply, T> {

    @Override
    public T apply(RdmaReply reply) {
        return decoder.apply(reply);
    }

    /**
     * Makes one request, and closes its reply if the future ends in another way, as by a cancel or a timeout.
     *
     * @param sender sends the request with the decoder that it is given
     */
    @SuppressWarnings({"FutureReturnValueIgnored", "ReferenceEquality"})
    CompletableFuture<T> request(Function<Function<RdmaReply, T>, CompletableFuture<T>> sender) {
        CompletableFuture<CompletableFuture<T>> sent = new CompletableFuture<>();
        CompletableFuture<T> future = sender.apply(reply -> {
            T value = apply(reply);
            // Chained only now, since a future with chained code costs the thread that joins it a hand-off.
            sent.thenAccept(request -> request.handle((received, failure) -> {
                if (received != value) {
                    Buffers.discard(value);
                }
                return true;
            }));
            return value;
        });
        sent.complete(future);
        return future;
    }
}
