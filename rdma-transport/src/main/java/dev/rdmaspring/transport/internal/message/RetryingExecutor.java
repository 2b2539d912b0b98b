package dev.rdmaspring.transport.internal.message;

import dev.rdmaspring.transport.internal.loop.Timer;
import java.util.concurrent.Executor;

/** Offers a task again and again until an executor takes it. A lane counts on each of its tasks to run in the end. */
record RetryingExecutor(Executor executor, Intake intake, String lane) implements Executor {
    private static final long PAUSE_NANOS = 100_000_000;

    @Override
    public void execute(Runnable task) {
        try {
            executor.execute(task);
        } catch (RuntimeException | Error e) {
            retry(task, e);
        }
    }

    /** Runs the task after a pause, because this kept it from running now. */
    void retry(Runnable task, Throwable obstacle) {
        intake.loop.execute(() -> intake.loop.schedule(Timer.of(() -> execute(task)), intake.loop.now() + PAUSE_NANOS));
        intake.faults.warn(Executor.class, "No thread or memory could be had for lane '" + lane + "'.", obstacle);
    }
}
