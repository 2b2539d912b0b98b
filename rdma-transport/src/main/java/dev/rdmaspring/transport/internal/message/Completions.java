package dev.rdmaspring.transport.internal.message;

import dev.rdmaspring.transport.internal.loop.Errand;
import dev.rdmaspring.transport.internal.loop.Pace;
import dev.rdmaspring.transport.internal.loop.SharedLoop;
import dev.rdmaspring.transport.internal.loop.Timer;
import java.util.ArrayDeque;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Completes futures off the loop, in batches. When chained code blocks, further threads take the rest. */
public final class Completions implements Errand, Runnable {
    static final int MAX_RUNNERS = 1024;
    private static final long STALL_NANOS = 1_000_000;

    final SharedLoop loop;
    final Outbox outbox;
    private final Executor workers;
    private final Pace pace = new Pace();
    private final Timer watch = Timer.of(this::checkProgress);
    /** Once these hold {@code max-pending} the outbox takes no more messages, so only those in flight can follow. */
    private final ArrayDeque<SendFuture<?>> due = new ArrayDeque<>();

    private final Set<Thread> runningThreads = ConcurrentHashMap.newKeySet();

    private long dueBytes;
    private int runners;
    private volatile boolean exhausted;
    private long taken;
    private long takenAtLastWatch;

    /** Completes the futures of one outbox. */
    public Completions(SharedLoop loop, Outbox outbox, Executor workers) {
        this.loop = loop;
        this.outbox = outbox;
        this.workers = workers;
    }

    /** A future that this loop has a part in completing, and that therefore cannot be waited for on it. */
    public <T extends @Nullable Object> CompletableFuture<T> newFuture() {
        return new LoopFuture<>(loop);
    }

    void add(SendFuture<?> future) {
        if (!loop.isOnLoop()) {
            future.deliver();
            return;
        }
        boolean idle;
        synchronized (this) {
            due.add(future);
            count(future.weight());
            idle = runners == 0;
            if (idle) {
                runners = 1;
            } else if (!watch.isScheduled()) {
                startWatch();
            }
        }
        if (idle && !(pace.isQuick() && loop.offerErrand(this))) {
            runElsewhere();
        }
    }

    /** Whether no more runners can be started, and this thread is one of them. */
    boolean isExhaustedBy(Thread thread) {
        return exhausted && runningThreads.contains(thread);
    }

    private void startWatch() {
        takenAtLastWatch = taken;
        loop.schedule(watch, loop.now() + STALL_NANOS);
    }

    private void checkProgress() {
        int more;
        synchronized (this) {
            if (due.isEmpty()) {
                return;
            }
            boolean stalled = taken - takenAtLastWatch <= runners && (taken == takenAtLastWatch || !pace.isQuick());
            more = stalled ? Math.min(Math.min(runners, due.size()), MAX_RUNNERS - runners) : 0;
            runners += more;
            exhausted = runners == MAX_RUNNERS;
            startWatch();
        }
        startRunners(more);
    }

    /** With no loop left to watch for a stall, gives each future that is due a thread. */
    public void close() {
        loop.cancel(watch);
        int more;
        synchronized (this) {
            more = Math.min(due.size(), Math.min(16, MAX_RUNNERS - runners));
            runners += more;
        }
        startRunners(more);
    }

    private void startRunners(int count) {
        for (int i = 0; i < count; i++) {
            runElsewhere();
        }
    }

    @Override
    public void runElsewhere() {
        workers.execute(this);
    }

    @Override
    public void runBriefly() {
        work(Pace.SLICE_NANOS);
    }

    @Override
    public void run() {
        work(Long.MAX_VALUE);
    }

    private void work(long slice) {
        long start = loop.readClock();
        long last = start;
        for (SendFuture<?> future = next(); future != null; future = next()) {
            deliver(future);
            long now = loop.readClock();
            pace.record(now - last);
            last = now;
            if (now - start > slice) {
                runElsewhere();
                return;
            }
        }
    }

    private void deliver(SendFuture<?> future) {
        // One that began before the last runner was started may block, since that one cannot.
        boolean tracked = exhausted && runningThreads.add(Thread.currentThread());
        try {
            future.deliver();
        } catch (Throwable e) {
            future.completeExceptionally(e);
        } finally {
            if (tracked) {
                runningThreads.remove(Thread.currentThread());
            }
            // Chained code may have left the flag set.
            Thread.interrupted();
        }
    }

    private synchronized @Nullable SendFuture<?> next() {
        SendFuture<?> future = due.poll();
        if (future == null) {
            runners--;
            if (exhausted) {
                exhausted = false;
            }
        } else {
            taken++;
            count(-future.weight());
        }
        return future;
    }

    private void count(long bytes) {
        dueBytes += bytes;
        outbox.budget.onResultsWaiting(dueBytes);
    }
}
