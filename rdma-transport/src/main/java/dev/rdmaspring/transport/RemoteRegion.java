package dev.rdmaspring.transport;

import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * A peer's memory. Thread-safe.
 *
 * <p>Operations start in the order of the calls, but a write may overtake an earlier read. None is ever repeated. A
 * future fails with an {@link RdmaSendException}, at the latest after the endpoint's {@code request-timeout}. A range
 * out of bounds throws {@link IndexOutOfBoundsException} at once.
 *
 * <p>Do not cancel a transfer that uses your own memory: its future would end while that memory may still be in use.
 */
public interface RemoteRegion extends AutoCloseable {
    /** The instance id of its owner. */
    String peer();

    /** Its size in bytes. */
    long size();

    /** What its owner allows. All rights for a raw peer's, since only trying tells. */
    Set<Access> access();

    /** Reads into local memory, with no copy. Leave that range alone until the future ends. */
    CompletableFuture<Void> read(long offset, RdmaRegion into, int localOffset, int length);

    /** Writes from local memory, with no copy. Leave that range alone until the future ends. */
    CompletableFuture<Void> write(long offset, RdmaRegion from, int localOffset, int length);

    /**
     * Reads into a buffer, with no copy. Leave that range alone until the future ends. The buffer may be closed at any time.
     *
     * @throws IllegalStateException if the buffer is closed
     */
    CompletableFuture<Void> read(long offset, RdmaBuffer into, int localOffset, int length);

    /**
     * Writes from a buffer, with no copy. Leave that range alone until the future ends. The buffer may be closed at any time.
     *
     * @throws IllegalStateException if the buffer is closed
     */
    CompletableFuture<Void> write(long offset, RdmaBuffer from, int localOffset, int length);

    /** Reads into a new array, at the cost of a copy. */
    CompletableFuture<byte[]> read(long offset, int length);

    /** Writes the bytes, which are copied before this returns. */
    CompletableFuture<Void> write(long offset, byte[] bytes);

    /** Adds to the 64-bit number at an offset that is a multiple of 8, and returns what it was before. */
    CompletableFuture<Long> fetchAndAdd(long offset, long amount);

    /** Replaces such a number if it is as expected, and returns what it was before. */
    CompletableFuture<Long> compareAndSwap(long offset, long expected, long replacement);

    /** Frees its queue pair, and fails the operations that have not ended. */
    @Override
    void close();
}
