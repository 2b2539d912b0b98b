package dev.rdmaspring.benchmarks;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.internal.simulator.ManualLoop;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedNetwork;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** One connection with default settings on a simulated link of 400 Gbit/s. One thread turns both ends, in virtual time. */
public final class FastLink {
    private static final long BITS_PER_SECOND = 400_000_000_000L;
    private static final long ONE_WAY_NANOS = 5_000;
    private static final int MOST_IN_FLIGHT = 256;
    private static final int MIB = 1 << 20;
    private static final int GIB = 1 << 30;

    private final ArrayDeque<Runnable> workers = new ArrayDeque<>();
    private final Tally tally = new Tally();
    private long now;
    private final SimulatedNetwork network = new SimulatedNetwork(1, () -> now);
    private final SteppedEngines engines = new SteppedEngines(network, () -> now, workers::add);
    private final RdmaEndpoint client;

    FastLink() {
        network.delay(ONE_WAY_NANOS, ONE_WAY_NANOS);
        network.bandwidth(BITS_PER_SECOND);
        client = engines.connect(tally, Dispatch.WORKER);
    }

    public static void main(String[] args) throws IOException {
        Site.logErrorsOnly();
        FastLink link = new FastLink();
        Memcpy memcpy = new Memcpy();
        Commands.serve(
                Map.of(),
                Map.of(
                        "shares",
                        unused -> Map.of(
                                "small",
                                link.share(MIB / 16),
                                "medium",
                                link.share(MIB),
                                "large",
                                link.share(16 * MIB)),
                        "free",
                        seconds -> Map.of("ours", link.processorMillis(seconds), "memcpy", memcpy.millisForAGiB())));
    }

    /** The share of the link that a GiB of payload in messages of this size fills, from the first send to the last outcome. */
    double share(int size) {
        network.freeTransfers(false);
        try (BufferStream stream = new BufferStream(client, size, MOST_IN_FLIGHT, this::await)) {
            stream.sendEachOnce();
            long start = now;
            long count = stream.send(sent -> sent < GIB / size);
            tally.expect(stream.sent());
            return 8e9 * count * size / (now - start) / BITS_PER_SECOND;
        }
    }

    /** The processor's milliseconds for a GiB in messages of 1 MiB, when the provider moves no bytes. */
    double processorMillis(long seconds) {
        network.freeTransfers(true);
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        try (BufferStream stream = new BufferStream(client, MIB, MOST_IN_FLIGHT, this::await)) {
            stream.sendUntouched(sent -> sent < MOST_IN_FLIGHT);
            long end = System.nanoTime() + SECONDS.toNanos(seconds) / 2;
            long before = threads.getCurrentThreadCpuTime();
            long count = stream.sendUntouched(sent -> sent % (GIB / MIB) != 0 || System.nanoTime() - end < 0);
            long nanos = threads.getCurrentThreadCpuTime() - before;
            tally.expect(stream.sent());
            return nanos / 1e6 / count * GIB / MIB;
        }
    }

    /** Every message ends by its deadline, which bounds this wait. */
    private void await(CompletableFuture<?> future) {
        while (!future.isDone()) {
            if (turn() == 0) {
                skipIdleTime();
            }
        }
        future.join();
    }

    private int turn() {
        int work = 0;
        for (ManualLoop loop : engines.loops) {
            work += loop.runOnce();
            for (; !workers.isEmpty(); work++) {
                workers.remove().run();
            }
        }
        return work;
    }

    private void skipIdleTime() {
        long idle = network.nanosUntilDue();
        for (ManualLoop loop : engines.loops) {
            idle = Math.min(idle, loop.sleepsUntil() - now);
        }
        // Time always moves, so that a loop which never rests still meets the deadlines.
        now += Math.max(1, idle);
    }
}
