package dev.rdmaspring.transport.internal.loop;

/** Decides whether a thread that waits for a reply spins, and whether it drives the loop. A race only mistunes one wait. */
final class CallerPolicy {
    /** On a loop with listeners: about how long it may have no driver between one call and the next. */
    static final long CALL_GAP_NANOS = 100_000;

    private static final int MAX_SKIPPED_SPINS = 256;
    private static final int CALLS_IN_A_ROW = 16;

    private volatile boolean hasListeners;
    private int spinsToSkip;
    private int penalty;
    private int callsInARow;
    private long lastCallEnd;

    void onListenerAdded() {
        hasListeners = true;
    }

    void onListenerMessage() {
        if (callsInARow != 0) {
            callsInARow = 0;
        }
    }

    boolean shouldSpin() {
        return spinsToSkip-- <= 0;
    }

    /**
     * A caller leaves the loop with no driver when its call returns. Listeners can afford that only while they get no messages and
     * each call is followed at once by the next.
     */
    boolean mayDrive() {
        if (!hasListeners) {
            return true;
        }
        boolean atOnce = System.nanoTime() - lastCallEnd < CALL_GAP_NANOS;
        callsInARow = atOnce ? Math.min(CALLS_IN_A_ROW, callsInARow + 1) : 0;
        return callsInARow == CALLS_IN_A_ROW;
    }

    /** Spinning for a slow peer only burns a core, so each miss doubles the waits that go straight to sleep. */
    void onSpinEnded(boolean answered) {
        penalty = answered ? 0 : Math.min(MAX_SKIPPED_SPINS, 2 * penalty + 1);
        spinsToSkip = penalty / 2;
        if (hasListeners) {
            lastCallEnd = System.nanoTime();
        }
    }
}
