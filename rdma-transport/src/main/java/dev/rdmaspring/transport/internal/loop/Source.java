package dev.rdmaspring.transport.internal.loop;

import org.jspecify.annotations.Nullable;

/** Something that a loop polls. No method may block. */
public interface Source {

    /** Does a bounded amount of work and returns how much. Zero lets the loop idle. */
    int poll();

    /**
     * Makes sure that new work will end the waiter's sleep, and then looks for work once more.
     *
     * @return false if there is work, so that the loop must not sleep
     */
    default boolean prepareToSleep() {
        return true;
    }

    /** Whether anybody waits for something from it, so that the loop needs a driver at all times. Asked only of a view's source. */
    default boolean isExpecting() {
        return false;
    }

    /** Whether its work is done by kernel threads, which a spinning loop would keep from running. */
    default boolean needsProcessor() {
        return false;
    }

    /** What to sleep on for this source, or null if it calls {@link Loop#wake()} itself. Always the same. */
    default @Nullable Waiter waiter() {
        return null;
    }
}
