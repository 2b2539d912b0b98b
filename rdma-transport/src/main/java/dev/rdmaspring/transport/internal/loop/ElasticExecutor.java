package dev.rdmaspring.transport.internal.loop;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

/**
 * Runs tasks that may block, with no more threads than it takes for none to wait. Each thread starts the next before it enters a task, so a
 * burst of quick tasks needs only a few. Its users bound the tasks. Thread-safe, with no lock.
 */
public final class ElasticExecutor implements Executor {
    private final Executor threads;
    private final Consumer<Throwable> onFault;
    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean starting = new AtomicBoolean();
    private final Runnable runner = this::runTasks;

    public ElasticExecutor(Executor threads, Consumer<Throwable> onFault) {
        this.threads = threads;
        this.onFault = onFault;
    }

    @Override
    public void execute(Runnable task) {
        tasks.add(task);
        startRunner();
    }

    private void startRunner() {
        if (!tasks.isEmpty() && starting.compareAndSet(false, true)) {
            threads.execute(runner);
        }
    }

    private void runTasks() {
        starting.set(false);
        for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
            startRunner();
            try {
                task.run();
            } catch (Throwable e) {
                onFault.accept(e);
            }
            Thread.interrupted();
        }
    }
}
