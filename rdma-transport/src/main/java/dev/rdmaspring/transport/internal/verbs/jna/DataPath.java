package dev.rdmaspring.transport.internal.verbs.jna;

/** The native calls that are made for each message, bound to one driver. They allocate nothing. */
interface DataPath {

    int postSend(long queuePair, long requests, long firstFailed);

    int postReceive(long queuePair, long requests, long firstFailed);

    int postSharedReceive(long sharedQueue, long requests, long firstFailed);

    int poll(long completionQueue, int capacity, long completions);

    int arm(long completionQueue);

    /** Returns 0 if the completion channel had an event. */
    int takeEvent(long channel, long queueOut, long userContextOut);

    void acknowledgeEvents(long completionQueue, int count);

    /** The addresses of the C functions behind these methods. The first five belong to the driver. */
    record Functions(
            long postSend,
            long postReceive,
            long postSharedReceive,
            long poll,
            long arm,
            long takeEvent,
            long acknowledgeEvents) {}
}
