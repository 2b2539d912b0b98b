package dev.rdmaspring.transport.internal.verbs;

import dev.rdmaspring.transport.Access;
import dev.rdmaspring.transport.QpType;
import java.nio.ByteBuffer;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Joins queue pairs to the memory that they may use. Used by one loop. */
public interface ProtectionDomain extends AutoCloseable {

    /** Pins the whole capacity of a direct buffer for sending and receiving, with no rights for peers. */
    default MemoryRegion register(ByteBuffer memory) {
        return register(memory, Set.of());
    }

    /** Pins it with these rights for the peers of every queue pair in this domain. */
    MemoryRegion register(ByteBuffer memory, Set<Access> access);

    /**
     * Pins it with no rights for peers, but so that windows can be bound on it if the device has them. The caller must keep the
     * buffer reachable for as long as work requests name it.
     */
    MemoryRegion registerLocal(ByteBuffer memory);

    /** Names a direct buffer for inline sends alone, and pins nothing. The caller must keep it reachable. It needs no closing. */
    MemoryRegion unregistered(ByteBuffer memory);

    /** Allocates a window that is not bound. */
    MemoryWindow allocateWindow();

    /** Prepares to send datagrams on a path. */
    AddressHandle createAddressHandle(AddressPath path);

    /**
     * Makes a queue pair in RESET, with one buffer for each work request, that signals only when asked to.
     *
     * @param completions takes the completions of both its queues
     * @param inlineSize the inline size wanted; more than the device has fails, with no errno that all drivers share
     */
    default QueuePair createQueuePair(
            QpType type, CompletionQueue completions, int sendDepth, int receiveDepth, int inlineSize) {
        return createQueuePair(type, completions, sendDepth, receiveDepth, inlineSize, 1, null);
    }

    /** The same, with that many scatter/gather entries for each send, and unless it is null a shared queue in place of its own. */
    QueuePair createQueuePair(
            QpType type,
            CompletionQueue completions,
            int sendDepth,
            int receiveDepth,
            int inlineSize,
            int gatherEntries,
            @Nullable SharedReceiveQueue shared);

    /** Makes a shared receive queue, with one buffer for each work request. */
    SharedReceiveQueue createSharedReceiveQueue(int depth);

    /** Frees it. Fails with EBUSY while it has queue pairs, regions or windows. */
    @Override
    void close();
}
