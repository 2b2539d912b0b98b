package dev.rdmaspring.benchmarks;

import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/** A server's count of the payloads that arrived whole and in order. A client numbers each workload's from zero. */
final class Tally {
    private final AtomicLong good = new AtomicLong();
    private final Allocation allocation = new Allocation();

    /** For one thread at a time. */
    void check(ByteBuffer payload) {
        long expected = good.getAcquire();
        if (!(payload.remaining() == Numbered.SIZE
                ? Numbered.matches(payload, expected)
                : Numbered.pagesMatch(payload, expected))) {
            throw new IllegalStateException("Payload " + expected + " is damaged or out of order.");
        }
        good.setRelease(expected + 1);
    }

    /** For transports and workloads that keep no order. Any thread. */
    void checkInAnyOrder(ByteBuffer payload) {
        if (!Numbered.isSound(payload)) {
            throw new IllegalStateException("A payload is damaged.");
        }
        good.incrementAndGet();
    }

    /** For a workload in which the server sends, and the client checks. For one thread at a time. */
    void countSent() {
        good.setRelease(good.getAcquire() + 1);
    }

    /** For a payload whose bytes the provider did not move. */
    void countUnread(int size) {
        if (size <= Numbered.SIZE) {
            throw new IllegalStateException("A large payload arrived with only " + size + " bytes.");
        }
        good.incrementAndGet();
    }

    /** Fails unless this many have arrived since the last {@link #take()}, and starts again from zero. */
    void expect(long sent) {
        long arrived = good.getAndSet(0);
        if (sent == 0 || sent != arrived) {
            throw new IllegalStateException("%d messages were sent, and %d arrived whole.".formatted(sent, arrived));
        }
    }

    /** What happened since the last call. The calling thread only serves commands, so its allocation is left out. */
    Map<String, Double> take() {
        return Map.of("messages", (double) good.getAndSet(0), "allocated", (double) allocation.takeOthers());
    }
}
