package dev.rdmaspring.transport.internal.verbs;

/** Where finished work requests appear. A poll fills a batch, which is read by index until the next poll. */
public interface CompletionQueue extends AutoCloseable {
    /** The most completions that one poll returns. */
    int BATCH = 32;

    /** Its capacity, as granted. One completion more ruins it. */
    int size();

    /** Takes up to {@link #BATCH} completions and returns how many, or a negative number if the queue is broken. */
    int poll();

    /** The id of the work request. Nothing else tells a failed send from a failed receive. */
    long id(int index);

    /** One of {@link CompletionStatus}. */
    int status(int index);

    /** The queue pair that a receive was for, also if it failed. */
    int queuePair(int index);

    /** The bytes that a successful receive got. */
    int length(int index);

    /** The immediate data of a successful receive, unsigned, or -1 if it has none. */
    long immediate(int index);

    /** The key that a successful receive on an RC queue pair invalidated, unsigned, or -1 if none. */
    long invalidatedKey(int index);

    /** The queue pair that sent a datagram. */
    int sourceQueuePair(int index);

    /** On InfiniBand, the port that sent a datagram. */
    int sourceLid(int index);

    /** On InfiniBand, a datagram's service level. */
    int serviceLevel(int index);

    /** Whether the 40 bytes before a datagram hold its routing header. */
    boolean hasRoutingHeader(int index);

    /** The driver's own code for a failure. */
    int vendorError(int index);

    /** Asks for one event at the next completion. What is already queued raises none. Returns 0 or an errno. */
    int arm();

    /** Reads and acknowledges one event, if there is one. Until then an event keeps the waiter from sleeping. */
    boolean takeEvent();

    /** Destroys it and its completion channel. Fails with EBUSY while a queue pair uses it. */
    @Override
    void close();
}
