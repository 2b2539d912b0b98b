package dev.rdmaspring.transport.internal.stream;

import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.Reason;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;
import org.jspecify.annotations.Nullable;

/** Makes a future of a stream's one reply. */
final class ResultSubscriber<T> implements Flow.Subscriber<Optional<T>> {
    final CompletableFuture<@Nullable T> result;

    private final SessionStream stream;
    private @Nullable T value;
    private boolean any;

    @SuppressWarnings("FutureReturnValueIgnored")
    ResultSubscriber(SessionStream stream) {
        this.stream = stream;
        result = stream.streams.completions.newFuture();
        result.handle((reply, failure) -> {
            stream.close();
            return true;
        });
    }

    @Override
    public void onSubscribe(Flow.Subscription subscription) {
        subscription.request(2);
    }

    @Override
    public void onNext(Optional<T> item) {
        if (any) {
            discard(item.orElse(null));
            onError(stream.failure(
                    Outcome.UNKNOWN, Reason.CONVERSION, "It has several items, and one reply was expected.", null));
        } else {
            any = true;
            value = item.orElse(null);
        }
    }

    @Override
    public void onError(Throwable failure) {
        result.completeExceptionally(failure);
        discard(value);
    }

    @Override
    public void onComplete() {
        if (!result.complete(value)) {
            discard(value);
        }
    }

    private static void discard(@Nullable Object unwanted) {
        if (unwanted instanceof RdmaBuffer buffer) {
            buffer.close();
        }
    }
}
