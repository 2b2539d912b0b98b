package dev.rdmaspring.messaging;

import dev.rdmaspring.transport.RdmaDelivery;
import dev.rdmaspring.transport.RdmaHandler;
import dev.rdmaspring.transport.RdmaPayload;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.support.StaticListableBeanFactory;

/** Hands the messages of a subscription that was made at run time to its consumer. */
final class ConsumerHandler<T> implements RdmaHandler {
    private final ThreadState threadState = new ThreadState(new StaticListableBeanFactory());
    private final Function<RdmaPayload, @Nullable Object> decoder;
    private final Consumer<? super T> consumer;

    ConsumerHandler(Function<RdmaPayload, @Nullable Object> decoder, Consumer<? super T> consumer) {
        this.decoder = decoder;
        this.consumer = Objects.requireNonNull(consumer, "consumer");
    }

    @Override
    @SuppressWarnings("unchecked") // The decoder is that of the consumer's type.
    public void onMessage(RdmaDelivery delivery) {
        threadState.clear();
        try {
            consumer.accept((T) Objects.requireNonNull(decoder.apply(delivery), "The payload is null"));
        } finally {
            threadState.clear();
        }
    }
}
