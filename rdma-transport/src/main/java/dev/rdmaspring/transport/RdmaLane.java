package dev.rdmaspring.transport;

/** Routes that share one order and one flow-control window. Thread-safe. */
public interface RdmaLane {

    /** Starts no more messages. They queue up to the window, and then senders wait. */
    void pause();

    /** Undoes {@link #pause()}. */
    void resume();

    /** Whether it is paused. */
    boolean isPaused();

    /** The number of messages that have started and not finished. */
    int running();

    /** Starts no more messages of one route. Those that come after one of them in the lane's order wait too. */
    void pause(String route);
    /** Undoes {@link #pause(String)}. */
    void resume(String route);
    /** As {@link #running()}, for one route. */
    int running(String route);

    /** The finished messages of one route, and the time from the start of each to its result. For quick inline handlers the time is estimated from samples. */
    Timing timing(String route);
}
