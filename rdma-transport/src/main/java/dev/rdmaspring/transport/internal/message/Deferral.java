package dev.rdmaspring.transport.internal.message;

import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaResponder;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.buffer.PooledBuffer;
import dev.rdmaspring.transport.internal.loop.Timer;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A message that is unfinished after its handler has returned. Whoever has run code for it posts it to its loop, which
 * decides in {@link #review()} what comes next. It is never reused, so a late call cannot touch another message.
 */
final class Deferral extends Timer implements RdmaResponder {
    private final Intake intake;
    private final Route route;
    private final String routeName;
    private volatile boolean inOrder;
    private volatile boolean finished;

    // Guarded by this, which may be held while the lane's lock is taken but not the other way round.
    private @Nullable Inbound message;
    /** Whether it waits on its timer. Otherwise some thread has it, and will post it to the loop. */
    private boolean parked;

    private @Nullable Runnable cancellation;
    private @Nullable Runnable task;
    private boolean taskIsDelayed;
    private long taskDueAt;
    private boolean hadLastTask;

    Deferral(Inbound message) {
        this.message = message;
        intake = message.intake;
        route = message.target();
        routeName = message.routeName;
        finished = message.result != null;
    }

    boolean isFinished() {
        return finished;
    }

    boolean isInOrder() {
        return inOrder;
    }

    Deferral keepOrder() {
        inOrder = true;
        return this;
    }

    synchronized void onAbandoned(Runnable action) {
        cancellation = action;
    }

    void schedule(Runnable next, Duration delay) {
        long nanos = Math.min(TimeUnit.NANOSECONDS.convert(delay), Inbound.NO_DEADLINE_NANOS);
        change(unused -> {
            task = next;
            taskIsDelayed = nanos > 0;
            taskDueAt = intake.loop.readClock() + nanos;
        });
    }

    /** Null if the message was answered while the task waited for a runner. */
    synchronized @Nullable Runnable takeTask() {
        Runnable taken = task;
        task = null;
        return finished ? null : taken;
    }

    /** Null if the message was answered while the cancellation waited for a thread. */
    synchronized @Nullable Runnable takeCancellation() {
        Runnable taken = cancellation;
        cancellation = null;
        return finished ? null : taken;
    }

    @Override
    public void complete() {
        finish(Inbound::setDone);
    }

    @Override
    public void reply(ByteBuffer value, Map<String, String> headers) {
        finish(pending -> pending.setValue(null, value, value.remaining(), headers));
    }

    @Override
    public void reply(byte[] value, Map<String, String> headers) {
        finish(pending -> pending.setValue(value, null, value.length, headers));
    }

    @Override
    public void reply(RdmaBuffer value, Map<String, String> headers) {
        PooledBuffer buffer = PooledBuffer.of(value);
        finish(pending -> pending.setValue(buffer, headers));
    }

    @Override
    public void fail(Reason reason, @Nullable String errorCode, String text) {
        finish(pending -> pending.setFailure(reason, errorCode, text));
    }

    @Override
    public void fail(Reason reason, String summary, Throwable cause) {
        fail(reason, null, route.exceptions.report(routeName, summary, cause));
    }

    /** Finishes with no answer. */
    void drop() {
        finish(pending -> pending.result = Inbound.Result.DROPPED);
    }

    private void finish(Consumer<Inbound> answer) {
        change(pending -> {
            answer.accept(pending);
            intake.countAnswer(pending);
            finished = true;
        });
    }

    private void change(Consumer<Inbound> change) {
        Inbound pending;
        synchronized (this) {
            pending = message;
            if (pending == null || finished) {
                return;
            }
            change.accept(pending);
            if (!parked) {
                return;
            }
            parked = false;
        }
        intake.post(pending);
        intake.loop.wake();
    }

    @Override
    protected void onTime() {
        synchronized (this) {
            if (parked && task == null) {
                Objects.requireNonNull(message).cancelled = true;
            }
        }
        reviewIfParked();
    }

    /** Loop only. */
    void reviewIfParked() {
        synchronized (this) {
            if (!parked) {
                return;
            }
            parked = false;
        }
        review();
    }

    /** Loop only, by the one who has the message. */
    void review() {
        Inbound pending;
        synchronized (this) {
            pending = Objects.requireNonNull(message);
            intake.loop.cancel(this);
            if (!finished && carryOn(pending)) {
                return;
            }
            if (!finished) {
                pending.result = Inbound.Result.DROPPED;
                finished = true;
            }
            message = null;
            task = null;
            cancellation = null;
        }
        intake.finish(pending);
    }

    /** Passes the message on or parks it. Returns false if it is abandoned and has nothing left to run. */
    private boolean carryOn(Inbound pending) {
        Lane lane = route.lane();
        long now = intake.loop.now();
        if (pending.isAbandoned(now)) {
            pending.cancelled = true;
            pending.retained |= inOrder;
            if (cancellation != null) {
                lane.cancellations.add(pending);
                return true;
            }
            if (task == null || hadLastTask) {
                return false;
            }
            hadLastTask = true;
            lane.addTask(pending);
        } else if (task == null) {
            boolean hasDeadline = pending.deadline - now < Inbound.NO_DEADLINE_NANOS / 2;
            park(
                    hasDeadline
                            ? pending.deadline
                            : now + intake.settings.requestTimeout().toNanos());
        } else if (taskIsDelayed && taskDueAt - now > 0) {
            lane.releasePermit(pending);
            park(taskDueAt - pending.deadline < 0 ? taskDueAt : pending.deadline);
        } else {
            lane.addTask(pending);
        }
        return true;
    }

    private void park(long until) {
        parked = true;
        intake.loop.schedule(this, until);
    }
}
