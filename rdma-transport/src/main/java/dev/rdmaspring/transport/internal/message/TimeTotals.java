package dev.rdmaspring.transport.internal.message;

import dev.rdmaspring.transport.Timing;
import java.util.concurrent.atomic.AtomicLong;

/** Adds up times. One thread at a time writes, with no atomic instruction, and any may read. */
public final class TimeTotals {
    private final AtomicLong count = new AtomicLong();
    private final AtomicLong totalBits = new AtomicLong();
    private double total;

    /** A negative time counts as none: a loop's clock can be a pass behind another thread's. */
    public void add(long nanos, int times) {
        total += (double) Math.max(0, nanos) * times;
        totalBits.setOpaque(Double.doubleToRawLongBits(total));
        count.setRelease(count.getPlain() + times);
    }

    public Timing read() {
        return new Timing(count.get(), Double.longBitsToDouble(totalBits.get()));
    }
}
