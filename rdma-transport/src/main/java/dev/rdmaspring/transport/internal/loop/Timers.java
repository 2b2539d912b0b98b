package dev.rdmaspring.transport.internal.loop;

import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/** A timer wheel with a slot for about each millisecond. Later timers stay in their slot for further turns. */
public final class Timers {
    private static final int TICK_SHIFT = 20;
    private static final int SLOTS = 4096;
    private static final int FIRING = SLOTS;

    private final @Nullable Timer[] heads = new Timer[SLOTS + 1];
    private final BitSet filled = new BitSet(SLOTS + 1);
    private final long origin;
    private long currentTick;

    public Timers(long now) {
        origin = now;
    }

    public void schedule(Timer timer, long time) {
        cancel(timer);
        timer.tick = Math.max(currentTick, (time - origin - 1) >> TICK_SHIFT) + 1;
        link(timer, (int) (timer.tick & (SLOTS - 1)));
    }

    public void cancel(Timer timer) {
        if (timer.slot < 0) {
            return;
        }
        if (timer.previous != null) {
            timer.previous.next = timer.next;
        } else {
            heads[timer.slot] = timer.next;
        }
        if (timer.next != null) {
            timer.next.previous = timer.previous;
        }
        timer.previous = null;
        timer.next = null;
        timer.slot = -1;
    }

    /** Runs the timers that are due and returns how many. */
    public int expire(long now) {
        long tick = (now - origin) >> TICK_SHIFT;
        if (tick > currentTick) {
            // Backwards, so that the list of due timers ends up with the earliest first.
            for (long t = tick; t > Math.max(currentTick, tick - SLOTS); t--) {
                collectDue((int) (t & (SLOTS - 1)), tick);
            }
            currentTick = tick;
        }
        int count = 0;
        for (Timer timer = heads[FIRING]; timer != null; timer = heads[FIRING]) {
            cancel(timer);
            count++;
            if (timer.view != null) {
                timer.view.markReady();
            }
            timer.onTime();
        }
        return count;
    }

    /** A time no later than the next timer's, and at most one turn away. */
    public long nextTime() {
        int start = (int) ((currentTick + 1) & (SLOTS - 1));
        int slot = nextFilled(start);
        if (slot < 0) {
            slot = nextFilled(0);
        }
        long ticks = slot < 0 ? SLOTS : ((slot - start) & (SLOTS - 1)) + 1;
        return origin + ((currentTick + (heads[FIRING] == null ? ticks : 0)) << TICK_SHIFT);
    }

    /** Bits are cleared here rather than on cancelling, which is on the data path. */
    private int nextFilled(int from) {
        for (int slot = filled.nextSetBit(from); slot >= 0 && slot < SLOTS; slot = filled.nextSetBit(slot + 1)) {
            if (heads[slot] != null) {
                return slot;
            }
            filled.clear(slot);
        }
        return -1;
    }

    private void collectDue(int slot, long tick) {
        Timer timer = heads[slot];
        while (timer != null) {
            Timer following = timer.next;
            if (timer.tick <= tick) {
                cancel(timer);
                link(timer, FIRING);
            }
            timer = following;
        }
    }

    private void link(Timer timer, int slot) {
        Timer head = heads[slot];
        if (head != null) {
            head.previous = timer;
        } else {
            filled.set(slot);
        }
        timer.next = head;
        timer.slot = slot;
        heads[slot] = timer;
    }
}
