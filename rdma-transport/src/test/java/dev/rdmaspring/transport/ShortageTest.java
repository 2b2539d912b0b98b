package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.faults.ChildJvm;
import dev.rdmaspring.transport.internal.engine.Engine;
import dev.rdmaspring.transport.internal.engine.Platform;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** A shortage of heap or of threads passes, and so must its effects. */
class ShortageTest extends LoopbackRig {
    private final AtomicBoolean noThreads = new AtomicBoolean();
    private final AtomicInteger refusals = new AtomicInteger();

    @Override
    RdmaTransport createTransport(TransportSettings settings, boolean listening) {
        Platform real = Platform.of(settings);
        Executor workers = task -> {
            if (noThreads.get()) {
                refusals.incrementAndGet();
                throw new OutOfMemoryError("unable to create native thread");
            }
            new Thread(task).start();
        };
        return new Engine(
                settings,
                new Platform(
                        real.hostName(),
                        real.fabrics(),
                        real.loops(),
                        listening ? Runnable::run : workers,
                        real.secrets(),
                        real.resolver()));
    }

    @Test
    void resultsAndEventsThatFoundNoThreadAreDeliveredLater() {
        listenWithEcho().paused(true);
        start();
        List<PeerEvent.Type> events = new CopyOnWriteArrayList<>();
        client.observePeers(event -> events.add(event.type()));
        CompletableFuture<String> chained = request("echo", "late").thenApply(String::trim);
        noThreads.set(true);
        lanes.get("echo").resume();
        until(() -> refusals.get() > 0);
        server.close();
        until(() -> client.peers().isEmpty());
        noThreads.set(false);
        assertThat(chained).succeedsWithin(Duration.ofSeconds(10)).isEqualTo("late");
        until(() -> events.contains(PeerEvent.Type.LOST));
    }

    @Test
    void messagesThatTheHeapCannotHoldFailAndTheNextWorks() throws Exception {
        try (ChildJvm child = new ChildJvm(List.of("env", "_JAVA_OPTIONS=-Xmx96m"), SmallHeap.class)) {
            assertThat(child.readLine()).isEqualTo("done");
        }
    }

    /** Each size runs out at another of the copies that a request and its reply take. */
    static final class SmallHeap extends LoopbackRig {
        public static void main(String[] arguments) {
            SmallHeap rig = new SmallHeap();
            ByteBuffer source = ByteBuffer.allocateDirect(80 << 20);
            rig.serverSettings.maxMessageSize(128 << 20).maxPending(1 << 30);
            rig.clientSettings.maxMessageSize(128 << 20).maxPending(1 << 30);
            rig.listenWithEcho();
            rig.listen(
                    "fetch",
                    delivery -> delivery.reply(source.slice(0, Integer.parseInt(text(delivery))), Map.of("a", "b")));
            rig.start();
            for (int size = 10 << 20; size <= source.capacity(); size += 10 << 20) {
                for (CompletableFuture<?> call : List.of(
                        rig.client.send(RdmaCall.request("fetch"), bytes(Integer.toString(size)), reply -> 0),
                        rig.client.send(RdmaCall.send("echo"), source.slice(0, size), reply -> 0))) {
                    assertThat(call.handle((value, failure) -> failure == null || failure instanceof RdmaSendException))
                            .succeedsWithin(Duration.ofSeconds(10))
                            .isEqualTo(true);
                }
                assertThat(rig.request("echo", "next"))
                        .succeedsWithin(Duration.ofSeconds(10))
                        .isEqualTo("next");
            }
            assertThat(rig.client.counters().reconnects()).isZero();
            System.out.println("done");
        }
    }
}
