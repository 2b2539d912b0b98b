package dev.rdmaspring.transport.internal.verbs.simulated;

import dev.rdmaspring.transport.internal.verbs.CompletionStatus;
import dev.rdmaspring.transport.internal.verbs.Errno;
import dev.rdmaspring.transport.internal.verbs.MemoryRegion;
import dev.rdmaspring.transport.internal.verbs.QueuePair;
import java.util.Arrays;

/** A send or receive queue with its staged chain. As on hardware, only polling a completion frees slots. */
final class SimWorkQueue {
    long posted;
    long finished;
    long freed;

    /** The queue pair that the next completion names. */
    int queuePair;

    private final int depth;
    private final SimWorkRequest[] slots;
    private final SimWorkRequest[] chain = fresh(QueuePair.MAX_CHAIN);
    private int staged;

    SimWorkQueue(int depth) {
        this.depth = depth;
        slots = fresh(Integer.highestOneBit(Math.max(1, 2 * depth - 1)));
    }

    void stage(long id, MemoryRegion region, int offset, int length, int flags) {
        if (staged == chain.length) {
            throw new IllegalStateException("A chain holds " + chain.length + " work requests");
        }
        chain[staged++].set(id, region, offset, length, flags);
    }

    /** Empties the chain and returns how long it was. */
    int takeChain() {
        if (staged == 0) {
            throw new IllegalStateException("Nothing is staged");
        }
        int length = staged;
        staged = 0;
        return length;
    }

    /** Posts and empties a chain of receives, unless the call has failed already. Returns 0 or an errno. */
    int postChain(int failure) {
        int length = takeChain();
        for (int i = 0; i < length && failure == 0; i++) {
            if (isFull()) {
                return Errno.ENOMEM;
            }
            add(i);
        }
        return failure;
    }

    SimWorkRequest staged(int index) {
        return chain[index];
    }

    SimWorkRequest lastStaged() {
        return chain[staged - 1];
    }

    boolean isFull() {
        return posted - freed == depth;
    }

    /** Posts a request of the chain, which changes places with a free slot. */
    void add(int index) {
        int slot = indexOf(posted++);
        SimWorkRequest free = slots[slot];
        slots[slot] = chain[index];
        chain[index] = free;
    }

    int slots() {
        return slots.length;
    }

    int indexOf(long number) {
        return (int) number & (slots.length - 1);
    }

    SimWorkRequest at(long number) {
        return slots[indexOf(number)];
    }

    /** Ends the oldest request with a completion. */
    void complete(SimCompletionQueue queue, int status, int length) {
        complete(queue, status, length, SimCompletionQueue.Origin.NONE);
    }

    void complete(SimCompletionQueue queue, int status, int length, SimCompletionQueue.Origin origin) {
        SimWorkRequest request = finish();
        queue.add(this, finished, request.id, status, length, origin, -1);
    }

    /** Ends the oldest receive, whose SEND has invalidated that key. */
    void completeInvalidating(SimCompletionQueue queue, int length, int key) {
        SimWorkRequest request = finish();
        queue.add(
                this,
                finished,
                request.id,
                CompletionStatus.SUCCESS,
                length,
                SimCompletionQueue.Origin.NONE,
                Integer.toUnsignedLong(key));
    }

    /** Ends the oldest request with no completion. */
    SimWorkRequest finish() {
        SimWorkRequest request = at(finished++);
        request.forgetMemory();
        return request;
    }

    void flush(SimCompletionQueue queue) {
        while (finished < posted) {
            complete(queue, CompletionStatus.WR_FLUSH_ERR, 0);
        }
    }

    private static SimWorkRequest[] fresh(int count) {
        SimWorkRequest[] requests = new SimWorkRequest[count];
        Arrays.setAll(requests, i -> new SimWorkRequest());
        return requests;
    }
}
