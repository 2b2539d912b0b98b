package dev.rdmaspring.transport.internal.link.rdma.device;

import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.LinkFailures;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.verbs.CompletionQueue;
import dev.rdmaspring.transport.internal.verbs.CompletionStatus;
import dev.rdmaspring.transport.internal.verbs.Errno;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A completion queue that many links share. Each reserves room for all of its work requests, so it cannot overrun.
 *
 * <p>A work request's id is its link's slot or its receive pool's, then a bit for pools and one for receives, then 32 bits that belong
 * to the link or the pool.
 */
final class SharedCompletionQueue {
    static final long RECEIVE = 1L << 32;
    private static final long POOL = 1L << 33;
    private static final int SLOT_SHIFT = 34;

    private final CompletionQueue queue;
    private final DeviceUsage usage;
    private final CompletionCounts counts;
    private final BitSet taken = new BitSet();
    private final ArrayDeque<Barrier> barriers = new ArrayDeque<>();
    private @Nullable ReceivePool[] pools = {};
    private @Nullable QueuePairOwner[] owners = new QueuePairOwner[16];
    private int members;
    private int room;
    private long fetched;
    private int batchSize;
    private int next;
    private boolean lastBatchWasFull;
    private boolean armed;
    private boolean eventLikely;
    private boolean ended;

    SharedCompletionQueue(CompletionQueue queue, DeviceUsage usage, Loop loop) {
        this.queue = queue;
        this.usage = usage;
        this.room = queue.size();
        this.counts = new CompletionCounts(room, loop);
        usage.add(counts);
    }

    CompletionQueue queue() {
        return queue;
    }

    boolean hasRoom(int entries) {
        return !ended
                && entries
                        <= room
                                - pools().stream()
                                        .mapToInt(ReceivePool::unreservedCompletions)
                                        .sum();
    }

    boolean isUnused() {
        return members == 0;
    }

    /** Reserves room for a link and returns the bits that its work requests' ids start with. */
    long join(QueuePairOwner link, int entries) {
        int slot = taken.nextClearBit(0);
        if (slot == owners.length) {
            owners = Arrays.copyOf(owners, 2 * slot);
        }
        taken.set(slot);
        owners[slot] = link;
        members++;
        room -= entries;
        return (long) slot << SLOT_SHIFT;
    }

    /** The link hears no more. Its slot and room stay taken until {@link #vacate}. */
    void leave(long idBase) {
        owners[(int) (idBase >>> SLOT_SHIFT)] = null;
        members--;
    }

    /** A destroyed queue pair can leave completions behind, so this frees its slot and room, and runs the task, once they are out. */
    void vacate(long idBase, int entries, Runnable then) {
        afterPending(() -> {
            taken.clear((int) (idBase >>> SLOT_SHIFT));
            room += entries;
            then.run();
        });
    }

    /** Runs a task once every completion that is in the queue now has been handled, or when the queue closes. */
    void afterPending(Runnable task) {
        barriers.add(new Barrier(fetched + queue.size(), task));
    }

    /** The pool for links with these buffers, which is made if there is none. */
    ReceivePool poolFor(DeviceContext context, QueueSizes sizes) {
        for (ReceivePool pool : pools()) {
            if (pool.accepts(sizes)) {
                return pool;
            }
        }
        int slot = Arrays.asList(pools).indexOf(null);
        if (slot < 0) {
            slot = pools.length;
            pools = Arrays.copyOf(pools, slot + 1);
        }
        ReceivePool made = new ReceivePool(context, this, (long) slot << SLOT_SHIFT | POOL, sizes);
        pools[slot] = made;
        return made;
    }

    void closeIfUnused(ReceivePool pool) {
        if (pool.isUnused()) {
            pools[Arrays.asList(pools).indexOf(pool)] = null;
            pool.close();
        }
    }

    List<ReceivePool> pools() {
        List<ReceivePool> live = new ArrayList<>();
        for (ReceivePool pool : pools) {
            if (pool != null) {
                live.add(pool);
            }
        }
        return live;
    }

    /** Hands one batch to the links. If a handler throws, the next call goes on with the rest. */
    int poll() {
        for (ReceivePool pool : pools) {
            if (pool != null) {
                pool.beforePoll(lastBatchWasFull);
            }
        }
        if (!fetch()) {
            return 0;
        }
        int work = batchSize - next;
        while (next < batchSize) {
            int index = next++;
            long id = queue.id(index);
            int status = queue.status(index);
            counts.onCompletion(status);
            if ((id & POOL) != 0) {
                ReceivePool pool = pools[(int) (id >>> SLOT_SHIFT)];
                if (pool != null) {
                    pool.onCompletion((int) id, status, queue, index);
                }
                continue;
            }
            QueuePairOwner link = owners[(int) (id >>> SLOT_SHIFT)];
            if (link == null) {
                continue;
            }
            if (status != CompletionStatus.SUCCESS) {
                link.onFailedCompletion((id & RECEIVE) != 0, (int) id, status, queue.vendorError(index));
            } else if ((id & RECEIVE) != 0) {
                link.onReceived((int) id, queue, index);
            } else {
                link.onSent((int) id);
            }
        }
        return work;
    }

    /** Arms the queue and only then looks into it, since arming ignores what is there. True if it is empty. */
    boolean prepareToSleep(boolean signalled) {
        if (ended) {
            return true;
        }
        if (!barriers.isEmpty()) {
            return false;
        }
        for (ReceivePool pool : pools) {
            if (pool != null && pool.isDue()) {
                return false;
            }
        }
        // The event is read here and not on waking, which keeps a system call away from the arriving packet.
        if ((eventLikely || signalled) && queue.takeEvent()) {
            armed = false;
        }
        eventLikely = false;
        if (!armed) {
            int errno = queue.arm();
            if (errno != 0) {
                fail("ibv_req_notify_cq failed with " + Errno.describe(errno));
                return false;
            }
            armed = true;
        }
        return !fetch() && !ended;
    }

    /** Gives the queue up, with every link on it. */
    void fail(String evidence) {
        RdmaFailure failure = LinkFailures.completionQueue(evidence);
        ended = true;
        counts.markBroken();
        usage.report(failure);
        links().forEach(link -> link.abort(failure));
    }

    List<QueuePairOwner> links() {
        List<QueuePairOwner> links = new ArrayList<>();
        for (QueuePairOwner link : owners) {
            if (link != null) {
                links.add(link);
            }
        }
        return links;
    }

    void close() {
        next = batchSize;
        ended = true;
        while (!barriers.isEmpty()) {
            barriers.remove().task.run();
        }
        usage.remove(counts);
        queue.close();
    }

    /** Makes sure of a batch, if there is one. */
    private boolean fetch() {
        if (next < batchSize) {
            return true;
        }
        if (ended) {
            return false;
        }
        int found = queue.poll();
        if (found < 0) {
            fail("ibv_poll_cq returned " + found);
            return false;
        }
        counts.onPoll(found);
        lastBatchWasFull = found == CompletionQueue.BATCH;
        // A barrier that one of these adds has to wait for a later poll.
        for (int i = barriers.size(); i > 0 && (found == 0 || fetched >= barriers.element().clearAfter); i--) {
            barriers.remove().task.run();
        }

        if (found == 0) {
            return false;
        }
        fetched += found;
        batchSize = found;
        next = 0;
        eventLikely = armed;
        return true;
    }

    private record Barrier(long clearAfter, Runnable task) {}
}
