package dev.rdmaspring.transport.internal.send;

/** Tells whether one-way messages enter a log so fast that a short wait would gather many. Loop only. */
final class StreamRate {
    private static final long WINDOW_NANOS = 20_000;
    private static final long NANOS_PER_MESSAGE = 500;

    private long windowStart;
    private long messages;
    private boolean fast;

    void add(int count) {
        messages += count;
    }

    boolean isFast(long now) {
        long elapsed = now - windowStart;
        if (elapsed >= WINDOW_NANOS) {
            fast = messages * NANOS_PER_MESSAGE >= elapsed;
            windowStart = now;
            messages = 0;
        }
        return fast;
    }
}
