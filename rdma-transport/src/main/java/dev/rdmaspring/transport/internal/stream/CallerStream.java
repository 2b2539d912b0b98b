package dev.rdmaspring.transport.internal.stream;

import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.channel.SessionChannels;
import dev.rdmaspring.transport.internal.dispatch.Inbound;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.message.Descriptor;
import dev.rdmaspring.transport.internal.message.OwnedReply;
import dev.rdmaspring.transport.internal.send.SendFuture;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The end of a stream that has asked for it. */
final class CallerStream extends SessionStream {
    private final RdmaCall call;
    private final long openedAt;
    private volatile @Nullable CompletableFuture<?> opening;
    private final CompletableFuture<Boolean> opened;
    private volatile @Nullable Timer deadline;

    CallerStream(Streams streams, RdmaCall call) {
        super(streams);
        this.call = call;
        opened = streams.completions.newFuture();
        openedAt = streams.loop.readClock();
    }

    void refuse(String why) {
        RdmaSendException failure = failure(Outcome.NOT_SENT, Reason.BACK_PRESSURE, why, null);
        streams.outbox.record(failure);
        endUnaccepted(failure);
        opened.completeExceptionally(failure);
    }

    @Override
    public CompletableFuture<Boolean> opened() {
        return opened.copy();
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    void open(ByteBuffer payload) {
        SendFuture<Boolean> future = new SendFuture<>(streams.completions, call, this::onAnswered);
        future.attachment = this;
        opening = future;
        try {
            streams.outbox.publisher.send(call, null, payload, future, 0);
        } catch (RuntimeException | Error e) {
            end(null);
            throw e;
        }
        future.handle((answered, failure) -> {
            opening = null;
            if (failure instanceof RdmaSendException refused) {
                endUnaccepted(refused);
                return opened.completeExceptionally(refused);
            }
            return failure == null && opened.complete(answered);
        });
    }

    /** A listener that accepts no stream has the first message as an ordinary request. */
    private boolean onAnswered(RdmaReply reply) {
        if (!wasAttached()) {
            if (reply.hasValue()) {
                // Taking the buffer spares a large reply its copy to the heap.
                RdmaBuffer unused = reply.size() >= Descriptor.LARGE ? reply.buffer() : null;
                reader.add(OwnedReply.of(reply), 0);
            }
            endUnaccepted(null);
        }
        return wasAttached() || reply.hasValue();
    }

    private void endUnaccepted(@Nullable RdmaSendException failure) {
        reader.end(failure);
        end(failure);
    }

    void onAccepted(SessionChannels session, long id) {
        attach(session, id);
        Duration timeout = call.timeout();
        if (timeout != null && !isOver()) {
            Timer timer = Timer.of(() -> cancel(
                    Reason.DEADLINE,
                    "Its deadline passed. A call's own timeout bounds its whole stream, so raise that or set none.",
                    null));
            deadline = timer;
            long nanos = Math.min(TimeUnit.NANOSECONDS.convert(timeout), Inbound.NO_DEADLINE_NANOS);
            session.environment().loop().schedule(timer, openedAt + nanos);
            if (isOver()) {
                session.environment().loop().cancel(timer);
            }
        }
        schedule();
    }

    @Override
    String sentence(String why) {
        return streams.outbox.sentence(call, why);
    }

    @Override
    boolean mayWrite() {
        return call.kind().sendsStream();
    }

    @Override
    int maxItemSize() {
        return wasAttached() ? session().frames.maxMessageSize() : streams.settings.maxMessageSize();
    }

    @Override
    void onReaderClosed() {
        close();
    }

    @Override
    public void close() {
        Ending own = ending();
        // A failure of its own is on its way, and must not be overtaken.
        if (own == null || own.reason() == null) {
            cancel(Reason.CANCELLED, "The caller closed it.", null);
        }
        reader.drop(cancellation("The caller closed it."));
        schedule();
    }

    @Override
    void onOver(@Nullable RdmaSendException failure) {
        CompletableFuture<?> future = opening;
        if (future != null && failure != null) {
            if (future.cancel(false)) {
                streams.executor.execute(() -> opened.completeExceptionally(failure));
            }
        }
        Timer timer = deadline;
        if (timer != null) {
            Loop loop = session().environment().loop();
            loop.execute(() -> loop.cancel(timer));
        }
        if (failure != null && wasAttached() && failure.reason() != Reason.CANCELLED) {
            streams.outbox.record(failure);
        }
    }

    @Override
    public void fail(Reason reason, String summary, Throwable cause) {
        String text = summary + " "
                + (streams.settings.includeErrorMessage()
                        ? cause
                        : cause.getClass().getName());
        finishWriting(new Ending(reason, null, text + "."), cause);
    }

    @Override
    void onWritingFinished(Ending own, @Nullable Throwable cause) {
        if (own.reason() != null && !isOver()) {
            Reason reason = own.reason() == Reason.LISTENER ? Reason.CANCELLED : own.reason();
            RdmaSendException failure = failure(Outcome.UNKNOWN, reason, own.text(), cause);
            reader.drop(() -> failure);
        }
    }

    @Override
    @Nullable
    Ending endingToSend(Ending own) {
        return own.reason() == null && !mayWrite() ? null : own;
    }

    @Override
    boolean repliesAtOnce() {
        return false;
    }

    @Override
    void onEndingSent(Ending own) {
        if (own.reason() != null) {
            leave();
            end(reader.failure());
        }
    }

    @Override
    void onEnding(Ending other) {
        if (other.reason() == null) {
            leave();
            end(null);
        } else {
            abort(failureOf(other));
        }
    }

    @Override
    void checkDrain() {
        if (session().isStopping() && call.kind() != RdmaCall.Kind.UPLOAD) {
            cancel(Reason.CLOSED, "The endpoint is stopping.", null);
            poll();
        }
    }

    @Override
    protected boolean isSending() {
        return call.kind() == RdmaCall.Kind.UPLOAD;
    }
}
