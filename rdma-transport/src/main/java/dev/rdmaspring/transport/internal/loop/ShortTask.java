package dev.rdmaspring.transport.internal.loop;

import java.util.function.BooleanSupplier;

/** Work that may block but rarely does. If it does, the loop's second thread takes over within two milliseconds. */
public interface ShortTask {

    /**
     * Runs on the loop's thread, off the loop. Hands what is left to another thread once its slice is over.
     *
     * @param stillDriver true until the second thread takes over, so it tells without a clock that nothing has blocked
     */
    void runOnDriver(BooleanSupplier stillDriver);

    /** The loop's thread cannot run it after all. */
    void runOnWorker();
}
