package dev.rdmaspring.transport.internal.link.rdma.device;

import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.LinkFailures;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.Teardown;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.verbs.AsyncEvent;
import dev.rdmaspring.transport.internal.verbs.CompletionQueue;
import dev.rdmaspring.transport.internal.verbs.CompletionStatus;
import dev.rdmaspring.transport.internal.verbs.Device;
import dev.rdmaspring.transport.internal.verbs.Errno;
import dev.rdmaspring.transport.internal.verbs.SharedReceiveQueue;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A shared receive queue for the links of one completion queue that have the same buffers. Each link still grants its peer
 * {@code buffer-count} credits. With a few links the queue has a buffer for every credit. With more it has about one for each link, and
 * grows under bursts; a SEND that finds none is retried by its adapter.
 */
final class ReceivePool {
    private static final int USUAL_DEPTH = 4095;
    /** Up to this size, every credit has its buffer. */
    private static final int COVERED_BYTES = 2 << 20;
    /** Bursts grow a device's pools up to this size in all. */
    private static final long MOST_BURST_BYTES = 24 << 20;

    private static final long AUDIT_NANOS = TimeUnit.SECONDS.toNanos(5);
    private static final int BUCKETS = 512;

    final QueueSizes sizes;
    final SharedReceiveQueue queue;

    private final DeviceContext context;
    private final SharedCompletionQueue completions;
    private final ReceiveSegments segments;
    private final int count;
    /** By queue pair number, chained. */
    private final @Nullable Member[] buckets = new Member[BUCKETS];

    private final Timer auditTimer = Timer.of(this::audit);
    private ByteBuffer received = ByteBuffer.allocate(0);
    /** The queue pairs that use it, until they are destroyed. */
    private int members;
    /** Those that have left since the last completion, each of which may have taken a buffer along. */
    private int departures;
    /** The receives since the completion queue was last empty. */
    private int backlog;

    private int burstSegments;
    private boolean hadBurst;
    private @Nullable RdmaFailure failure;
    private boolean failureTold;

    /** Makes the queue and its first buffers, or leaves nothing behind. */
    ReceivePool(DeviceContext context, SharedCompletionQueue completions, long idBase, QueueSizes sizes) {
        this.context = context;
        this.completions = completions;
        this.sizes = sizes;
        this.count = sizes.bufferCount();
        int depth = Math.min(
                Math.max(USUAL_DEPTH, leastDepth(sizes)),
                context.device().limits().sharedReceiveDepth());
        queue = context.domain().createSharedReceiveQueue(depth);
        segments = new ReceiveSegments(context, queue, depth, idBase, sizes);
        try {
            segments.addFirst();
        } catch (RdmaException e) {
            Teardown.attempt(queue::close);
            throw e;
        }
        scheduleAudit();
    }

    /** Whether the device has a shared receive queue that is deep enough to be of use. */
    static boolean suits(Device device, QueueSizes sizes) {
        return device.limits().sharedReceiveDepth() >= leastDepth(sizes);
    }

    private static int leastDepth(QueueSizes sizes) {
        return 4 * sizes.bufferCount();
    }

    boolean accepts(QueueSizes wanted) {
        return failure == null && sizes.equals(wanted);
    }

    boolean isUnused() {
        return members == 0;
    }

    /** The completions that its buffers can make beyond those that its members have reserved. */
    int unreservedCompletions() {
        return Math.max(0, segments.size() - members) * count;
    }

    /** Adds a new queue pair, whose first post also posts the buffers that this adds. */
    Member join(QueuePairOwner owner, int queuePair) {
        Member member = new Member(owner, queuePair, buckets[queuePair & (BUCKETS - 1)]);
        buckets[queuePair & (BUCKETS - 1)] = member;
        members++;
        grow();
        return member;
    }

    /** A queue pair is gone, with all its completions. */
    void onDestroyed(boolean wasConnected) {
        members--;
        departures += wasConnected ? 1 : 0;
    }

    /** At least a buffer for each link, so that links that stall in mid-packet cannot hold them all. */
    private int wantedSegments() {
        int base = Math.max(COVERED_BYTES / segments.segmentBytes(), (members + count / 2 + count - 1) / count);
        return Math.max(1, Math.min(members, base + burstSegments)) + 2 * departures / count;
    }

    private void grow() {
        boolean grown = true;
        while (grown && segments.active() < wantedSegments()) {
            grown = growByOne();
        }
    }

    private boolean growByOne() {
        return segments.grow(segments.size() < members || completions.hasRoom(count));
    }

    private void onBurst() {
        backlog = 0;
        hadBurst = true;
        long room = (MOST_BURST_BYTES - context.usage().sharedReceiveBytes.get()) / segments.segmentBytes();
        int more = (int) Math.min(room, Math.min(members - wantedSegments(), Math.max(1, segments.active() / 4)));
        if (more > 0) {
            burstSegments += more;
            grow();
        }
    }

    private void audit() {
        burstSegments = hadBurst ? burstSegments : burstSegments / 2;
        hadBurst = false;
        segments.audit(this::growByOne);
        grow();
        segments.shrinkTo(wantedSegments());
        if (segments.active() == 0) {
            fail("its buffers were lost, and there is no memory for new ones");
        }
        scheduleAudit();
    }

    private void scheduleAudit() {
        context.loop().schedule(auditTimer, context.loop().now() + AUDIT_NANOS);
    }

    /** Whether {@link #beforePoll} has something to do. */
    boolean isDue() {
        return failure == null ? segments.isPostDue() : !failureTold;
    }

    /** Posts what the last batch freed, whether or not its links owe enough credits to do so. */
    void beforePoll(boolean lastBatchWasFull) {
        if (!lastBatchWasFull) {
            backlog = 0;
        } else if (4 * backlog >= 3 * segments.active() * count) {
            onBurst();
        }
        if (failure == null && segments.isPostDue()) {
            post();
        }
        RdmaFailure fault = failure;
        if (fault != null && !failureTold) {
            failureTold = true;
            owners().forEach(owner -> owner.abort(fault));
        }
    }

    private int post() {
        int errno = segments.post();
        if (errno != 0) {
            fail("ibv_post_srq_recv failed with " + Errno.describe(errno));
        }
        return errno;
    }

    /** Gives the queue up, and in the next pass every link on it. */
    void fail(String evidence) {
        if (failure == null) {
            failure = LinkFailures.sharedReceiveQueue(evidence);
            context.usage().report(failure);
            context.loop().wake();
        }
    }

    void onCompletion(int id, int status, CompletionQueue batch, int index) {
        ByteBuffer memory = segments.memoryOf(id);
        Member member = find(batch.queuePair(index));
        backlog++;
        departures = 0;
        try {
            if (member != null && status == CompletionStatus.SUCCESS && memory != null) {
                received = memory;
                member.owner.onReceived(segments.offsetOf(id), batch, index);
            } else if (member != null) {
                member.owner.onFailedCompletion(
                        true,
                        0,
                        status == CompletionStatus.SUCCESS ? CompletionStatus.LOC_PROT_ERR : status,
                        batch.vendorError(index));
            }
        } finally {
            if (memory != null) {
                segments.recycle(id);
            }
        }
    }

    void onQueuePairEvent(AsyncEvent event) {
        Member member = find(event.number());
        if (member != null) {
            member.owner.onAsyncEvent(event);
        }
    }

    private @Nullable Member find(int queuePair) {
        Member member = buckets[queuePair & (BUCKETS - 1)];
        while (member != null && member.queuePair != queuePair) {
            member = member.next;
        }
        return member;
    }

    private List<QueuePairOwner> owners() {
        List<QueuePairOwner> owners = new ArrayList<>();
        for (Member first : buckets) {
            for (Member member = first; member != null; member = member.next) {
                owners.add(member.owner);
            }
        }
        return owners;
    }

    void close() {
        context.loop().cancel(auditTimer);
        // If the queue survives, so does its memory.
        Teardown.attempt(() -> {
            queue.close();
            segments.close();
        });
    }

    /** One queue pair's receives. */
    final class Member extends Receives {
        private final QueuePairOwner owner;
        private final int queuePair;
        private @Nullable Member next;
        private boolean drained;

        private Member(QueuePairOwner owner, int queuePair, @Nullable Member next) {
            super(sizes.bufferCount());
            this.owner = owner;
            this.queuePair = queuePair;
            this.next = next;
        }

        @Override
        public ByteBuffer memory() {
            // A handler may have moved the limit.
            return received.clear();
        }

        @Override
        int post(int buffers) {
            return ReceivePool.this.post();
        }

        @Override
        public String postCall() {
            return "ibv_post_srq_recv";
        }

        /** No flushes follow, but what arrived is in the completion queue by now. */
        @Override
        public void onStopped(Runnable whenDrained) {
            completions.afterPending(() -> {
                drained = true;
                whenDrained.run();
            });
        }

        @Override
        public boolean isDrained() {
            return drained;
        }

        /** Its owner hears no more. */
        void leave() {
            int bucket = queuePair & (BUCKETS - 1);
            if (equals(buckets[bucket])) {
                buckets[bucket] = next;
            }
            for (Member member = buckets[bucket]; member != null; member = member.next) {
                if (equals(member.next)) {
                    member.next = next;
                }
            }
        }
    }
}
