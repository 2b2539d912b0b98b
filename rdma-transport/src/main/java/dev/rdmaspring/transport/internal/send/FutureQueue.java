package dev.rdmaspring.transport.internal.send;

import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** The futures that are due, in order. The loop adds them and publishes a batch at a time, and any thread takes them, with no lock. */
final class FutureQueue {
    private static final int CHUNK_SIZE = 256;

    private final AtomicLong taken = new AtomicLong();
    private final AtomicReference<Chunk> head;
    private volatile long published;

    // Loop only.
    private Chunk tail = new Chunk(0);
    private long added;

    private static final class Chunk {
        final long start;
        final @Nullable SendFuture<?>[] futures = new SendFuture<?>[CHUNK_SIZE];

        @Nullable
        Chunk next;

        Chunk(long start) {
            this.start = start;
        }
    }

    FutureQueue() {
        head = new AtomicReference<>(tail);
    }

    /** Loop only. */
    void add(SendFuture<?> future) {
        if (added == tail.start + CHUNK_SIZE) {
            Chunk next = new Chunk(added);
            tail.next = next;
            tail = next;
        }
        tail.futures[(int) (added++ - tail.start)] = future;
    }

    /** Loop only. */
    boolean hasUnpublished() {
        return added != published;
    }

    /** Loop only. */
    void publish() {
        published = added;
    }

    @Nullable
    SendFuture<?> poll() {
        while (true) {
            // Read first, so that it does not begin after the position.
            Chunk chunk = Objects.requireNonNull(head.get());
            long position = taken.get();
            if (position == published) {
                return null;
            }
            if (position >= chunk.start + CHUNK_SIZE) {
                head.compareAndSet(chunk, Objects.requireNonNull(chunk.next));
            } else if (taken.compareAndSet(position, position + 1)) {
                int index = (int) (position - chunk.start);
                SendFuture<?> future = chunk.futures[index];
                chunk.futures[index] = null;
                return future;
            }
        }
    }

    /** How many have ever been taken. */
    long taken() {
        return taken.get();
    }

    /** How many are published and not taken. */
    long size() {
        long position = taken.get();
        return published - position;
    }
}
