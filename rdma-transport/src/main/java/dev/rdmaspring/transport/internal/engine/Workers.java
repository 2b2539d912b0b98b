package dev.rdmaspring.transport.internal.engine;

import dev.rdmaspring.transport.internal.loop.Threads;
import java.util.Deque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The threads for listeners and completions. Each user caps its own runners, so the pool needs no queue. The loop submits to it, and so
 * it has no lock, unlike a {@code ThreadPoolExecutor}.
 */
final class Workers implements Executor {
    private static final long GRACE_MILLIS = 500;
    private static final long KEEP_ALIVE_NANOS = TimeUnit.SECONDS.toNanos(60);

    private final ThreadFactory factory = Threads.daemons("rdma-worker-");
    private final Queue<Thread> threads = new ConcurrentLinkedQueue<>();
    /** The most recently used first. Whoever removes another thread's worker owes it a task. */
    private final Deque<Worker> idle = new ConcurrentLinkedDeque<>();

    private volatile boolean shutDown;

    /** Works after the shutdown too, since a future that falls due then must still complete. */
    @Override
    public void execute(Runnable task) {
        Worker worker = idle.pollFirst();
        if (worker != null) {
            worker.task = task;
            LockSupport.unpark(worker.thread);
        } else {
            Thread thread = new Worker(task).thread;
            thread.start();
            threads.add(thread);
        }
    }

    void shutDown() {
        shutDown = true;
        idle.forEach(worker -> LockSupport.unpark(worker.thread));
    }

    /** Waits briefly for the threads to end, and interrupts those that do not. */
    void awaitEnd() {
        Threads.end(List.copyOf(threads), GRACE_MILLIS);
    }

    private final class Worker implements Runnable {
        final Thread thread = factory.newThread(this);
        volatile @Nullable Runnable task;

        Worker(Runnable first) {
            task = first;
        }

        @Override
        public void run() {
            try {
                do {
                    runTask();
                } while (awaitTask());
            } finally {
                // After the shutdown it stays listed, so that awaitEnd sees it end.
                if (!shutDown) {
                    threads.remove(thread);
                }
            }
        }

        private void runTask() {
            Runnable next = task;
            task = null;
            if (next != null) {
                next.run();
            }
        }

        private boolean awaitTask() {
            idle.addFirst(this);
            long start = System.nanoTime();
            while (task == null) {
                long left = KEEP_ALIVE_NANOS - (System.nanoTime() - start);
                if ((shutDown || left <= 0) && idle.removeLastOccurrence(this)) {
                    return false;
                }
                Thread.interrupted();
                LockSupport.parkNanos(this, left);
            }
            Thread.interrupted();
            return true;
        }
    }
}
