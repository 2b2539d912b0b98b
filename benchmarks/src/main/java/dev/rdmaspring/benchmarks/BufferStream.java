package dev.rdmaspring.benchmarks;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaReply;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.LongPredicate;
import java.util.stream.Stream;

/** Keeps several {@link RdmaBuffer} messages in flight from an application's thread, and reuses each buffer when its send has ended. */
final class BufferStream implements AutoCloseable {
    /** One route's share of the default {@code max-pending}, so that no send has to wait for room. */
    private static final int MOST_BYTES_IN_FLIGHT = 32 << 20;

    private static final RdmaCall NUMBERED = RdmaCall.send("buffer");
    private static final RdmaCall UNREAD = RdmaCall.send("unread");

    private final BiFunction<RdmaCall, RdmaBuffer, CompletableFuture<?>> sender;
    private final Consumer<CompletableFuture<?>> await;
    private final List<RdmaBuffer> buffers;
    private final ArrayDeque<CompletableFuture<?>> inFlight = new ArrayDeque<>();
    private long sent;

    /** Takes the way to wait for a future, which on a simulated network is to turn the loops. */
    BufferStream(RdmaEndpoint endpoint, int size, int mostInFlight, Consumer<CompletableFuture<?>> await) {
        this(endpoint, (call, buffer) -> endpoint.send(call, buffer, RdmaReply::hasValue), size, mostInFlight, await);
    }

    BufferStream(
            RdmaEndpoint endpoint,
            BiFunction<RdmaCall, RdmaBuffer, CompletableFuture<?>> sender,
            int size,
            int mostInFlight,
            Consumer<CompletableFuture<?>> await) {
        this.sender = sender;
        this.await = await;
        buffers = Stream.generate(() -> endpoint.allocate(size))
                .limit(Math.min(mostInFlight, MOST_BYTES_IN_FLIGHT / size))
                .toList();
    }

    /** The rate in MiB a second, with up to 8 in flight. */
    static Map<String, Double> rate(RdmaEndpoint endpoint, int size, long seconds) {
        return rate(new BufferStream(endpoint, size, 8, CompletableFuture::join), size, seconds);
    }

    /** The same for a stream of the caller's, which this closes. */
    static Map<String, Double> rate(BufferStream stream, int size, long seconds) {
        try (stream) {
            stream.sendEachOnce();
            long start = System.nanoTime();
            long count = stream.send(unused -> System.nanoTime() - start < SECONDS.toNanos(seconds));
            double rate = count * 1e9 / (System.nanoTime() - start) * size / (1 << 20);
            return Map.of("messages", (double) stream.sent(), "rate", rate);
        }
    }

    /** Connects, and has both ends pin their memory, as perftest does before it starts its clock. */
    void sendEachOnce() {
        send(count -> count < buffers.size());
    }

    /** Sends numbered payloads while the test of their count holds, and returns that count when the last has ended. */
    long send(LongPredicate more) {
        return send(more, true);
    }

    /** As {@link #send(LongPredicate)}, but neither end touches the bytes. */
    long sendUntouched(LongPredicate more) {
        return send(more, false);
    }

    private long send(LongPredicate more, boolean numbered) {
        long count = 0;
        for (; more.test(count); count++, sent++) {
            if (inFlight.size() == buffers.size()) {
                await.accept(inFlight.remove());
            }
            RdmaBuffer buffer = buffers.get((int) (sent % buffers.size()));
            if (numbered) {
                Numbered.fillPages(buffer.memory(), sent);
            }
            inFlight.add(sender.apply(numbered ? NUMBERED : UNREAD, buffer));
        }
        inFlight.forEach(await);
        inFlight.clear();
        return count;
    }

    /** The messages that it has sent in all. */
    long sent() {
        return sent;
    }

    @Override
    public void close() {
        buffers.forEach(RdmaBuffer::close);
    }
}
