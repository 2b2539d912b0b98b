package dev.rdmaspring.transport.internal.link.rdma;

import java.nio.ByteBuffer;

/** The receiving half of a queue pair. A buffer is posted, then read, then posted again, which earns the peer a credit. */
abstract class Receives {
    private final int count;
    private int unposted;
    private int owed;

    Receives(int count) {
        this.count = count;
        this.unposted = count;
    }

    /** The memory of the receive that has just completed. */
    abstract ByteBuffer memory();

    /** Posts that many free buffers, and returns 0 or an errno. */
    abstract int post(int buffers);

    /** The C function that does so. */
    abstract String postCall();

    /** The queue pair has been moved to the error state. The task may run when {@link #isDrained()} becomes true with no completion. */
    void onStopped(Runnable whenDrained) {}

    /** Whether every packet that arrived before the error state has been seen. */
    abstract boolean isDrained();

    /** Notes that a receive has come back, filled or flushed. */
    final void onCompleted() {
        unposted++;
    }

    final int count() {
        return count;
    }

    final int posted() {
        return count - unposted;
    }

    /** Buffers go back a quarter at a time, so that most packets cost no call for it. */
    final boolean isRepostDue() {
        return unposted >= count >> 2;
    }

    /** Credits get a packet of their own only when half are owed, which a steady exchange never reaches. */
    final boolean areCreditsDue() {
        return owed >= count >> 1;
    }

    /** The credits to put in the next packet. */
    final int takeOwed() {
        int credits = owed;
        owed = 0;
        return credits;
    }

    /** Posts every free buffer, and returns 0 or an errno. */
    final int post() {
        int errno = post(unposted);
        if (errno == 0) {
            owed += unposted;
            unposted = 0;
        }
        return errno;
    }
}
