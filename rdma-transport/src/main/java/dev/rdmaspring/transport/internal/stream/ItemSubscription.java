package dev.rdmaspring.transport.internal.stream;

import dev.rdmaspring.transport.RdmaPayload;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.Reason;
import java.util.Objects;
import java.util.concurrent.Flow;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Passes a stream's items to a subscriber, on a worker. */
final class ItemSubscription<T> implements Flow.Subscription, Runnable {
    private static final Flow.Subscription NONE = new Flow.Subscription() {
        @Override
        public void request(long count) {}

        @Override
        public void cancel() {}
    };

    private final SessionStream stream;
    private final Function<? super RdmaPayload, ? extends T> decoder;

    /** The news since the thread that emits last looked. While there are any, a thread is emitting or about to. */
    private final AtomicInteger news = new AtomicInteger(1);

    private volatile Flow.@Nullable Subscriber<? super T> subscriber;
    private volatile @Nullable Throwable misuse;
    private long emitted;

    ItemSubscription(
            SessionStream stream,
            Function<? super RdmaPayload, ? extends T> decoder,
            Flow.Subscriber<? super T> subscriber) {
        this.stream = stream;
        this.decoder = decoder;
        this.subscriber = Objects.requireNonNull(subscriber, "subscriber");
    }

    void start() {
        Flow.Subscriber<? super T> target = Objects.requireNonNull(subscriber);
        if (stream.reader.hasBegun()) {
            target.onSubscribe(NONE);
            target.onError(new IllegalStateException("A stream can be read only once. Share what is read."));
            return;
        }
        stream.subscribed = true;
        try {
            target.onSubscribe(this);
        } catch (RuntimeException | Error e) {
            cancel();
            throw e;
        }
        // Only now, so that the other end hears of the first demand as the reading begins.
        stream.reader.begin(this::onNews, 0);
        stream.streams.executor.execute(this);
    }

    private void onNews() {
        if (news.getAndIncrement() == 0) {
            stream.streams.executor.execute(this);
        }
    }

    @Override
    public void request(long count) {
        if (count > 0) {
            stream.reader.request(count);
        } else {
            misuse = new IllegalArgumentException("Rule 3.9 forbids a non-positive subscription request: " + count);
        }
        onNews();
    }

    @Override
    public void cancel() {
        subscriber = null;
        stream.closeReader();
    }

    @Override
    public void run() {
        try {
            for (int seen = news.get(); seen > 0; seen = news.addAndGet(-seen)) {
                emit();
            }
        } catch (RuntimeException | Error e) {
            stream.onReadFailed(Reason.LISTENER, "The subscriber of its items threw", e);
            cancel();
            throw e;
        }
    }

    private void emit() {
        StreamReader reader = stream.reader;
        for (Flow.Subscriber<? super T> target = subscriber; target != null; target = subscriber) {
            Throwable failure = misuse;
            if (failure != null) {
                cancel();
                target.onError(failure);
            } else if (emitted < reader.demand.get() && reader.advance()) {
                emitNext(target);
            } else if (reader.isExhausted()) {
                terminate(target, reader.failure());
            } else {
                return;
            }
        }
    }

    private void emitNext(Flow.Subscriber<? super T> target) {
        T item;
        try {
            item = stream.decode(decoder);
        } catch (RdmaSendException e) {
            terminate(target, e);
            return;
        }
        emitted++;
        target.onNext(item);
    }

    private void terminate(Flow.Subscriber<? super T> target, @Nullable Throwable failure) {
        subscriber = null;
        try {
            if (failure == null) {
                target.onComplete();
            } else {
                target.onError(failure);
            }
        } finally {
            stream.reader.finish();
        }
    }
}
