package dev.rdmaspring.benchmarks;

import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/**
 * The subscribers of a topic, all in one process and each with a connection of its own. A turn ends when each has had an empty message, so
 * a rate counts only what was delivered.
 */
final class Audience {
    private final int size;
    private final AtomicLong delivered = new AtomicLong();
    private final Semaphore finished = new Semaphore(0);

    Audience(int size) {
        this.size = size;
    }

    /** What one subscriber does with its messages, one at a time. */
    Consumer<byte[]> newSubscriber() {
        long[] next = {0};
        return message -> {
            if (message.length == 0) {
                delivered.addAndGet(next[0]);
                next[0] = 0;
                finished.release();
            } else if (!Numbered.matches(Numbered.view(message), next[0]++)) {
                next[0] = Long.MIN_VALUE / 1024;
            }
        };
    }

    /** Has the publisher start, and waits for the last delivery. */
    Map<String, Double> listen(Runnable start) {
        long began = System.nanoTime();
        start.run();
        try {
            if (!finished.tryAcquire(size, 2, TimeUnit.MINUTES)) {
                throw new IllegalStateException("Some subscribers never had the last message.");
            }
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
        double count = (double) delivered.getAndSet(0);
        return Map.of("messages", count / size, "rate", count * 1e9 / (System.nanoTime() - began));
    }

    /** The publisher's part. */
    static void publish(byte[] request, Tally tally, Consumer<byte[]> topic) {
        Items.serve(request, tally).forEachRemaining(topic);
        topic.accept(new byte[0]);
    }
}
