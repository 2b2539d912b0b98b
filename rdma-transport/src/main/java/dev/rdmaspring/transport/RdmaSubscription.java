package dev.rdmaspring.transport;

/** A subscription to the topics of an endpoint's peers, with the lane that runs its handler. Thread-safe. */
public interface RdmaSubscription extends AutoCloseable {
    /** The topics that it takes. */
    TopicPattern pattern();

    /** Its lane. While that is paused, the subscriber is a slow one. */
    RdmaLane lane();

    /** Unsubscribes until {@link #resume()}, so that no publisher waits for it. It drops the messages that have not started. */
    void suspend();

    /** Subscribes again, with a gap if it had a publisher before. */
    void resume();

    /** Ends it, and drops the messages that have not started. Closing twice does nothing. */
    @Override
    void close();
}
