package dev.rdmaspring.transport.internal.stream;

import dev.rdmaspring.transport.RdmaStream;
import java.util.Objects;
import java.util.concurrent.Flow;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Writes a publisher's items to a stream. It asks for one at a time, since it cannot know the size of the next. */
final class ItemSubscriber<T> implements Flow.Subscriber<T> {
    private final SessionStream stream;
    private final StreamWriter writer;
    private final RdmaStream.Encoder<T> encoder;
    private final AtomicReference<Flow.@Nullable Publisher<? extends T>> unsubscribed;
    private final AtomicReference<Flow.@Nullable Subscription> subscription = new AtomicReference<>();
    private final AtomicBoolean done = new AtomicBoolean();
    private final Runnable resume;

    ItemSubscriber(SessionStream stream, Flow.Publisher<? extends T> items, RdmaStream.Encoder<T> encoder) {
        this.stream = stream;
        this.encoder = encoder;
        writer = stream.writer;
        unsubscribed = new AtomicReference<>(items);
        resume = () -> stream.streams.executor.execute(this::requestNext);
    }

    /**
     * Subscribes when the other end begins to read, so that a source that cannot wait finds demand. If the stream ends first, it subscribes
     * and cancels, since a publisher cleans up only for a subscriber.
     */
    void start() {
        Runnable subscribe = () -> stream.streams.executor.execute(this::subscribe);
        writer.notifyOnChange(subscribe);
        if (writer.hasHeard() && writer.withdraw()) {
            subscribe.run();
        }
        writer.notifyOnStop(() -> stream.streams.executor.execute(() -> {
            subscribe();
            cancel();
        }));
    }

    private void subscribe() {
        Flow.Publisher<? extends T> items = unsubscribed.getAndSet(null);
        try {
            if (items != null) {
                items.subscribe(this);
            }
        } catch (Throwable e) {
            cancel();
            encoder.fail(e, stream);
        }
    }

    @Override
    public void onSubscribe(Flow.Subscription given) {
        if (!subscription.compareAndSet(null, Objects.requireNonNull(given))) {
            given.cancel();
        } else if (writer.stopped() != null) {
            cancel();
        } else {
            requestNext();
        }
    }

    private void requestNext() {
        if (!writer.isReady()) {
            writer.notifyOnChange(resume);
            if (!writer.isReady() || !writer.withdraw()) {
                return;
            }
        }
        if (!done.get()) {
            Objects.requireNonNull(subscription.get()).request(1);
        }
    }

    private void cancel() {
        Flow.Subscription current = subscription.get();
        if (current != null && done.compareAndSet(false, true)) {
            current.cancel();
        }
    }

    @Override
    public void onNext(T item) {
        if (stream.encode(Objects.requireNonNull(item), encoder) && stream.ending() == null) {
            requestNext();
        } else {
            cancel();
        }
    }

    @Override
    public void onError(Throwable failure) {
        Objects.requireNonNull(failure);
        if (done.compareAndSet(false, true)) {
            encoder.fail(failure, stream);
        }
    }

    @Override
    public void onComplete() {

        if (done.compareAndSet(false, true)) {
            stream.complete();
        }
    }
}
