package dev.rdmaspring.transport.internal.loop;

import java.util.random.RandomGenerator;

/**
 * An event loop, as the layers above it see it. Several threads take turns at it, one at a time, so "on the loop" code
 * needs no locks but must not use thread-locals. Methods are for the loop only unless they say otherwise.
 */
public interface Loop {

    /** The loop's clock, read once for each pass. Virtual in simulations. */
    long now();

    /** Reads the same clock afresh. Any thread. */
    long readClock();

    /** Randomness for jitter, seeded in simulations. */
    RandomGenerator random();

    /** Runs the timer at the given time on this loop's clock, up to a millisecond late. Moves it if it is scheduled. */
    void schedule(Timer timer, long time);

    /** Stops the timer, if it is scheduled. */
    void cancel(Timer timer);

    /** Polls the source from now on: on every pass, or whenever it is ready if this is its {@link SharedLoop#newView view}. */
    void add(Source source);

    /** Stops polling the source. */
    void remove(Source source);

    /** Runs the task on the loop soon. Any thread; not for the data path. */
    void execute(Runnable task);

    /** Makes the loop run a pass soon. Any thread; cheap when the loop is awake. */
    void wake();

    /**
     * Has the source of this view polled at the end of this pass, for work that a link brought. It does nothing within that source's own
     * poll, which must look for such work last, or on a loop that is no view.
     */
    default void markReady() {}

    /** Runs a logging statement, in order with the others, where it may wait for the appender. Any thread. */
    void log(Runnable statement);
}
