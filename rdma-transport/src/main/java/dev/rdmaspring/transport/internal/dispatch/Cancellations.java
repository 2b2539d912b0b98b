package dev.rdmaspring.transport.internal.dispatch;

import dev.rdmaspring.transport.internal.loop.SerialQueue;
import java.util.concurrent.Executor;

/**
 * Runs the cancellations of a lane's abandoned messages, one at a time and apart from its handlers, which may all be busy.
 * The lane's windows bound the queue. Thread-safe.
 */
final class Cancellations {
    private final SerialQueue<Inbound> queue;

    Cancellations(Executor executor) {
        queue = new SerialQueue<>(executor, Integer.MAX_VALUE, Cancellations::run);
    }

    void add(Inbound message) {
        queue.add(message);
    }

    private static void run(Inbound message) {
        Dispatcher back = message.dispatcher;
        Handlers.runCancellation(message);
        back.post(message);
        back.loop.wake();
    }
}
