package dev.rdmaspring.transport.internal.loop;

import java.util.ArrayDeque;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/**
 * The views whose sources have work, so that a pass costs nothing for an idle one. Each view is in each collection once at most.
 * Loop only, unless noted.
 */
public final class ReadyList {
    private final ToIntFunction<Source> poller;
    /** The top of a stack, linked through the views. */
    private final AtomicReference<@Nullable LoopView> signalled = new AtomicReference<>();

    private final ArrayDeque<LoopView> queue = new ArrayDeque<>();
    /** Those that were polled since they last said that they expect nothing. */
    private final ArrayDeque<LoopView> expecting = new ArrayDeque<>();

    private int due;

    public ReadyList(ToIntFunction<Source> poller) {
        this.poller = poller;
    }

    /** Any thread, which then wakes the loop. */
    void signal(LoopView view) {
        if (view.signalled.get() || !view.signalled.compareAndSet(false, true)) {
            return;
        }
        try {
            LoopView top;
            do {
                top = signalled.get();
                view.nextSignalled = top;
            } while (!signalled.compareAndSet(top, view));
        } catch (StackOverflowError e) {
            // Otherwise every later caller would take it that the view was on the stack.
            view.signalled.set(false);
            throw e;
        }
    }

    void mark(LoopView view) {
        if (!view.due) {
            view.due = true;
            due++;
            enqueue(view);
        }
    }

    private void enqueue(LoopView view) {
        if (!view.queued) {
            view.queued = true;
            queue.add(view);
        }
    }

    /** Whether a source needs another pass. */
    public boolean hasWork() {
        return due > 0 || signalled.get() != null;
    }

    /** Polls those that are ready now, and returns the amount of work. */
    public int pollAll() {
        takeSignalled();
        int work = 0;
        for (int turns = queue.size(); turns > 0; turns--) {
            LoopView view = queue.remove();
            view.queued = false;
            if (view.added) {
                work += poll(view);
            } else {
                clearDue(view);
            }
        }
        return work;
    }

    private void takeSignalled() {
        LoopView view = signalled.get() == null ? null : signalled.getAndSet(null);
        while (view != null) {
            LoopView next = view.nextSignalled;
            view.nextSignalled = null;
            view.signalled.set(false);
            enqueue(view);
            view = next;
        }
    }

    int poll(LoopView view) {
        clearDue(view);
        if (view.added && !view.mayBeExpecting) {
            view.mayBeExpecting = true;
            expecting.add(view);
        }
        int work;
        view.polling = true;
        try {
            work = poller.applyAsInt(view.source);
        } finally {
            view.polling = false;
        }
        if (work > 0) {
            // A late step of a poll may have made work for an early one.
            enqueue(view);
        }
        return work;
    }

    private void clearDue(LoopView view) {
        if (view.due) {
            view.due = false;
            due--;
        }
    }

    /** Forgets a view whose source has been removed. */
    public void remove(LoopView view) {
        view.added = false;
        view.mayBeExpecting = false;
        expecting.remove(view);
    }

    /** See {@link Source#isExpecting()}. A source begins to expect something only in a poll. */
    boolean isExpecting() {
        for (LoopView view = expecting.peek(); view != null; view = expecting.peek()) {
            if (view.source.isExpecting()) {
                return true;
            }
            expecting.remove().mayBeExpecting = false;
        }
        return false;
    }
}
