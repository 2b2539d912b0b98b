package dev.rdmaspring.transport.internal.link.rdma.device;

import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.internal.verbs.AsyncEvent;
import dev.rdmaspring.transport.internal.verbs.CompletionQueue;

/** A queue pair's owner, as its completion queue and its device see it. */
public interface QueuePairOwner {
    /** Whether its peer is bound by credits, so that its receives may come from a shared queue. */
    default boolean mayShareReceives() {
        return false;
    }

    /** A receive has completed; the queue's batch has its details at that index. */
    void onReceived(int offset, CompletionQueue batch, int index);

    /** The send with that number has completed, and all before it. */
    void onSent(int number);

    void onFailedCompletion(boolean receive, int number, int status, int vendorError);

    /** An event of some queue pair on the device. */
    void onAsyncEvent(AsyncEvent event);

    /** Does what it put off when it had itself scheduled. */
    default void service() {}

    /** The device or the completion queue is gone. */
    void abort(RdmaFailure fault);

    /** Frees everything at once and tells nobody. */
    void free();
}
