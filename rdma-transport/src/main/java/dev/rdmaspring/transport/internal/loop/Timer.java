package dev.rdmaspring.transport.internal.loop;

import org.jspecify.annotations.Nullable;

/** A task that a loop runs at a set time. It carries its own links, so scheduling allocates nothing. */
public abstract class Timer {
    long tick;
    int slot = -1;

    @Nullable
    Timer previous;

    @Nullable
    Timer next;

    /** The view that scheduled it, if any. A timer that one has scheduled is never given to a bare loop. */
    @Nullable
    LoopView view;

    /** A timer that runs the task. */
    public static Timer of(Runnable task) {
        return new Timer() {
            @Override
            protected void onTime() {
                task.run();
            }
        };
    }

    /** Whether it is waiting to run. */
    public final boolean isScheduled() {
        return slot >= 0;
    }

    /** Runs on the loop, once for each time that it was scheduled. */
    protected abstract void onTime();
}
