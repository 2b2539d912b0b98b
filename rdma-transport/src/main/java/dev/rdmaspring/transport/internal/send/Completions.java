package dev.rdmaspring.transport.internal.send;

import dev.rdmaspring.transport.internal.loop.RunTimeEstimate;
import dev.rdmaspring.transport.internal.loop.SharedLoop;
import dev.rdmaspring.transport.internal.loop.ShortTask;
import dev.rdmaspring.transport.internal.loop.Timer;
import java.util.ArrayDeque;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Completes futures off the loop, in batches. When chained code blocks, further threads take the rest. */
public final class Completions implements ShortTask, Runnable {
    static final int MAX_RUNNERS = 1024;
    private static final long STALL_NANOS = 1_000_000;
    /** The budget hears of results in steps of about this many bytes. */
    private static final long REPORT_BYTES = 4096;

    final SharedLoop loop;
    final Outbox outbox;
    private final Executor workers;
    private final RunTimeEstimate runTimes = new RunTimeEstimate();
    private final Timer watch = Timer.of(this::checkProgress);
    /** Once these hold {@code max-pending} the outbox takes no more messages, so only those in flight can follow. */
    private final FutureQueue due = new FutureQueue();

    private final Set<Thread> runningThreads = ConcurrentHashMap.newKeySet();
    private final AtomicInteger runners = new AtomicInteger();

    // Loop only.
    private final ArrayDeque<Thread> joiners = new ArrayDeque<>();
    private long unreportedBytes;
    private long takenAtLastWatch;
    private boolean closed;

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
        due.add(future);
        unreportedBytes += future.weight();
        if (closed) {
            flush();
            return;
        }
        if (unreportedBytes >= REPORT_BYTES) {
            report();
        }
        loop.markReady();
    }

    /** Wakes a thread whose future is settled, at the end of the pass. Woken at once, it would catch up with the pass and sleep again. */
    void wake(Thread joiner) {
        if (loop.isOnLoop() && !closed) {
            joiners.add(joiner);
            loop.markReady();
        } else {
            LockSupport.unpark(joiner);
        }
    }

    private void report() {
        outbox.budget.addResults(unreportedBytes);
        unreportedBytes = 0;
    }

    /** Hands the futures of this pass to a runner. Loop only, at the end of the endpoint's poll. */
    public void flush() {
        while (!joiners.isEmpty()) {
            LockSupport.unpark(joiners.remove());
        }
        if (!due.hasUnpublished()) {
            return;
        }
        report();
        due.publish();
        boolean idle = runners.compareAndSet(0, 1);
        if ((!idle || due.size() > 1) && !watch.isScheduled()) {
            startWatch();
        }
        if (idle && !(runTimes.isQuick() && loop.offerShortTask(this))) {
            runOnWorker();
        }
    }

    /** Whether no more runners can be started, and this thread is one of them. */
    boolean isExhaustedBy(Thread thread) {
        return isExhausted() && runningThreads.contains(thread);
    }

    private boolean isExhausted() {
        return runners.get() >= MAX_RUNNERS;
    }

    private void startWatch() {
        takenAtLastWatch = due.taken();
        loop.schedule(watch, loop.now() + STALL_NANOS);
    }

    private void checkProgress() {
        if (due.size() == 0) {
            return;
        }
        long progress = due.taken() - takenAtLastWatch;
        int running = runners.get();
        startWatch();
        if (progress <= running && (progress == 0 || !runTimes.isQuick())) {
            addRunners(running);
        }
    }

    /** With no loop left to watch for a stall, gives each future that is due a thread. */
    public void close() {
        closed = true;
        flush();
        loop.cancel(watch);
        addRunners(16);
    }

    private void addRunners(int most) {
        int wanted = (int) Math.min(most, due.size());
        // All are counted first, so that each knows if it is among the last.
        int before = runners.getAndUpdate(running -> Math.min(MAX_RUNNERS, running + wanted));
        for (int i = Math.min(wanted, MAX_RUNNERS - before); i > 0; i--) {
            runOnWorker();
        }
    }

    @Override
    public void runOnWorker() {
        workers.execute(this);
    }

    @Override
    public void runOnDriver(BooleanSupplier stillDriver) {
        work(RunTimeEstimate.SLICE_NANOS);
    }

    @Override
    public void run() {
        work(Long.MAX_VALUE);
    }

    private void work(long slice) {
        long start = loop.readClock();
        long last = start;
        do {
            for (int count = deliverSome(); count > 0; count = deliverSome()) {
                long now = loop.readClock();
                runTimes.record(now - last, count);
                last = now;
                if (now - start > slice && due.size() > 0) {
                    runOnWorker();
                    return;
                }
            }
        } while (!leave());
    }

    /** Completes one future, or several if chained code has been quick, and returns how many. */
    private int deliverSome() {
        int most = runTimes.isQuick() ? RunTimeEstimate.RUNS_PER_CLOCK_READ : 1;
        int count = 0;
        long bytes = 0;
        for (SendFuture<?> future; count < most && (future = due.poll()) != null; count++) {
            bytes += future.weight();
            // The first at once, so that the many runners that each block on their first hold none of the budget.
            if (count == 0 || bytes >= REPORT_BYTES) {
                outbox.budget.addResults(-bytes);
                bytes = 0;
            }
            deliver(future);
        }
        if (bytes > 0) {
            outbox.budget.addResults(-bytes);
        }
        return count;
    }

    /** Returns false if this thread must stay, because a future came as it left and the loop still counted on it. */
    private boolean leave() {
        int others = runners.decrementAndGet();
        while (due.size() > 0) {
            int seen = runners.compareAndExchange(others, others + 1);
            if (seen == others) {
                return false;
            }
            if (seen > others) {
                break;
            }
            others = seen;
        }
        return true;
    }

    private void deliver(SendFuture<?> future) {
        // One that began before the last runner was started may block, since that one cannot.
        boolean tracked = isExhausted() && runningThreads.add(Thread.currentThread());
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
}
