package dev.rdmaspring.transport.simulation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.Reason;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Credit, packing and chunking, on virtual time. */
class FlowTest {
    @Test
    void pausedLaneSlowsItsSendersAndNoOthers() {
        Scene scene = new Scene(Scene::tight);
        scene.serverLanes.get(0).pause();
        List<Ledger.Entry> held = new ArrayList<>();
        do {
            held.add(scene.send(Scene.ASK, 1000));
        } while (held.get(held.size() - 1).ends == 0);
        scene.awaitFailure(held.remove(held.size() - 1), Outcome.NOT_SENT, Reason.BACK_PRESSURE);
        scene.world.runFor(World.SECONDS);
        assertThat(scene.server.endpoint.counters().messagesReceived()).isBetween(1L, held.size() / 2L);

        scene.await(scene.send(RdmaCall.request("inline"), 20_000));
        assertThat(held).allMatch(entry -> entry.runs == 0);

        scene.serverLanes.get(0).resume();
        held.forEach(scene::await);
        scene.finish();
    }

    @Test
    void smallMessagesPassAHugeOneInAnotherLane() {
        Scene scene = new Scene(settings -> settings.bufferSize(1024).bufferCount(4));
        scene.world.network.bandwidth(10_000_000);
        Ledger.Entry huge = scene.send(Scene.ASK, Ledger.MAX_SIZE);
        scene.world.runUntil(
                "it has begun", () -> scene.client.endpoint.counters().messagesSent() == 1);
        for (int i = 0; i < 3; i++) {
            scene.await(scene.send(RdmaCall.request("inline"), 10));
        }
        assertThat(huge.runs).isZero();
        scene.await(huge);
        scene.finish();
    }

    @Test
    void crowdOfIdlePeersLeavesRoomForTheLargestMessage() {
        Scene scene = new Scene(Scene::tight);
        for (int i = 0; i < 40; i++) {
            Node client = scene.addClient(scene.world.machine("client" + i));
            Ledger.ROUTES.forEach(route -> scene.await(scene.ledger.send(client, RdmaCall.request(route), 10, 10)));
        }
        scene.await(scene.send(Scene.ASK, Ledger.MAX_SIZE));
        scene.finish();
    }

    @Test
    void largestMessageMayFollowAnotherFromItsCallback() {
        Scene scene = new Scene(Scene::tight);
        List<Ledger.Entry> next = new ArrayList<>();
        scene.ledger.afterEnd = ended -> {
            if (ended.id == 0) {
                next.add(scene.send(Scene.ASK, Ledger.MAX_SIZE));
            }
        };
        scene.await(scene.send(Scene.ASK, Ledger.MAX_SIZE));
        scene.await(next.get(0));
        scene.finish();
    }

    @Test
    void smallMessagesThatWaitTogetherShareASend() {
        Scene scene = new Scene();
        long before = scene.world.network.sends();
        for (int i = 0; i < 100; i++) {
            scene.send(RdmaCall.send("inline"), 64);
        }
        scene.ledger.settle();
        assertThat(scene.world.network.sends() - before).isEqualTo(2);
        scene.finish();
    }

    @Test
    void pingPongIsOneSendEachWay() {
        Scene scene = new Scene();
        long before = scene.world.network.sends();
        for (int i = 0; i < 1000; i++) {
            scene.await(scene.send(RdmaCall.request("inline"), 64));
        }
        assertThat(scene.world.network.sends() - before).isEqualTo(2000);
        scene.finish();
    }

    @Test
    void everySizeFromNothingToTheLargestArrivesWhole() {
        Scene scene = new Scene(Scene::tight);
        IntStream.concat(
                        IntStream.rangeClosed(0, 2100),
                        IntStream.of(65_535, 65_536, 65_537, Ledger.MAX_SIZE - 1, Ledger.MAX_SIZE))
                .forEach(size -> scene.await(scene.ledger.send(scene.client, RdmaCall.request("other"), size, size)));
        scene.finish();
    }

    @Test
    void messageOverThePeersLimitIsRefusedBeforeItIsSent() {
        Scene scene =
                new Scene(settings -> settings.build().listen() == null ? settings : settings.maxMessageSize(100));
        scene.awaitFailure(scene.send(Scene.ASK, 101), Outcome.NOT_SENT, Reason.TOO_LARGE);
        scene.await(scene.send(Scene.ASK, 100));
        scene.finish();
    }

    @Test
    void peerThatVanishesInMidMessageDoesNotCloseTheLane() {
        Scene scene = new Scene(Scene::tight);
        Node other = scene.addClient(scene.world.machine("other"));
        Ledger.Entry huge = scene.send(Scene.ASK, Ledger.MAX_SIZE);
        scene.world.runUntil(
                "it has begun", () -> scene.client.endpoint.counters().messagesSent() == 1);
        scene.client.machine.device().blackhole(true);
        scene.world.runFor(6 * World.SECONDS);

        for (int i = 0; i < 100; i++) {
            scene.await(scene.ledger.send(other, Scene.ASK.withTimeout(Duration.ofSeconds(1)), 1000, 10));
        }

        scene.client.machine.device().blackhole(false);
        scene.await(huge);
        scene.finish();
    }

    @Test
    void routeOverTheLimitIsRefusedAtOnce() {
        Scene scene = new Scene();
        CompletableFuture<?> sent =
                scene.client.endpoint.send(RdmaCall.send("\u20ac".repeat(86)), new byte[0], reply -> null);
        assertThat(sent).isCompletedExceptionally();
        assertThatThrownBy(sent::join).hasMessageContaining("255 bytes");
        scene.finish();
    }

    @Test
    void creditLeftByAWithdrawnMessageCountsTowardsALargerOne() {
        Scene scene = new Scene(Scene::tight);
        strandCredit(scene, Scene.ASK, Ledger.MAX_SIZE - 100);
        scene.await(scene.send(Scene.ASK.withTimeout(Duration.ofMillis(100)), Ledger.MAX_SIZE));
        scene.finish();
    }

    @Test
    void lanesThatWaitForMoreCreditDoNotHoldEachOtherUp() {
        Scene scene = new Scene(settings -> settings.build().listen() == null ? settings : Scene.tight(settings));
        RdmaCall other = RdmaCall.request("other");
        strandCredit(scene, Scene.ASK, 75_000);
        strandCredit(scene, other, 75_000);
        List<Ledger.Entry> largest =
                List.of(scene.send(Scene.ASK, Ledger.MAX_SIZE), scene.send(other, Ledger.MAX_SIZE));
        largest.forEach(scene::await);
        scene.finish();
    }

    @Test
    void trickleDoesNotKeepCreditThatAnotherLaneNeeds() {
        Scene scene = new Scene(Scene::tight);
        strandCredit(scene, Scene.ASK, Ledger.MAX_SIZE);
        Ledger.Entry largest = scene.send(RdmaCall.request("other"), Ledger.MAX_SIZE);
        for (int i = 0; i < 10; i++) {
            scene.await(scene.send(Scene.ASK, 1));
            scene.world.runFor(500 * World.MILLIS);
        }
        assertThat(largest.runs).isOne();
        scene.finish();
    }

    /** Leaves the client with the credit for a message that expired while it waited for it. */
    private static void strandCredit(Scene scene, RdmaCall call, int size) {
        scene.server.freeze(20 * World.MILLIS);
        scene.awaitFailure(
                scene.send(call.withTimeout(Duration.ofMillis(10)), size), Outcome.NOT_SENT, Reason.DEADLINE);
        scene.world.runFor(20 * World.MILLIS);
    }
}
