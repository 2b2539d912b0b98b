package dev.rdmaspring.transport.internal.link.rdma.device;

import dev.rdmaspring.transport.internal.link.rdma.diagnosis.Teardown;
import dev.rdmaspring.transport.internal.loop.Timer;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Gives a link that has a small send ring a full one while it is busy, so that pinned memory follows traffic. */
public final class SendRingGrowth {
    /** One large packet fills a small ring, so it takes this many stalls within a period to count as busy. */
    private static final int STALLS = 4;

    private static final long PERIOD_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final DeviceContext context;
    private final SendRing sends;
    private final PinnedBuffer small;
    private final QueueSizes sizes;
    private final Timer review = Timer.of(this::review);
    private Runnable requestCompletion = () -> {};
    private @Nullable PinnedBuffer full;
    private int stalls;
    private int sentAtStall;
    private long bytesAtReview;
    private boolean shrinkWanted;

    SendRingGrowth(DeviceContext context, SendRing sends, PinnedBuffer small, QueueSizes sizes) {
        this.context = context;
        this.sends = sends;
        this.small = small;
        this.sizes = sizes;
    }

    /** The task has a signalled request sent, whose completion shows that the adapter has finished with the ring. */
    public void whenCompletionNeeded(Runnable task) {
        requestCompletion = task;
    }

    /** A claim has found no bytes in the ring. */
    public void onStall() {
        if (full != null || sends.sent() == sentAtStall) {
            return;
        }
        sentAtStall = sends.sent();
        if (!review.isScheduled()) {
            scheduleReview();
        }
        if (++stalls >= STALLS) {
            full = context.pinOptional(QueueSizes.wholePages(sizes.sendBytes()), "a connection's send ring");
            if (full != null) {
                sends.moveTo(full, 0, sizes.sendBytes());
            }
        }
    }

    /** Follows each completion. */
    public void shrinkIfIdle() {
        PinnedBuffer unused = full;
        if (shrinkWanted && unused != null && sends.hasCompleted(sends.sent())) {
            shrinkWanted = false;
            full = null;
            sends.moveTo(small, 0, sizes.smallSendBytes());
            Teardown.attempt(() -> context.unpin(unused));
        }
    }

    private void review() {
        stalls = 0;
        shrinkWanted = full != null && sends.bytesWritten() - bytesAtReview < sizes.sendBytes();
        shrinkIfIdle();
        if (shrinkWanted && sends.endsUnsignalled()) {
            requestCompletion.run();
        }
        if (full != null) {
            scheduleReview();
        }
    }

    private void scheduleReview() {
        bytesAtReview = sends.bytesWritten();
        context.loop().schedule(review, context.loop().now() + PERIOD_NANOS);
    }

    void stop() {
        context.loop().cancel(review);
    }

    /** Once the queue pair is gone. */
    void releaseMemory() {
        if (full != null) {
            context.unpin(full);
        }
    }
}
