package dev.rdmaspring.transport.internal.send;

import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaCallback;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.message.Descriptor;
import dev.rdmaspring.transport.internal.message.OwnedReply;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The result of one message. The loop only stores the result. A thread that waits for it then completes the future
 * itself, which saves a hand-off; if there is none, {@link Completions} does.
 */
public final class SendFuture<T extends @Nullable Object> extends LoopFuture<T>
        implements RdmaCallback, BooleanSupplier {
    private static final int LONGEST_DETAIL = 768;
    private static final long WITHDRAWAL_NANOS = 1_000_000_000;
    private static final long WITHDRAWAL_POLL_NANOS = 20_000;
    private static final VarHandle JOINER = handle("joiner", Thread.class);
    private static final VarHandle WITHDRAWN = handle("withdrawn", boolean.class);
    private static final VarHandle DELIVERED = handle("delivered", boolean.class);

    /** The stream that its message opens. Set before that is sent. */
    public @Nullable Object attachment;

    private final Completions completions;
    private final Function<? super RdmaReply, ? extends T> decoder;
    private final RdmaCall call;
    // The loop's.
    private @Nullable Outbound message;
    private boolean cancelledEarly;

    private boolean lone;
    private boolean borrowed;
    private volatile boolean chained;

    /** How the application has ended it, which takes effect once its buffer is withdrawn. */
    private volatile @Nullable BooleanSupplier ending;

    private volatile @Nullable Object settled;
    private volatile @Nullable Thread joiner;

    @SuppressWarnings("unused")
    private volatile boolean delivered;

    @SuppressWarnings("unused")
    private volatile boolean withdrawn;

    /** A future to pass to the outbox as the message's callback. */
    public SendFuture(Completions completions, RdmaCall call, Function<? super RdmaReply, ? extends T> decoder) {
        super(completions.loop);
        this.completions = completions;
        this.call = call;
        this.decoder = decoder;
    }

    private static VarHandle handle(String field, Class<?> type) {
        try {
            return MethodHandles.lookup().findVarHandle(SendFuture.class, field, type);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(field, e);
        }
    }

    /** Whether the calling thread might block the last thread that could complete this future. */
    boolean couldDeadlock() {
        return completions.isExhaustedBy(Thread.currentThread());
    }

    void onSubmitting(boolean isLone, boolean isBorrowed) {
        lone = isLone;
        borrowed = isBorrowed;
    }

    /** Refused within the call to send, so nothing is chained yet. */
    void onRefused(RdmaSendException failure) {
        super.completeExceptionally(failure);
    }

    /** Notes the descriptor that has its message, and returns whether a withdrawal was waiting for that. Loop only. */
    boolean track(Outbound descriptor) {
        message = descriptor;
        boolean due = cancelledEarly;
        cancelledEarly = false;
        return due;
    }

    /** The descriptor that has its message, or null if that has ended or is still in the log. Loop only. */
    @Nullable
    Outbound takeForWithdrawal() {
        cancelledEarly = message == null;
        return message;
    }

    @Override
    public void onSuccess(long token, RdmaReply reply) {
        Object result;
        try {
            OwnedReply owned = OwnedReply.of(reply);
            if (owned.size() > Descriptor.OVERHEAD) {
                completions.outbox.undeliveredBytes.addAndGet(owned.size());
            }
            result = owned;
        } catch (OutOfMemoryError e) {
            result = completions.outbox.noRoomForReply(call, e);
        }
        settle(result);
    }

    @Override
    public void onFailure(long token, RdmaSendException failure) {
        settle(failure);
    }

    private void settle(Object result) {
        message = null;
        settled = result;
        Thread waiting = joiner;
        if (waiting == null) {
            completions.add(this);
        } else if (!waiting.equals(Thread.currentThread())) {
            completions.wake(waiting);
        }
    }

    /** Roughly the memory that its result holds. A failure has a text and a stack trace. */
    long weight() {
        return settled instanceof OwnedReply reply
                ? (long) Descriptor.OVERHEAD + reply.size()
                : 8 * Descriptor.OVERHEAD;
    }

    /** Completes the future, which runs the code chained on it. Never on the loop. */
    void deliver() {
        Object result = settled;
        if (result == null || !DELIVERED.compareAndSet(this, false, true)) {
            return;
        }
        if (result instanceof RdmaSendException failure) {
            BooleanSupplier asked = ending;
            if (asked != null && failure.reason() == Reason.CANCELLED) {
                boolean unused = asked.getAsBoolean();
            }
            super.completeExceptionally(failure);
            return;
        }
        T value;
        try {
            value = decode((OwnedReply) result);
        } catch (Throwable e) {
            Outbox outbox = completions.outbox;
            String detail = describe(e);
            String why = "The listener ran, but its reply could not be converted: "
                    + Text.printable(detail.substring(0, Math.min(detail.length(), LONGEST_DETAIL)));
            RdmaSendException failure = e instanceof RdmaSendException own
                    ? own
                    : new RdmaSendException(Outcome.UNKNOWN, Reason.CONVERSION, outbox.sentence(call, why), e);
            outbox.record(failure);
            super.completeExceptionally(failure);
            return;
        }
        if (!super.complete(value) && value instanceof RdmaBuffer unwanted) {
            unwanted.close();
        }
    }

    private T decode(OwnedReply reply) {
        if (reply.size() > Descriptor.OVERHEAD) {
            completions.outbox.undeliveredBytes.addAndGet(-reply.size());
        }
        try {
            T value = decoder.apply(reply);
            reply.moveToHeap();
            return value;
        } finally {
            reply.release();
        }
    }

    private static String describe(Throwable failure) {
        try {
            return Objects.requireNonNullElse(
                    failure.getMessage(), failure.getClass().getName());
        } catch (RuntimeException | Error e) {
            return failure.getClass().getName();
        }
    }

    /** Whether the wait is over. */
    @Override
    public boolean getAsBoolean() {
        return settled != null || isDone();
    }

    @Override
    void beforeWait(long nanos, boolean interruptible) {
        Thread self = Thread.currentThread();
        // Chained code may block, so it must not run on a thread that only asked for the value.
        if (chained || !JOINER.compareAndSet(this, null, self)) {
            loop.attend();
            return;
        }
        try {
            if (lone && !getAsBoolean()) {
                loop.assist(this);
            }
            if (!getAsBoolean()) {
                loop.attend();
                park(nanos, interruptible);
            }
        } finally {
            joiner = null;
        }
        deliver();
    }

    private void park(long nanos, boolean interruptible) {
        boolean interrupted = false;
        long start = System.nanoTime();
        for (long left = nanos; left > 0 && !getAsBoolean() && !(interrupted && interruptible); ) {
            LockSupport.parkNanos(this, left);
            interrupted |= Thread.interrupted();
            left = nanos - (System.nanoTime() - start);
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    @Override
    public <U> CompletableFuture<U> newIncompleteFuture() {
        chained = true;
        if (lone) {
            // No thread will come to drive the loop for this one.
            loop.wake();
        }
        return super.newIncompleteFuture();
    }

    @Override
    public boolean cancel(boolean mayInterruptIfRunning) {
        if (borrowed && !isDone()) {
            return endOnceWithdrawn(() -> super.cancel(false));
        }
        boolean cancelled = super.cancel(mayInterruptIfRunning);
        giveUp();
        return cancelled;
    }

    /** An adapter may read the application's buffer until the loop has withdrawn the message, so the future must not end sooner. */
    private boolean endOnceWithdrawn(BooleanSupplier end) {
        ending = end;
        giveUp();
        if (!loop.isOnLoop()) {
            loop.attend();
            long start = System.nanoTime();
            while (settled == null && System.nanoTime() - start < WITHDRAWAL_NANOS) {
                LockSupport.parkNanos(this, WITHDRAWAL_POLL_NANOS);
            }
            if (settled != null) {
                return end.getAsBoolean();
            }
        }
        return false;
    }

    @Override
    public boolean completeExceptionally(Throwable error) {
        if (borrowed && !isDone()) {
            return endOnceWithdrawn(() -> super.completeExceptionally(error));
        }
        boolean completed = super.completeExceptionally(error);
        giveUp();
        return completed;
    }

    @Override
    public boolean complete(T value) {
        if (borrowed && !isDone()) {
            return endOnceWithdrawn(() -> super.complete(value));
        }
        boolean completed = super.complete(value);
        LockSupport.unpark(joiner);
        return completed;
    }

    private void giveUp() {
        LockSupport.unpark(joiner);
        if (settled == null && WITHDRAWN.compareAndSet(this, false, true)) {
            completions.outbox.cancel(this);
        }
    }
}
