package dev.rdmaspring.transport.internal.loop;

import java.util.function.BooleanSupplier;

/**
 * The ways in which other threads take a turn at a loop. Waking a sleeping thread costs more than a round trip, so the
 * thread that is already awake does the work where it can.
 */
public interface SharedLoop extends Loop {

    /** Whether the calling thread is on the loop now, and so must not wait. Any thread. */
    boolean isOnLoop();

    /**
     * The same loop, for a source that need not be polled on every pass. Once added, it is polled after the loop's other sources, in the
     * passes for which the view was woken or marked, ran a task or a timer, or found work the time before. Any thread.
     */
    SharedLoop newView(Source source);

    /** Polls one source on the calling thread, or returns false if that thread cannot enter the loop now. Any thread. */
    boolean tryPoll(Source source);

    /** Polls one source on the calling thread if the loop is between passes, and otherwise wakes it. Any thread. */
    default void pollNow(Source source) {
        if (!tryPoll(source)) {
            wake();
        }
    }

    /**
     * Asks the loop's thread to step off the loop after this pass and run work that is usually quick.
     *
     * @return false if it cannot, and the caller must find another thread
     */
    boolean offerShortTask(ShortTask task);

    /** Makes sure that a thread other than the caller is driving the loop, as before blocking. Any thread. */
    void attend();

    /** Spins briefly until the condition holds, driving the loop meanwhile if allowed. Any thread off the loop. */
    void assist(BooleanSupplier done);

    /** Says that the loop has listeners, whose messages must not wait for a caller to come back to it. Any thread. */
    void expectListeners();

    /** Notes a message for a listener. Returns false if a caller is driving, on whose thread no listener may run. */
    boolean onListenerMessage();

    /** As {@link #execute}, but never on a caller's thread. Any thread. */
    void executeListener(Runnable task);

    /** Runs the tasks that are queued, then ends the loop's threads. Any thread. */
    void close();

    /**
     * Says that other threads are sending a fast stream. The driver then waits a few microseconds after this pass, since following them
     * message by message would take their cache lines away and slow them several times. Loop only.
     */
    default void expectBatch() {}
}
