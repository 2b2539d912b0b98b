package dev.rdmaspring.transport.internal.message;

import dev.rdmaspring.transport.RdmaDelivery;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.RdmaResponder;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.link.Text;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A message or reply that has arrived, or is arriving. It belongs to the loop except while its lane has it. */
public final class Inbound extends Parcel implements RdmaDelivery, RdmaReply {
    private static final int MAX_ERROR_CODE = 128;
    private static final int MAX_ERROR_TEXT = 768;

    /** Further off than any sender's deadline, and safe to add to a reading of the clock. */
    public static final long NO_DEADLINE_NANOS = Long.MAX_VALUE / 4;

    /** How a handler finished. */
    public enum Result {
        /** Nothing is sent, as when its sender has stopped waiting. */
        DROPPED,
        DONE,
        /** The answer holds the value. */
        VALUE,
        /** The answer holds the error code, as its headers, and then the text. */
        FAILED
    }

    /** The bytes that have arrived so far. */
    public int filled;

    public String routeName = "";
    public boolean wantsReply;
    public boolean keyed;
    public int keyHash;
    public long deadline;
    /** For a reply, the sequence number of its request. */
    public long request;

    public @Nullable Route route;
    public @Nullable Inbox inbox;
    public @Nullable Result result;
    public @Nullable Outbound answer;
    public Reason reason = Reason.LISTENER;
    public volatile boolean cancelled;

    @Nullable
    Deferral deferral;

    // What it has in its lane, under the lane's lock.
    BusyKeys.@Nullable Key key;
    BusyKeys.@Nullable Key awaitedKey;
    Lane.@Nullable Permit permit;
    boolean keepsPlace;
    /** Whether it was deferred with any of those, and must give them up when it finishes. */
    boolean holding;

    /** Whether it ended without its handler's knowledge. The handler may still read it, so it is never reused. */
    boolean retained;

    /** The bytes of its answer that its intake has counted. */
    int countedBytes;

    /** When its handler started. */
    long startedAt;

    /** How long its handler took to return. */
    long handlerNanos;

    final Intake intake;
    private @Nullable ByteBuffer view;

    Inbound(int capacity, Intake intake) {
        super(capacity);
        this.intake = intake;
    }

    Inbox inbox() {
        return Objects.requireNonNull(
                inbox, "A delivery was used after its handler returned; call defer() to answer later");
    }

    Route target() {
        return Objects.requireNonNull(route);
    }

    @Override
    public ByteBuffer payload() {
        if (view == null) {
            view = ByteBuffer.wrap(data);
        }
        return view.order(ByteOrder.LITTLE_ENDIAN).limit(length).position(headersLength);
    }

    @Override
    public byte[] payloadBytes() {
        if (headersLength == 0 && intake.isMadeToMeasure(this)) {
            givenAway = true;
            return data;
        }
        return Arrays.copyOfRange(data, headersLength, length);
    }

    @Override
    public Map<String, String> headers() {
        return Headers.decode(data, headersLength);
    }

    @Override
    public boolean hasValue() {
        return true;
    }

    @Override
    public String route() {
        return routeName;
    }

    @Override
    public RdmaPeer peer() {
        return inbox().peer();
    }

    @Override
    public boolean wantsReply() {
        return wantsReply;
    }

    @Override
    public boolean isAbandoned() {
        return isAbandoned(intake.loop.readClock());
    }

    boolean isAbandoned(long now) {
        return cancelled || now - deadline > 0;
    }

    /** Its sender has stopped waiting for it, after it started. Loop only. */
    public void abandon() {
        cancelled = true;
        Deferral deferred = deferral;
        if (deferred != null) {
            deferred.reviewIfParked();
        }
    }

    @Override
    public boolean fitsReply(int size, Map<String, String> headers) {
        try {
            byte[] unused = Headers.encode(headers);
        } catch (IllegalArgumentException e) {
            return false;
        }
        return size <= inbox().replyLimit();
    }

    @Override
    public RdmaResponder defer() {
        return deferral();
    }

    @Override
    public RdmaResponder deferInOrder() {
        return deferral().keepOrder();
    }

    @Override
    public void onAbandoned(Runnable cancellation) {
        deferral().onAbandoned(Objects.requireNonNull(cancellation, "cancellation"));
    }

    @Override
    public void schedule(Runnable task, Duration delay) {
        deferral().keepOrder().schedule(Objects.requireNonNull(task, "task"), delay);
    }

    private Deferral deferral() {
        if (deferral == null) {
            deferral = new Deferral(this);
        }
        return deferral;
    }

    @Override
    public Duration timeLeft() {
        return Duration.ofNanos(deadline - intake.loop.readClock());
    }

    @Override
    public void complete() {
        if (deferral != null) {
            deferral.complete();
        } else {
            setDone();
        }
    }

    @Override
    public void reply(ByteBuffer value, Map<String, String> headers) {
        if (deferral != null) {
            deferral.reply(value, headers);
        } else {
            setValue(null, value, value.remaining(), headers);
        }
    }

    @Override
    public void reply(byte[] value, Map<String, String> headers) {
        if (deferral != null) {
            deferral.reply(value, headers);
        } else {
            setValue(value, null, value.length, headers);
        }
    }

    @Override
    public void fail(Reason reason, @Nullable String errorCode, String message) {
        if (deferral != null) {
            deferral.fail(reason, errorCode, message);
        } else {
            setFailure(reason, errorCode, message);
        }
    }

    @Override
    public void fail(Reason reason, String summary, Throwable cause) {
        fail(reason, null, target().exceptions.report(routeName, summary, cause));
    }

    void setDone() {
        if (result == null) {
            result = Result.DONE;
        }
    }

    void setValue(byte @Nullable [] array, @Nullable ByteBuffer buffer, int size, Map<String, String> headers) {
        if (result != null || !wantsReply) {
            setDone();
            return;
        }
        int limit = inbox().replyLimit();
        if (size > limit) {
            setFailure(
                    Reason.TOO_LARGE,
                    null,
                    "The listener ran, but its reply has %d bytes and the limit is %d. Raise max-message-size on both ends."
                            .formatted(size, limit));
            return;
        }
        try {
            setAnswer(Result.VALUE, Headers.encode(headers), array, buffer, size);
        } catch (IllegalArgumentException e) {
            setFailure(Reason.TOO_LARGE, null, "The listener ran, but its reply cannot be sent. " + e.getMessage());
        } catch (RuntimeException | Error e) {
            setFailure(
                    Reason.LISTENER,
                    null,
                    target().exceptions.report(routeName, "The listener ran, but making its reply threw", e));
        }
    }

    void setFailure(Reason why, @Nullable String errorCode, String message) {
        if (result == null) {
            reason = why;
            byte[] text = Text.encode(message, MAX_ERROR_TEXT);
            setAnswer(
                    Result.FAILED,
                    errorCode == null ? Headers.NONE : Text.encode(errorCode, MAX_ERROR_CODE),
                    text,
                    null,
                    text.length);
        }
    }

    private void setAnswer(Result kind, byte[] head, byte @Nullable [] array, @Nullable ByteBuffer buffer, int size) {
        Outbound parcel = intake.outbox.take(head.length + size);
        parcel.fill(head, array, buffer);
        answer = parcel;
        result = kind;
    }

    @Override
    void clear() {
        filled = 0;
        route = null;
        inbox = null;
        result = null;
        answer = null;
        deferral = null;
        countedBytes = 0;
        if (cancelled) {
            cancelled = false;
        }
    }
}
