package dev.rdmaspring.transport.types;

import static org.awaitility.Awaitility.await;

import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaLane;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** These senders never send a cancel, so only the receiver's own timer can end a message that nobody answers. */
class DeferredWithoutSessionTest {
    @ParameterizedTest
    @CsvSource({"RC, true", "UD, true", "UD, false"})
    void aMessageEndsAtItsDeadlineOrTheRequestTimeout(QpType type, boolean raw) {
        try (Ground ground = new Ground.Simulated()) {
            var listening = ground.listening(type);
            if (raw) {
                listening.framing(Framing.RAW).requestTimeout(Duration.ofMillis(50));
            }
            RdmaEndpoint server = ground.open(listening);
            CompletableFuture<Boolean> cancelled = new CompletableFuture<>();
            RdmaLane lane = server.lane(LaneSettings.builder("all")
                    .route("", delivery -> delivery.onAbandoned(() -> cancelled.complete(true)))
                    .build());
            server.start();
            RdmaEndpoint client = ground.start(
                    ground.dialling(type, server.localAddress())
                            .framing(server.settings().framing()),
                    null);

            Ground.send(client, RdmaCall.send("").withTimeout(Duration.ofMillis(raw ? 30_000 : 700)), "x")
                    .join();

            await().until(() -> cancelled.isDone() && lane.running() == 0);
        }
    }
}
