package dev.rdmaspring.transport.internal.loop;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Decides which thread drives a loop. One of the loop's two threads drives while the other stands by. The driver may leave the loop to run
 * a {@link ShortTask}, or hand over to a caller, which is an application's thread that waits for a reply. The standby takes over when the
 * loop has had no driver for a millisecond, or when it is woken for that.
 */
final class DriverRole {
    private static final int OWN_THREAD_DRIVING = 0;
    private static final int CALLER_ASKING = 1;
    private static final int CALLER_DRIVING = 2;
    private static final int RUNNING_TASK = 3;
    private static final int NO_DRIVER = 4;
    private static final long TAKEOVER_NANOS = 1_000_000;
    private static final int CHECKS_BEFORE_PARKING = 4;

    private final AtomicInteger state = new AtomicInteger(NO_DRIVER);
    private final AtomicReference<@Nullable Thread> standby = new AtomicReference<>();
    /** Counts the times that a driver left, so that the standby can tell one long absence from many short ones. Only the driver writes. */
    private final AtomicInteger departures = new AtomicInteger();

    private @Nullable Thread taskRunner;
    private volatile long noDriverNanos = TAKEOVER_NANOS;
    private volatile boolean takeOverNow = true;
    private volatile boolean standbyIsParked;
    private volatile boolean closed;

    /** Stands by until the calling thread is the driver. Returns false once closed. */
    boolean awaitTurn(Thread otherThread) {
        while (!closed) {
            // A listener may have left the flag set, which would turn every park into a spin.
            Thread.interrupted();
            if (standby.compareAndSet(null, Thread.currentThread())) {
                standBy();
                standby.set(null);
                LockSupport.unpark(otherThread);
                return !closed;
            }
            LockSupport.park(this);
        }
        return false;
    }

    private void standBy() {
        int seen = departures.get();
        long seenAt = System.nanoTime();
        int quietChecks = 0;
        while (!closed) {
            int now = state.get();
            int count = departures.get();
            if (count != seen) {
                seen = count;
                seenAt = System.nanoTime();
                quietChecks = 0;
            }
            long interval = now == CALLER_DRIVING || now == NO_DRIVER ? noDriverNanos : TAKEOVER_NANOS;
            boolean overdue = now >= RUNNING_TASK && System.nanoTime() - seenAt >= interval;
            if ((overdue || (now == NO_DRIVER && takeOverNow)) && state.compareAndSet(now, OWN_THREAD_DRIVING)) {
                takeOverNow = false;
                return;
            }
            Thread.interrupted();
            if (now == OWN_THREAD_DRIVING && ++quietChecks > CHECKS_BEFORE_PARKING) {
                standbyIsParked = true;
                if (state.get() == OWN_THREAD_DRIVING && !closed) {
                    LockSupport.park(this);
                }
                standbyIsParked = false;
            } else {
                LockSupport.parkNanos(this, interval);
            }
        }
    }

    /** Shortens the time for which the loop may have no driver after a caller has left it. */
    void limitTimeWithoutDriver(long nanos) {
        noDriverNanos = nanos;
    }

    /** Whether the driver is one of the loop's threads, and the other could stand in for it. */
    boolean allowsShortTasks() {
        return state.get() == OWN_THREAD_DRIVING && standby.get() != null;
    }

    boolean leaveForTask() {
        taskRunner = Thread.currentThread();
        return standby.get() != null && depart(OWN_THREAD_DRIVING, RUNNING_TASK);
    }

    /** For the thread that runs a task: false once the standby has taken over. */
    boolean isRunningTask() {
        return state.get() == RUNNING_TASK;
    }

    /** Returns false if the standby has taken over. */
    boolean returnFromTask() {
        return state.compareAndSet(RUNNING_TASK, OWN_THREAD_DRIVING);
    }

    /** For the driver: hands over if a caller has asked. */
    boolean yieldToCaller() {
        if (state.get() != CALLER_ASKING || !depart(CALLER_ASKING, CALLER_DRIVING)) {
            return false;
        }
        // It may be parked for longer than the loop may now be without a driver.
        LockSupport.unpark(standby.get());
        return true;
    }

    boolean takeAsCaller() {
        return state.compareAndSet(NO_DRIVER, CALLER_DRIVING);
    }

    boolean askAsCaller() {
        return state.compareAndSet(OWN_THREAD_DRIVING, CALLER_ASKING);
    }

    boolean isStillAsking() {
        return state.get() == CALLER_ASKING;
    }

    /** Returns false if it is too late, and the caller is the driver. */
    boolean withdrawRequest() {
        return state.compareAndSet(CALLER_ASKING, OWN_THREAD_DRIVING);
    }

    void leaveAsCaller() {
        depart(CALLER_DRIVING, NO_DRIVER);
    }

    private boolean depart(int from, int to) {
        departures.setRelease(departures.getPlain() + 1);
        boolean left = state.compareAndSet(from, to);
        if (standbyIsParked) {
            LockSupport.unpark(standby.get());
        }
        return left;
    }

    /** Wakes the standby if nobody drives or is about to come back. */
    void wakeStandbyIfNoDriver() {
        if (state.get() == NO_DRIVER) {
            takeOverNow = true;
            LockSupport.unpark(standby.get());
        }
    }

    /** As {@link #wakeStandbyIfNoDriver()}, and a thread that calls this from a short task gives up its claim to come back. */
    void ensureOtherDriver() {
        if (state.get() == RUNNING_TASK && Thread.currentThread().equals(taskRunner)) {
            state.compareAndSet(RUNNING_TASK, NO_DRIVER);
        }
        wakeStandbyIfNoDriver();
    }

    void close() {
        closed = true;
    }

    boolean isClosed() {
        return closed;
    }
}
