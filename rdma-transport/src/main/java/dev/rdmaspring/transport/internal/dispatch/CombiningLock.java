package dev.rdmaspring.transport.internal.dispatch;

import java.util.concurrent.atomic.AtomicInteger;

/**
 * A lock for which a loop need not wait: it leaves its work in a queue, and the holder does that work before it unlocks. Nobody parks
 * for this lock or blocks while holding it, so it never passes to a virtual thread that has no carrier. Not reentrant.
 */
final class CombiningLock {
    private static final int FREE = 0;
    private static final int HELD = 1;
    private static final int HELD_WITH_WORK_LEFT = 2;
    private static final int SPINS_BEFORE_YIELDING = 64;

    private final AtomicInteger state = new AtomicInteger();

    boolean tryLock() {
        return state.compareAndSet(FREE, HELD);
    }

    void lock() {
        while (!tryLock()) {
            awaitRelease();
        }
    }

    /** Spins until the lock is seen to be free. */
    @SuppressWarnings("ThreadPriorityCheck")
    void awaitRelease() {
        for (int spins = 0; state.get() != FREE; ) {
            if (spins < SPINS_BEFORE_YIELDING) {
                spins++;
                Thread.onSpinWait();
            } else {
                Thread.yield();
            }
        }
    }

    /** Takes the lock, or else makes its holder look for work once more. */
    boolean tryLockOrLeaveWork() {
        while (!tryLock()) {
            if (state.compareAndExchange(HELD, HELD_WITH_WORK_LEFT) != FREE) {
                return false;
            }
        }
        return true;
    }

    /** Returns false, with the lock still held, if work was left since the last call. */
    boolean tryUnlock() {
        if (state.compareAndSet(HELD, FREE)) {
            return true;
        }
        state.set(HELD);
        return false;
    }
}
