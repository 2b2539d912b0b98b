package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A contended lock may pass to a virtual thread that has no carrier. The loop must never be in line behind one. */
class VirtualThreadStallTest {

    @Test
    void messagesFlowWhileVirtualThreadsWaitForRoomAndNoCarrierIsFree(@TempDir Path folder) throws Exception {
        Path output = folder.resolve("output");
        Process child = new ProcessBuilder(
                        jdkWithVirtualThreads().resolve("bin/java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "-Djdk.virtualThreadScheduler.parallelism=1",
                        "-Djdk.virtualThreadScheduler.maxPoolSize=1",
                        "-cp",
                        System.getProperty("java.class.path"),
                        FullCarriers.class.getName())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start();
        try {
            child.waitFor(45, TimeUnit.SECONDS);
        } finally {
            child.destroyForcibly();
        }
        assertThat(output).content().contains("all answered");
    }

    private static Path jdkWithVirtualThreads() throws IOException {
        Path own = Path.of(System.getProperty("java.home"));
        if (Runtime.version().feature() >= 21) {
            return own;
        }
        String named = System.getenv("JAVA_25_HOME");
        if (named != null) {
            return Path.of(named);
        }
        try (Stream<Path> siblings = Files.list(own.getParent())) {
            for (Path home : siblings.sorted().toList()) {
                Path release = home.resolve("release");
                if (Files.isRegularFile(release)
                        && Files.readString(release).matches("(?s).*\\bJAVA_VERSION=\"(2[1-9]|[3-9]\\d).*")) {
                    return home;
                }
            }
        }
        String why = "VirtualThreadStallTest is skipped: no Java 21 or later is installed beside %s. Set JAVA_25_HOME."
                .formatted(own);
        System.err.println("WARNING: " + why);
        return abort(why);
    }

    static final class FullCarriers extends LoopbackRig {
        private static final int MESSAGES = 100_000;
        private static final int IN_FLIGHT = 64;

        public static void main(String[] arguments) {
            try {
                new FullCarriers().run();
                System.out.println("all answered");
            } catch (Throwable e) {
                e.printStackTrace(System.out);
                Thread.getAllStackTraces()
                        .forEach((thread, frames) -> System.out.println(thread + " " + List.of(frames)));
            }
            Runtime.getRuntime().halt(0);
        }

        private void run() throws Exception {
            clientSettings
                    .maxMessageSize(64 << 10)
                    .maxPending(1 << 20)
                    .maxBlock(Duration.ofSeconds(60))
                    .requestTimeout(Duration.ofSeconds(60));
            listen("stuck", delivery -> {}).paused(true);
            listenWithEcho();
            start();
            request("echo", "").join();

            List<Thread> blocked = new ArrayList<>();
            for (int i = 0; i < 16; i++) {
                blocked.add(startVirtual(() -> {
                    for (int sent = 0; sent < 100; sent++) {
                        CompletableFuture<?> unused =
                                client.send(RdmaCall.send("stuck"), new byte[32 << 10], reply -> null);
                    }
                }));
            }
            until(() -> blocked.stream().allMatch(thread -> thread.getState() == Thread.State.TIMED_WAITING));
            AtomicBoolean carrierIsTaken = new AtomicBoolean();
            startVirtual(() -> {
                carrierIsTaken.set(true);
                keepCarrier();
            });
            until(carrierIsTaken::get);

            inThread(this::stream).get(15, TimeUnit.SECONDS);
        }

        private void stream() {
            Queue<CompletableFuture<String>> inFlight = new ArrayDeque<>();
            for (int i = 0; i < MESSAGES; i++) {
                inFlight.add(request("echo", "x"));
                if (inFlight.size() == IN_FLIGHT) {
                    inFlight.remove().join();
                }
            }
            inFlight.forEach(CompletableFuture::join);
        }

        /** Blocks in native code, which holds the carrier as a long computation would, and needs no core. */
        private static void keepCarrier() {
            try {
                assertThat(System.in.read()).isNegative();
            } catch (IOException e) {
                throw new AssertionError(e);
            }
        }

        private static Thread startVirtual(Runnable task) throws ReflectiveOperationException {
            return (Thread)
                    Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
        }
    }
}
