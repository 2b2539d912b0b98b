package dev.rdmaspring.benchmarks;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.aeron.Aeron;
import io.aeron.CommonContext;
import io.aeron.ExclusivePublication;
import io.aeron.Subscription;
import io.aeron.driver.MediaDriver;
import io.aeron.driver.ThreadingMode;
import io.aeron.logbuffer.FragmentHandler;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.agrona.concurrent.AgentInvoker;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * An end of a {@link Pair} that uses Aeron over UDP. Each end's one thread drives its own media driver, which suits two
 * cores best, and the MTU is the largest that loopback carries. With the option {@link #IPC}, it uses shared memory and
 * the server's driver.
 */
public final class AeronEnd {
    static final String IPC = "ipc";

    /** With {@link #IPC}, the option for round trips in place of a stream. */
    static final String ECHO = "echo";

    private static final String[] OPTIONS = {
        "--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED",
        "--add-opens=java.base/java.util.zip=ALL-UNNAMED",
        "-Dagrona.disable.bounds.checks=true"
    };

    /** The processes are stopped between turns. */
    private static final long PATIENCE_NANOS = SECONDS.toNanos(600);

    private static final int BATCH = 512;
    private static final int REQUESTS = 2;
    private static final int REPLIES = 3;
    private static final String UDP = "aeron:udp?endpoint=127.0.0.1:";

    private final @Nullable AgentInvoker driver;
    private final Aeron aeron;
    private final byte[] bytes = new byte[Numbered.SIZE];
    private final ByteBuffer payload = Numbered.view(bytes);
    private volatile long lastArrival;

    private AeronEnd(String directory, @Nullable AgentInvoker driver) {
        this.driver = driver;
        aeron = Aeron.connect(new Aeron.Context()
                .aeronDirectoryName(directory)
                .useConductorAgentInvoker(true)
                .driverAgentInvoker(driver)
                .driverTimeoutMs(PATIENCE_NANOS / 1_000_000));
    }

    static Pair pair(String... options) throws IOException, InterruptedException {
        return new Pair(
                "AeronEnd",
                Stream.concat(Stream.of(OPTIONS), Stream.of(options)).toArray(String[]::new));
    }

    public static void main(String[] args) throws IOException {
        boolean ipc = List.of(args).contains(IPC);
        boolean server = args[0].equals("server");
        boolean echo = List.of(args).contains(ECHO);
        if (ipc && !server) {
            AeronEnd end = new AeronEnd(directory(Long.parseLong(args[1])), null);
            if (echo) {
                end.request();
            } else {
                end.call(CommonContext.IPC_CHANNEL);
            }
            return;
        }
        try (MediaDriver media = MediaDriver.launch(new MediaDriver.Context()
                .aeronDirectoryName(directory(ProcessHandle.current().pid()))
                .threadingMode(ThreadingMode.INVOKER)
                .dirDeleteOnStart(true)
                .dirDeleteOnShutdown(true)
                .mtuLength(65_504)
                .socketRcvbufLength(2 << 20)
                .socketSndbufLength(2 << 20)
                .initialWindowLength(2 << 20)
                .clientLivenessTimeoutNs(PATIENCE_NANOS)
                .publicationUnblockTimeoutNs(2 * PATIENCE_NANOS)
                .imageLivenessTimeoutNs(PATIENCE_NANOS)
                .publicationConnectionTimeoutNs(PATIENCE_NANOS))) {
            AeronEnd end = new AeronEnd(media.aeronDirectoryName(), media.sharedAgentInvoker());
            if (echo) {
                end.echo();
            } else if (server) {
                end.serve(ipc);
            } else {
                end.call(UDP + args[1]);
            }
        }
    }

    private static String directory(long pid) {
        return CommonContext.getAeronDirectoryName() + "-benchmark-" + pid;
    }

    private void turn() {
        if (driver != null) {
            driver.invoke();
        }
        aeron.conductorAgentInvoker().invoke();
    }

    private long awaitPort(Subscription subscription) {
        while (subscription.resolvedEndpoint() == null) {
            turn();
        }
        return Long.parseLong(subscription.resolvedEndpoint().replaceFirst(".*:", ""));
    }

    private void serve(boolean ipc) throws IOException {
        Tally tally = new Tally();
        Subscription subscription = aeron.addSubscription(ipc ? CommonContext.IPC_CHANNEL : UDP + 0, 1);
        // In place of a port, a client of shared memory gets the number in the name of the driver's directory.
        double port = (double) (ipc ? ProcessHandle.current().pid() : awaitPort(subscription));
        FragmentHandler handler = (buffer, offset, length, header) -> {
            buffer.getBytes(offset, bytes, 0, length);
            tally.check(payload);
        };
        AtomicBoolean running = new AtomicBoolean(true);
        CompletableFuture<Void> polling = CompletableFuture.runAsync(() -> {
            while (running.get()) {
                turn();
                if (subscription.poll(handler, 4 * BATCH) > 0) {
                    lastArrival = System.nanoTime();
                }
            }
        });
        Commands.serve(Map.of("port", port), Map.of("tally", unused -> {
            // Aeron tells a sender nothing about delivery, so the last window is still on its way.
            while (System.nanoTime() - lastArrival < 50_000_000) {
                LockSupport.parkNanos(10_000_000);
            }
            return tally.take();
        }));
        running.set(false);
        polling.join();
    }

    /** The driver has no part in a message, so it is turned only now and then. */
    private void echo() throws IOException {
        Tally tally = new Tally();
        Subscription requests = aeron.addSubscription(CommonContext.IPC_CHANNEL, REQUESTS);
        ExclusivePublication replies = aeron.addExclusivePublication(CommonContext.IPC_CHANNEL, REPLIES);
        FragmentHandler handler = (buffer, offset, length, header) -> {
            buffer.getBytes(offset, bytes, 0, length);
            tally.check(payload);
            while (replies.offer(buffer, offset, length) < 0) {
                turn();
            }
        };
        AtomicBoolean running = new AtomicBoolean(true);
        CompletableFuture<Void> polling = CompletableFuture.runAsync(() -> {
            for (long polls = 0; running.get(); polls++) {
                requests.poll(handler, 1);
                if (polls % (8 * BATCH) == 0) {
                    turn();
                }
            }
        });
        Commands.serve(Map.of("port", (double) ProcessHandle.current().pid()), Map.of("tally", unused -> tally.take()));
        running.set(false);
        polling.join();
    }

    private void request() throws IOException {
        Subscription replies = aeron.addSubscription(CommonContext.IPC_CHANNEL, REPLIES);
        ExclusivePublication requests = aeron.addExclusivePublication(CommonContext.IPC_CHANNEL, REQUESTS);
        while (!replies.isConnected()) {
            turn();
        }
        UnsafeBuffer message = new UnsafeBuffer(new byte[0]);
        FragmentHandler handler = (buffer, offset, length, header) -> buffer.getBytes(offset, bytes, 0, length);
        RoundTrips trips = new RoundTrips(request -> {
            message.wrap(request);
            while (requests.offer(message) < 0) {
                turn();
            }
            while (replies.poll(handler, 1) == 0) {
                Thread.onSpinWait();
            }
            return bytes;
        });
        Commands.serve(Map.of(), Map.of("latency", seconds -> {
            turn();
            Map<String, Double> figures = new HashMap<>(trips.backToBack(seconds));
            figures.put("roundTrip", Child.figure(figures, "median"));
            return figures;
        }));
    }

    private void call(String channel) throws IOException {
        ExclusivePublication publication = aeron.addExclusivePublication(channel, 1);
        UnsafeBuffer message = new UnsafeBuffer(bytes);
        Commands.serve(Map.of(), Map.of("stream", seconds -> {
            long start = System.nanoTime();
            long sent = 0;
            while (System.nanoTime() - start < SECONDS.toNanos(seconds)) {
                for (int i = 0; i < BATCH; i++, sent++) {
                    Numbered.fill(payload, sent);
                    if (publication.offer(message) < 0) {
                        break;
                    }
                }
                turn();
            }
            double rate = sent * 1e9 / (System.nanoTime() - start);
            // What is still in its log, up to half a term, counts in Aeron's favour.
            for (long idleSince = System.nanoTime(); System.nanoTime() - idleSince < 300_000_000; ) {
                turn();
            }
            return Map.of("messages", (double) sent, "rate", rate);
        }));
    }
}
