package dev.rdmaspring.transport.internal.loop;

import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** Keeps a task for which no thread can be had now, and tries again. Its users each have only a few tasks at a time. */
public record RetryingExecutor(Executor threads, Loop loop, Consumer<Throwable> onRefused) implements Executor {
    private static final long PAUSE_NANOS = 100_000_000;

    @Override
    public void execute(Runnable task) {
        try {
            threads.execute(task);
        } catch (RuntimeException | Error e) {
            retry(task, e);
        }
    }

    /** Runs the task after a pause, because this kept it from running now. */
    public void retry(Runnable task, Throwable obstacle) {
        loop.execute(() -> loop.schedule(Timer.of(() -> execute(task)), loop.now() + PAUSE_NANOS));
        onRefused.accept(obstacle);
    }
}
