package dev.rdmaspring.transport.internal.loop;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Decides which thread drives a loop. One of the loop's two threads drives while the other watches. The driver may
 * leave on an errand, or hand over to a guest, which is a thread that waits for a reply. When the loop stays unattended
 * for a millisecond, or somebody calls, the watcher takes over.
 */
final class Helm {
    private static final int DRIVEN = 0;
    private static final int ASKED_BY_GUEST = 1;
    private static final int GUEST = 2;
    private static final int ON_ERRAND = 3;
    private static final int VACANT = 4;
    private static final long WATCH_NANOS = 1_000_000;
    private static final int WATCHES_BEFORE_DOZING = 4;

    private final AtomicInteger state = new AtomicInteger(VACANT);
    private final AtomicReference<@Nullable Thread> watcher = new AtomicReference<>();
    /** Counts departures, so the watcher can tell one long absence from many short ones. Only the driver writes. */
    private final AtomicInteger departures = new AtomicInteger();

    private @Nullable Thread errandRunner;
    private volatile long vacancyNanos = WATCH_NANOS;
    private volatile boolean summoned = true;
    private volatile boolean dozing;
    private volatile boolean closed;

    /** Watches until the calling thread is the driver. Returns false once closed. */
    boolean awaitTurn(Thread colleague) {
        while (!closed) {
            // A listener may have left the flag set, which would turn every park into a spin.
            Thread.interrupted();
            if (watcher.compareAndSet(null, Thread.currentThread())) {
                watch();
                watcher.set(null);
                LockSupport.unpark(colleague);
                return !closed;
            }
            LockSupport.park(this);
        }
        return false;
    }

    private void watch() {
        int seen = departures.get();
        long seenAt = System.nanoTime();
        int quietWatches = 0;
        while (!closed) {
            int now = state.get();
            int count = departures.get();
            if (count != seen) {
                seen = count;
                seenAt = System.nanoTime();
                quietWatches = 0;
            }
            long interval = now == GUEST || now == VACANT ? vacancyNanos : WATCH_NANOS;
            boolean neglected = now >= ON_ERRAND && System.nanoTime() - seenAt >= interval;
            if ((neglected || (now == VACANT && summoned)) && state.compareAndSet(now, DRIVEN)) {
                summoned = false;
                return;
            }
            Thread.interrupted();
            if (now == DRIVEN && ++quietWatches > WATCHES_BEFORE_DOZING) {
                dozing = true;
                if (state.get() == DRIVEN && !closed) {
                    LockSupport.park(this);
                }
                dozing = false;
            } else {
                LockSupport.parkNanos(this, interval);
            }
        }
    }

    /** Shortens the time for which a guest's departure may leave the loop vacant. */
    void limitVacancy(long nanos) {
        vacancyNanos = nanos;
    }

    /** Whether the driver is one of the loop's threads, and the other could stand in for it. */
    boolean allowsErrands() {
        return state.get() == DRIVEN && watcher.get() != null;
    }

    boolean leaveOnErrand() {
        errandRunner = Thread.currentThread();
        return watcher.get() != null && depart(DRIVEN, ON_ERRAND);
    }

    /** For the thread on an errand: false once the watcher has taken over. */
    boolean isOnErrand() {
        return state.get() == ON_ERRAND;
    }

    /** Returns false if the watcher has taken over. */
    boolean returnFromErrand() {
        return state.compareAndSet(ON_ERRAND, DRIVEN);
    }

    /** For the driver: hands over if a guest has asked. */
    boolean yieldToGuest() {
        if (state.get() != ASKED_BY_GUEST || !depart(ASKED_BY_GUEST, GUEST)) {
            return false;
        }
        // It may be parked for longer than a vacancy may last.
        LockSupport.unpark(watcher.get());
        return true;
    }

    boolean takeAsGuest() {
        return state.compareAndSet(VACANT, GUEST);
    }

    boolean askAsGuest() {
        return state.compareAndSet(DRIVEN, ASKED_BY_GUEST);
    }

    boolean isStillAsking() {
        return state.get() == ASKED_BY_GUEST;
    }

    /** Returns false if it is too late, and the guest is the driver. */
    boolean withdrawRequest() {
        return state.compareAndSet(ASKED_BY_GUEST, DRIVEN);
    }

    void leaveAsGuest() {
        depart(GUEST, VACANT);
    }

    private boolean depart(int from, int to) {
        departures.setRelease(departures.getPlain() + 1);
        boolean left = state.compareAndSet(from, to);
        if (dozing) {
            LockSupport.unpark(watcher.get());
        }
        return left;
    }

    /** Calls the watcher if nobody drives or is about to come back. */
    void summonIfVacant() {
        if (state.get() == VACANT) {
            summoned = true;
            LockSupport.unpark(watcher.get());
        }
    }

    /** As {@link #summonIfVacant()}, and a caller that is on an errand gives up its claim to come back. */
    void relieveCaller() {
        if (state.get() == ON_ERRAND && Thread.currentThread().equals(errandRunner)) {
            state.compareAndSet(ON_ERRAND, VACANT);
        }
        summonIfVacant();
    }

    void close() {
        closed = true;
    }

    boolean isClosed() {
        return closed;
    }
}
