package dev.rdmaspring.transport.internal.stream;

import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.channel.SessionChannels;
import dev.rdmaspring.transport.internal.dispatch.AcceptedStream;
import dev.rdmaspring.transport.internal.dispatch.Opening;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.wire.ChannelFrame;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The end of a stream that has accepted it. Its ending ends the whole stream. */
final class ListenerStream extends SessionStream implements AcceptedStream {
    private static final int MAX_CAUSES = 16;
    private static final Ending DRAINING = new Ending(
            Reason.DRAINING,
            null,
            "It is stopping. Open the stream again, and it goes to another peer or the next run.");

    private final Opening opening;
    private final int maxItemSize;

    private volatile boolean abandoned;

    /** Takes the place of a success, since items were lost. */
    private volatile @Nullable Ending readFailure;

    private @Nullable Timer patience;

    ListenerStream(Streams streams, Opening opening, int maxItemSize) {
        super(streams);
        this.opening = opening;
        this.maxItemSize = maxItemSize;
        if (!opening.kind.sendsStream()) {
            reader.end(null);
        }
    }

    /** On the session's loop. */
    void accept(SessionChannels session) {
        attach(session, ChannelFrame.id(opening.sequence, 0));
        if (!session.isOpen()) {
            return;
        }
        sendControl(ChannelFrame.ACCEPT, 0);
        if (streams.isOverLimit() || session.size() > streams.limit / 2) {
            cutShort(new Ending(
                    Reason.BACK_PRESSURE,
                    null,
                    "It has too many open streams. The limit is %d, and half of that for one peer. Close some, or raise its max-pending."
                            .formatted(streams.limit)));
        }
        schedule();
    }

    /** Ends it for a reason of the endpoint's, ahead of any items that wait for credit. */
    private void cutShort(Ending why) {
        RdmaSendException failure = failure(Outcome.UNKNOWN, Objects.requireNonNull(why.reason()), why.text(), null);
        reader.drop(() -> failure);
        end(failure);
        sendEnding(why);
    }

    @Override
    String sentence(String why) {
        return "A stream to listener '%s' on endpoint '%s' failed. %s"
                .formatted(Text.printable(opening.routeName), streams.settings.name(), why);
    }

    @Override
    boolean mayWrite() {
        return opening.kind.receivesStream();
    }

    @Override
    int maxItemSize() {
        return maxItemSize;
    }

    @Override
    void onReaderClosed() {
        schedule();
    }

    @Override
    public void close() {
        if (ending() == null) {
            cancel(Reason.CANCELLED, "The listener closed it.", null);
        }
        closeReader();
    }

    @Override
    public void onAbandoned(Runnable action) {
        onEnd(failure -> {
            if (abandoned) {
                action.run();
            }
        });
    }

    @Override
    public CompletableFuture<Boolean> opened() {
        return CompletableFuture.completedFuture(true);
    }

    @Override
    void onOver(@Nullable RdmaSendException failure) {
        abandoned = ending() == null;
        // Nobody has begun to read, so nobody would close the reader either.
        if (failure != null && !reader.hasBegun()) {
            reader.drop(() -> failure);
        }
    }

    @Override
    public void fail(Reason reason, String summary, Throwable cause) {
        if (isOver() && isOwnFailure(cause)) {
            finishWriting(new Ending(reason, null, summary), cause);
        } else if (ending() == null || reason == Reason.LISTENER) {
            finishWriting(new Ending(reason, null, opening.report(summary, cause)), cause);
        }
    }

    /** A listener that passes on what it was told of the stream's end has no fault of its own to log. */
    private static boolean isOwnFailure(Throwable thrown) {
        return Stream.iterate(thrown, Objects::nonNull, Throwable::getCause)
                .limit(MAX_CAUSES)
                .anyMatch(cause -> cause instanceof RdmaSendException || cause instanceof CancellationException);
    }

    @Override
    void onWritingFinished(Ending own, @Nullable Throwable cause) {
        if (!awaitsSubscriber(own)) {
            reader.drop(cancellation("The listener has finished, and its input with it."));
        }
    }

    /**
     * The caller must not hear of success while a subscriber is still taking its items. If the listener has given nothing, its subscriber
     * may yet be on its way.
     */
    private boolean awaitsSubscriber(Ending own) {
        return own.reason() == null && !reader.isFinished() && (subscribed || (hasPublisher && !replied && !streaming));
    }

    @Override
    @Nullable
    Ending endingToSend(Ending own) {
        if (awaitsSubscriber(own)) {
            if (!subscribed && patience == null) {
                patience = Timer.of(this::onPatienceOver);
                Loop loop = session().environment().loop();
                loop.schedule(
                        patience, loop.now() + streams.settings.connectTimeout().toNanos());
            }
            return null;
        }
        Ending failed = readFailure;
        return own.reason() == null && failed != null ? failed : own;
    }

    private void onPatienceOver() {
        if (!subscribed && !isOver()) {
            readFailure = new Ending(
                    Reason.LISTENER,
                    null,
                    "The listener returned, and never subscribed to its items. Return the publisher that reads them.");
            closeReader();
        }
    }

    @Override
    void onReadFailed(Reason reason, String summary, Throwable cause) {
        readFailure = new Ending(reason, null, opening.report(summary, cause));
    }

    @Override
    boolean repliesAtOnce() {
        return true;
    }

    @Override
    void onEndingSent(Ending own) {
        leave();
        end(own.reason() == null ? null : failure(Outcome.FAILED_REMOTELY, own.reason(), own.text(), null));
    }

    @Override
    void onEnding(Ending other) {
        if (other.reason() != null) {
            abort(failureOf(other));
        }
    }

    /** A listener that has all of its input and owes one reply is left to finish, like any that is running. */
    @Override
    void checkDrain() {
        if (session().isDraining() && (streaming || !reader.hasEnded())) {
            cutShort(DRAINING);
        }
    }

    @Override
    protected boolean isAnswering() {
        return true;
    }
}
