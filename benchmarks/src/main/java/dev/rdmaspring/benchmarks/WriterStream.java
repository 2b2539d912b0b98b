package dev.rdmaspring.benchmarks;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaCallback;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.RdmaWriter;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Sends small one-way messages from an application's own thread, by claim and commit, and hears their outcomes in ranges. */
final class WriterStream implements RdmaCallback {
    /** 4 MiB of payload, which is less than Aeron's sender may have in its log. */
    private static final int WINDOW = 65_536;

    private static final int BATCH = 512;
    private static final RdmaCall SINK = RdmaCall.send("sink");

    private final Thread caller = Thread.currentThread();
    private final RdmaWriter writer;
    private final Allocation allocation = new Allocation();
    private long sent;
    private long nanos;
    private volatile long ended;
    private volatile long awaited = Long.MAX_VALUE;
    private volatile @Nullable RuntimeException failure;

    WriterStream(RdmaEndpoint endpoint) {
        writer = endpoint.writer();
    }

    /** Timed until the outcome of the last message has come back. */
    Map<String, Double> run(long seconds) {
        double allocated = (double) allocation.during(() -> send(seconds));
        return Map.of("messages", (double) sent, "allocated", allocated, "rate", sent * 1e9 / nanos);
    }

    private void send(long seconds) {
        ended = 0;
        long number = 0;
        long start = System.nanoTime();
        while (System.nanoTime() - start < SECONDS.toNanos(seconds)) {
            if (number + BATCH - ended > WINDOW) {
                await(number - WINDOW / 2);
            }
            for (int i = 0; i < BATCH; i++, number++) {
                Numbered.fill(writer.claim(SINK, Numbered.SIZE), number);
                writer.commit(this, number);
            }
        }
        await(number);
        nanos = System.nanoTime() - start;
        sent = number;
    }

    /** Every message ends by its deadline, which bounds this wait. */
    private void await(long count) {
        awaited = count;
        while (ended < count && failure == null) {
            LockSupport.park();
        }
        awaited = Long.MAX_VALUE;
        RuntimeException cause = failure;
        if (cause != null) {
            throw new IllegalStateException("The workload failed.", cause);
        }
    }

    @Override
    public void onSuccessUpTo(long firstToken, long lastToken, RdmaReply none) {
        if (firstToken != ended) {
            fail(new IllegalStateException("Message %d ended when %d was due.".formatted(firstToken, ended)));
        }
        ended = lastToken + 1;
        if (lastToken + 1 >= awaited) {
            LockSupport.unpark(caller);
        }
    }

    @Override
    public void onSuccess(long token, RdmaReply reply) {
        onSuccessUpTo(token, token, reply);
    }

    @Override
    public void onFailure(long token, RdmaSendException cause) {
        fail(cause);
    }

    private void fail(RuntimeException cause) {
        if (failure == null) {
            failure = cause;
        }
        LockSupport.unpark(caller);
    }
}
