package dev.rdmaspring.transport.internal.verbs;

/**
 * Receives for many queue pairs. One that fails does not flush them, and raises QP_LAST_WQE_REACHED instead. A receive that it had
 * begun to fill, or whose completion was not polled before it was destroyed, may never come back.
 */
public interface SharedReceiveQueue extends ReceiveQueue, AutoCloseable {

    /** Destroys it. Fails with EBUSY while a queue pair uses it. */
    @Override
    void close();
}
