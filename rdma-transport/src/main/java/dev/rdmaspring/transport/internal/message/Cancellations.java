package dev.rdmaspring.transport.internal.message;

import java.util.ArrayDeque;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Runs the cancellations of a lane's abandoned messages, one at a time and apart from its handlers, which may all be busy.
 * The lane's windows bound the queue. Thread-safe.
 */
final class Cancellations implements Runnable {
    private final Executor executor;

    // Guarded by this.
    private final ArrayDeque<Inbound> queue = new ArrayDeque<>();
    private boolean running;

    Cancellations(Executor executor) {
        this.executor = executor;
    }

    void add(Inbound message) {
        synchronized (this) {
            queue.add(message);
            if (running) {
                return;
            }
            running = true;
        }
        executor.execute(this);
    }

    @Override
    public void run() {
        for (Inbound message = next(); message != null; message = next()) {
            Intake back = message.intake;
            Handlers.runCancellation(message);
            back.post(message);
            back.loop.wake();
        }
    }

    private synchronized @Nullable Inbound next() {
        running = !queue.isEmpty();
        return queue.poll();
    }
}
