package dev.rdmaspring.transport.internal.verbs;

/** Takes receives: a queue pair's own queue, or a shared one. */
public interface ReceiveQueue {

    /** Adds a receive to a chain of at most {@link QueuePair#MAX_CHAIN}. The id comes back in its completion. */
    void stageReceive(long id, MemoryRegion region, int offset, int length);

    /** Posts and empties that chain, which is not empty. Returns 0, or an errno if only a prefix was posted. */
    int postReceives();
}
