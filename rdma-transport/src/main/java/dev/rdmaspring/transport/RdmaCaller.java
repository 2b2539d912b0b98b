package dev.rdmaspring.transport;

import java.time.Duration;

/** Whether the sender of one call still waits for it. Thread-safe, and it may be kept. */
public interface RdmaCaller {
    /** How much longer the caller will wait. It is negative past the deadline, and many years for a call that has none. */
    Duration timeLeft();

    /** Whether the caller has cancelled, its deadline has passed or its session has ended. For a stream, also whether that is over. */
    boolean isGone();
}
