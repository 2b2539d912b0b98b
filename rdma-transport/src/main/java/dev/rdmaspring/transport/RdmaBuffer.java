package dev.rdmaspring.transport;

import java.nio.ByteBuffer;

/**
 * Pooled memory for a payload that is not copied. Get one from {@link RdmaEndpoint#allocate}, or from a message that has arrived.
 * Thread-safe.
 *
 * <p>It may be sent many times, to many peers, and closed at any time: the memory returns to the pool when the last send has ended.
 * Leave the bytes alone while a send of them is unfinished. One that is never closed is reported in the log and reclaimed.
 */
public interface RdmaBuffer extends AutoCloseable {

    /** Its size in bytes. */
    int size();

    /**
     * A new little-endian view of all its bytes. A new buffer is not zeroed. A view must not be used after {@link #close()}, when
     * the memory may hold other messages of this application.
     *
     * @throws IllegalStateException if it is closed
     */
    ByteBuffer memory();

    /**
     * Another handle to the same memory, which stays valid until it is closed itself.
     *
     * @throws IllegalStateException if it is closed
     */
    default RdmaBuffer retain() {
        return retain(0, size());
    }

    /**
     * As {@link #retain()}, for a part of the memory.
     *
     * @throws IndexOutOfBoundsException if the range is not within it
     */
    RdmaBuffer retain(int offset, int length);

    /** Gives up this handle. Closing twice does nothing. */
    @Override
    void close();
}
