package dev.rdmaspring.transport.internal.link.rdma.device;

import java.nio.ByteBuffer;

/** The receiving half of a queue pair. A buffer is posted, then read, then posted again, which earns the peer a credit. */
public abstract class Receives {
    private final int count;
    private int unposted;
    private int owed;

    Receives(int count) {
        this.count = count;
        this.unposted = count;
    }

    /** The memory of the receive that has just completed. */
    public abstract ByteBuffer memory();

    /** Posts that many free buffers, and returns 0 or an errno. */
    abstract int post(int buffers);

    /** The C function that does so. */
    public abstract String postCall();

    /** The queue pair has been moved to the error state. The task may run when {@link #isDrained()} becomes true with no completion. */
    public void onStopped(Runnable whenDrained) {}

    /** Whether every packet that arrived before the error state has been seen. */
    public abstract boolean isDrained();

    /** Notes that a receive has come back, filled or flushed. */
    public final void onCompleted() {
        unposted++;
    }

    public final int count() {
        return count;
    }

    public final int posted() {
        return count - unposted;
    }

    /** Buffers go back a quarter at a time, so that most packets cost no call for it. */
    public final boolean isRepostDue() {
        return unposted >= count >> 2;
    }

    /** Credits get a packet of their own only when half are owed, which a steady exchange never reaches. */
    public final boolean areCreditsDue() {
        return owed >= count >> 1;
    }

    /** The credits to put in the next packet. */
    public final int takeOwed() {
        int credits = owed;
        owed = 0;
        return credits;
    }

    /** Posts every free buffer, and returns 0 or an errno. */
    public final int post() {
        int errno = post(unposted);
        if (errno == 0) {
            owed += unposted;
            unposted = 0;
        }
        return errno;
    }
}
