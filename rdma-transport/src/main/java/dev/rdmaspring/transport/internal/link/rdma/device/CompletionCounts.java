package dev.rdmaspring.transport.internal.link.rdma.device;

import dev.rdmaspring.transport.DeviceStatus;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.verbs.CompletionQueue;
import dev.rdmaspring.transport.internal.verbs.CompletionStatus;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** The counts of one completion queue. Its loop writes them without fences, and any thread may read them. */
final class CompletionCounts {
    private final int size;
    private final Loop loop;
    private final AtomicInteger peakFill = new AtomicInteger();
    private final AtomicLong completions = new AtomicLong();
    private final AtomicLong errors = new AtomicLong();
    private final AtomicLong flushed = new AtomicLong();
    private final AtomicLong lastPoll;
    private volatile boolean broken;
    private int fill;

    CompletionCounts(int size, Loop loop) {
        this.size = size;
        this.loop = loop;
        this.lastPoll = new AtomicLong(loop.now());
    }

    void onPoll(int found) {
        lastPoll.setOpaque(loop.now());
        // A full batch means that more were waiting, so the polls up to a short one count as one look.
        fill = Math.min(size, fill + found);
        if (fill > peakFill.getPlain()) {
            peakFill.setOpaque(fill);
        }
        if (found < CompletionQueue.BATCH) {
            fill = 0;
        }
    }

    void onCompletion(int status) {
        AtomicLong count = status == CompletionStatus.SUCCESS
                ? completions
                : status == CompletionStatus.WR_FLUSH_ERR ? flushed : errors;
        count.setOpaque(count.getPlain() + 1);
    }

    DeviceStatus.Completions addTo(DeviceStatus.Completions sum) {
        return new DeviceStatus.Completions(
                sum.successes() + completions.get(), sum.errors() + errors.get(), sum.flushed() + flushed.get());
    }

    void markBroken() {
        broken = true;
    }

    boolean isBroken() {
        return broken;
    }

    DeviceStatus.CompletionQueue snapshot() {
        long polledAt = lastPoll.get();
        return new DeviceStatus.CompletionQueue(
                size,
                peakFill.get(),
                completions.get(),
                errors.get(),
                flushed.get(),
                Duration.ofNanos(Math.max(0, loop.readClock() - polledAt)));
    }
}
