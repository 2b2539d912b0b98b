package dev.rdmaspring.transport.internal.dispatch;

import dev.rdmaspring.transport.RdmaStream;

/** The listener's end of a stream, as its first message sees it. Thread-safe. */
public interface AcceptedStream extends RdmaStream {
    /** Whether it has ended, in any way. */
    boolean isOver();

    /** Runs the action on a worker if the stream ends before the listener has completed or failed it. */
    void onAbandoned(Runnable action);
}
