package dev.rdmaspring.cli;

import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaCallback;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.Reason;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReference;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/**
 * Measures one endpoint against a bench server.
 *
 * @param control the rc endpoint, which reads the server's tallies
 * @param window how many messages of a stream may be unfinished
 * @param lossTimeout how long uc and ud wait before they call a message lost
 */
record Workloads(RdmaEndpoint endpoint, RdmaEndpoint control, int window, Duration lossTimeout) {
    Measurement measure(int size, Duration duration) throws InterruptedException {
        QpType type = endpoint.settings().qpType();
        try {
            Measurement.RoundTrips roundTrips = roundTrips(size, duration);
            Measurement.OneWay oneWay = stream(size, duration);
            if (oneWay.received() == 0 || (type == QpType.RC && oneWay.received() != oneWay.sent())) {
                return Measurement.without(
                        type,
                        size,
                        Measurement.Result.FAILED,
                        "The server counted %d of %d messages.".formatted(oneWay.received(), oneWay.sent()));
            }
            return new Measurement(type, size, Measurement.Result.MEASURED, roundTrips, oneWay, null);
        } catch (RdmaSendException e) {
            return Measurement.without(
                    type,
                    size,
                    e.reason() == Reason.TOO_LARGE ? Measurement.Result.TOO_LARGE : Measurement.Result.FAILED,
                    e.getMessage());
        }
    }

    private Measurement.RoundTrips roundTrips(int size, Duration duration) throws InterruptedException {
        boolean lossy = endpoint.settings().qpType() != QpType.RC;
        RdmaCall call =
                lossy ? RdmaCall.request(Dialler.ECHO).withTimeout(lossTimeout) : RdmaCall.request(Dialler.ECHO);
        byte[] payload = new byte[size];
        Histogram times = Latency.histogram();
        long lost = 0;
        boolean answered = false;
        long now = System.nanoTime();
        for (long end = now + duration.toNanos(); now - end < 0 || !answered; ) {
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
            long start = System.nanoTime();
            try {
                Dialler.result(endpoint.send(call, payload, RdmaReply::hasValue));
                now = System.nanoTime();
                times.recordValue(now - start);
                answered = true;
            } catch (RdmaSendException e) {
                now = System.nanoTime();
                lost++;
                if (!lossy || e.reason() != Reason.DEADLINE || (!answered && lost == 5)) {
                    throw e;
                }
            }
        }
        return new Measurement.RoundTrips(Objects.requireNonNull(Latency.of(times)), lost);
    }

    private Measurement.OneWay stream(int size, Duration duration) throws InterruptedException {
        ByteBuffer payload = ByteBuffer.allocate(size)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(0, ThreadLocalRandom.current().nextLong());
        RdmaCall call = RdmaCall.send(Tallies.COUNT);
        // Large messages must not fill max-pending, where a send would be refused.
        int room = (int) Math.max(1, Math.min(window, endpoint.settings().maxPending() / 4 / (size + 1024)));
        Window unfinished = new Window(room);
        long sent = 0;
        long start = System.nanoTime();
        long end = start + duration.toNanos();
        do {
            unfinished.take(1);
            endpoint.send(call, payload, unfinished, sent++);
        } while (System.nanoTime() - end < 0);
        unfinished.take(room);
        long sendingNanos = System.nanoTime() - start;
        Arrived arrived = awaitArrival(payload.limit(Long.BYTES), sent);
        double rate = arrived.count() * 1e9 / Math.max(sendingNanos, arrived.nanos());
        return new Measurement.OneWay(sent, arrived.count(), rate, rate * size / 1e6);
    }

    private record Arrived(long count, long nanos) {}

    /** A send on uc or ud ends when it has left, so the rest may still be on its way. */
    private Arrived awaitArrival(ByteBuffer stream, long sent) throws InterruptedException {
        long known = 0;
        long lastGrowth = System.nanoTime();
        while (true) {
            Arrived arrived = Dialler.result(control.send(RdmaCall.request(Tallies.READ), stream, reply -> {
                ByteBuffer tally = ByteBuffer.wrap(reply.payloadBytes());
                return new Arrived(tally.getLong(), tally.getLong());
            }));
            if (arrived.count() > known) {
                known = arrived.count();
                lastGrowth = System.nanoTime();
            }
            if (known >= sent || System.nanoTime() - lastGrowth > lossTimeout.toNanos()) {
                return arrived;
            }
            Thread.sleep(10);
        }
    }

    private static final class Window implements RdmaCallback {
        private final Semaphore free;
        private final AtomicReference<@Nullable RdmaSendException> firstFailure = new AtomicReference<>();

        Window(int size) {
            free = new Semaphore(size);
        }

        /** Bounded, since every message ends by its deadline. */
        void take(int places) throws InterruptedException {
            free.acquire(places);
            RdmaSendException failure = firstFailure.get();
            if (failure != null) {
                throw failure;
            }
        }

        @Override
        public void onSuccess(long token, RdmaReply reply) {
            free.release();
        }

        @Override
        public void onFailure(long token, RdmaSendException failure) {
            firstFailure.compareAndSet(null, failure);
            free.release();
        }
    }
}
