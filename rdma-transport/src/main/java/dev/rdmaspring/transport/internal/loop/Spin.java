package dev.rdmaspring.transport.internal.loop;

/**
 * One thread's spinning. It yields now and then, since the thread that it waits for may be queued behind it on this very core. A yield is
 * a system call, so it leaves time for a quick answer first.
 */
final class Spin {
    private static final int PASSES_PER_YIELD = 8;
    private static final long NANOS_PER_YIELD = 3000;

    private int idlePasses;
    private long idleSince;

    /** Follows a pass that began at that time. */
    void pause(boolean hadWork, long now) {
        if (hadWork) {
            idlePasses = 0;
        } else if (idlePasses++ == 0) {
            idleSince = now;
        } else if (idlePasses >= PASSES_PER_YIELD && now - idleSince >= NANOS_PER_YIELD) {
            idlePasses = 0;
            giveWay();
        }
    }

    @SuppressWarnings("ThreadPriorityCheck")
    static void giveWay() {
        Thread.yield();
    }

    static void giveWayFor(long nanos) {
        long start = System.nanoTime();
        do {
            giveWay();
        } while (System.nanoTime() - start < nanos);
    }
}
