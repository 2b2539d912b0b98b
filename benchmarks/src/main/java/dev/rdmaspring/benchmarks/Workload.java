package dev.rdmaspring.benchmarks;

import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaCallback;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.RdmaSendException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a window of messages in flight through the engine. Each outcome sends the next message from the event loop, so
 * an end uses one thread, as perftest's does.
 */
final class Workload implements RdmaCallback {
    static final int TRICKLE_WINDOW = 4;

    private static final int STREAM_WINDOW = 4096;
    private static final int LEAST_WINDOW_OF_EACH = 256;
    /** A token is the message's number, with the place of its endpoint above this bit. */
    private static final int PLACE_SHIFT = 48;

    private static final RdmaCall ECHO = RdmaCall.request("echo");
    private static final RdmaCall SINK = RdmaCall.send("sink");
    private static final RdmaCall GATHER = RdmaCall.send("gather");

    private final List<RdmaEndpoint> endpoints;
    private final Thread caller = Thread.currentThread();
    private final ByteBuffer small = Numbered.view(new byte[Numbered.SIZE]);
    private ByteBuffer payload = small;
    private final Timings timings = new Timings();
    private final Allocation allocation = new Allocation();

    private RdmaCall call = ECHO;
    private int window;
    private long sent;
    private long ended;
    private long start;
    private long end;
    private long now;
    private volatile boolean done;
    private volatile @Nullable RuntimeException failure;

    /** The endpoints share a loop, and each has an equal part of the window. */
    Workload(List<RdmaEndpoint> endpoints) {
        this.endpoints = endpoints;
    }

    /** One request at a time. The round trip is the microseconds from one reply to the next, and the other figures are for one way. */
    Map<String, Double> latency(long seconds) {
        timings.clear();
        double allocated = run(ECHO, 1, seconds);
        return Map.of(
                "messages",
                (double) ended,
                "allocated",
                allocated,
                "median",
                timings.micros(50) / 2,
                "roundTrip",
                timings.micros(50),
                "p99",
                timings.micros(99) / 2);
    }

    /** One-way messages, timed until the outcome of the last has come back. */
    Map<String, Double> stream(long seconds) {
        return stream(Math.max(STREAM_WINDOW, LEAST_WINDOW_OF_EACH * endpoints.size()), seconds);
    }

    /** The same with only a few in flight on each connection, which leaves little to pack. */
    Map<String, Double> trickle(long seconds) {
        return stream(TRICKLE_WINDOW * endpoints.size(), seconds);
    }

    private Map<String, Double> stream(int inFlight, long seconds) {
        double allocated = run(endpoints.size() == 1 ? SINK : GATHER, inFlight, seconds);
        return Map.of("messages", (double) ended, "allocated", allocated, "rate", ended * 1e9 / (now - start));
    }

    /** One-way messages of that size, with that many in flight. The rate is in MiB a second. */
    Map<String, Double> large(int size, int inFlight, long seconds) {
        payload = Numbered.view(new byte[size]);
        double allocated = run(SINK, inFlight, seconds);
        payload = small;
        return Map.of(
                "messages",
                (double) ended,
                "allocated",
                allocated,
                "rate",
                ended * 1e9 / (now - start) * size / (1 << 20),
                "allocatedPerByte",
                allocated / ended / size);
    }

    private double run(RdmaCall call, int window, long seconds) {
        this.call = call;
        this.window = window;
        sent = 0;
        ended = 0;
        done = false;
        long allocated = allocation.during(() -> {
            start = System.nanoTime();
            now = start;
            end = start + TimeUnit.SECONDS.toNanos(seconds);
            sendNext(0);
            // Every message ends by its deadline, which bounds this wait.
            while (!done) {
                LockSupport.park();
            }
        });
        RuntimeException cause = failure;
        if (cause != null) {
            throw new IllegalStateException("The workload failed.", cause);
        }
        return (double) allocated;
    }

    private void sendNext(int place) {
        Numbered.fillAny(payload, sent);
        endpoints.get(place).send(call, payload, this, (long) place << PLACE_SHIFT | sent++);
    }

    @Override
    public void onSuccess(long token, RdmaReply reply) {
        ended++;
        if (call.wantsReply()) {
            long previous = now;
            now = System.nanoTime();
            timings.record(now - previous);
            if (!Numbered.matches(reply.payload(), token)) {
                fail(new IllegalStateException("Reply " + token + " differs from its request."));
            }
        } else if (ended % 256 == 0 || window < 256) {
            // Reading the clock is slow in the lab.
            now = System.nanoTime();
        }
        // The first outcome fills the window, and each later one replaces its own message.
        for (int place = (int) (token >>> PLACE_SHIFT); now - end < 0 && sent - ended < window && !done; ) {
            sendNext(place);
            place = place + 1 < endpoints.size() ? place + 1 : 0;
        }
        if (ended == sent) {
            now = System.nanoTime();
            finish();
        }
    }

    @Override
    public void onFailure(long token, RdmaSendException cause) {
        fail(cause);
    }

    private void fail(RuntimeException cause) {
        if (failure == null) {
            failure = cause;
        }
        finish();
    }

    private void finish() {
        done = true;
        LockSupport.unpark(caller);
    }
}
