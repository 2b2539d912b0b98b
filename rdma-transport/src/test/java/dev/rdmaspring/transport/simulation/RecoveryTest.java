package dev.rdmaspring.transport.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaResponder;
import dev.rdmaspring.transport.Reason;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Deadlines, replay, restarts and drain, on virtual time. */
class RecoveryTest {
    private static final RdmaCall HASTY = Scene.ASK.withTimeout(Duration.ofMillis(20));

    @Test
    void deadlineTellsWhetherThePeerMayHaveTheMessage() {
        Scene scene = new Scene(Scene::tight);
        scene.serverLanes.get(0).pause();
        Ledger.Entry arrived = scene.send(HASTY.withTimeout(Duration.ofMillis(40)), 30_000);
        Ledger.Entry second = scene.send(HASTY.withTimeout(Duration.ofMillis(41)), 30_000);
        Ledger.Entry queued = scene.send(HASTY, 30_000);
        scene.awaitFailure(queued, Outcome.NOT_SENT, Reason.DEADLINE);
        scene.awaitFailure(arrived, Outcome.UNKNOWN, Reason.DEADLINE);
        scene.awaitFailure(second, Outcome.UNKNOWN, Reason.DEADLINE);
        scene.awaitFailure(scene.send(HASTY.toPeer("nobody"), 1), Outcome.NOT_SENT, Reason.NO_PEER);

        scene.serverLanes.get(0).resume();
        scene.await(scene.send(Scene.ASK, 1));
        assertThat(arrived.runs).as("runs of expired work").isZero();
        scene.finish();
    }

    @Test
    void cutAtAnyMomentOfAnExchangeLosesAndRepeatsNothing() {
        for (int side = 0; side < 2; side++) {
            int cuts = 0;
            // A microsecond is one pass of each loop, so this cuts before, during and after every packet.
            while (cutsExchange(side == 0, cuts * 1_000L)) {
                cuts++;
            }
            assertThat(cuts).isGreaterThan(20);
        }
    }

    private static boolean cutsExchange(boolean atClient, long nanos) {
        Scene scene = new Scene(Scene::tight);
        for (String route : Ledger.ROUTES) {
            scene.ledger.send(scene.client, RdmaCall.request(route), 2500, 1500);
            scene.ledger.send(scene.server, RdmaCall.send(route), 100, 0);
        }
        scene.world.runFor(nanos);
        boolean underWay = scene.ledger.entries.stream().anyMatch(entry -> entry.ends == 0);
        (atClient ? scene.client : scene.server).machine.device().failQueuePairs();
        scene.ledger.entries.forEach(scene::await);
        scene.finish();
        return underWay;
    }

    @Test
    void breakJustShorterThanTheResumeWindowFailsNothing() {
        Scene scene = new Scene(settings -> settings.requestTimeout(Duration.ofSeconds(60)));
        Ledger.Entry entry = scene.send(Scene.ASK, 10);
        scene.world.runUntil("it has run", () -> entry.runs == 1);
        scene.client.machine.device().cut();
        scene.world.runFor(30 * World.SECONDS - World.MILLIS);
        scene.client.machine.device().restore();
        scene.await(entry);
        scene.finish();
    }

    @Test
    void breakFarLongerThanTheResumeWindowEndsTheSession() {
        Scene scene = new Scene(settings -> settings.resumeWindow(Duration.ofSeconds(1)));
        Ledger.Entry entry = scene.send(Scene.ASK, 10);
        scene.world.runUntil("it has run", () -> entry.runs == 1);
        scene.client.machine.device().cut();
        scene.awaitFailure(entry, Outcome.UNKNOWN, Reason.PEER_LOST);
        scene.client.machine.device().restore();
        scene.await(scene.send(Scene.ASK, 10));
        scene.finish();
    }

    @Test
    void partlySentMessageKeepsItsPlaceWhenItsPeerRestarts() {
        Scene scene = new Scene(Scene::tight);
        RdmaCall push = Scene.ASK.toPeer("client");
        Ledger.Entry large = scene.ledger.send(scene.server, push, 50_000, 1);
        Ledger.Entry small = scene.ledger.send(scene.server, push, 1, 1);
        scene.world.runUntil(
                "it has begun", () -> scene.server.endpoint.counters().messagesSent() == 1);
        scene.client.kill();
        scene.addClient(scene.client.machine);
        scene.await(small);
        assertThat(large.runs).isOne();
        scene.finish();
    }

    @Test
    void drainFinishesWhatHasStartedAndHandsTheRestToTheNextRun() {
        Scene scene = new Scene();
        Ledger.Entry running = scene.send(RdmaCall.request("inline"), 10);
        running.deferNanos = World.SECONDS;
        scene.serverLanes.get(0).pause();
        Ledger.Entry waiting = scene.send(Scene.ASK, 10);
        scene.world.runFor(World.MILLIS);
        assertThat(scene.server.endpoint.counters().messagesReceived()).isEqualTo(2);

        CompletableFuture<Void> drained = scene.server.endpoint.drain(Duration.ofSeconds(10));
        scene.world.runUntil("it has drained", drained::isDone);
        assertThat(running.ends).isOne();
        assertThat(scene.world.now()).isLessThan(2 * World.SECONDS);
        scene.server.close();
        scene.world.runUntil("it has gone", scene.server::isGone);
        assertThat(waiting.runs + waiting.ends).isZero();

        scene.start(scene.server.machine, scene.server.machine.listening());
        scene.await(waiting);
        scene.finish();
    }

    @Test
    void newSessionEndsTheOneThatItsDiallerGaveUp() {
        Scene scene = new Scene(settings ->
                settings.build().listen() == null ? settings.resumeWindow(Duration.ofSeconds(1)) : settings);
        scene.serverLanes.get(0).pause();
        Ledger.Entry old = scene.send(Scene.ASK, 10);
        scene.world.runFor(World.MILLIS);
        scene.client.machine.device().blackhole(true);
        scene.awaitFailure(old, Outcome.UNKNOWN, Reason.PEER_LOST);
        scene.client.machine.device().blackhole(false);
        Ledger.Entry next = scene.send(Scene.ASK, 10);
        scene.world.runUntil(
                "it has arrived", () -> scene.server.endpoint.counters().messagesReceived() == 2);

        scene.serverLanes.get(0).resume();
        scene.await(next);

        assertThat(old.runs).isZero();
        assertThat(scene.server.endpoint.peers()).hasSize(1);
        scene.finish();
    }

    @Test
    void drainDoesNotWaitForADeferredMessageWhoseSenderHasGone() {
        Scene scene = new Scene();
        List<RdmaResponder> running = new ArrayList<>();
        scene.server.lane("slow", delivery -> running.add(delivery.defer()));
        scene.world.runFor(World.MILLIS);
        CompletableFuture<?> unused = scene.client.endpoint.send(RdmaCall.send("slow"), new byte[0], reply -> null);
        scene.world.runUntil("it runs", () -> !running.isEmpty());
        scene.client.close();
        scene.world.runUntil(
                "the session has ended", () -> scene.server.endpoint.peers().isEmpty());

        CompletableFuture<Void> drained = scene.server.endpoint.drain(Duration.ofSeconds(30));
        scene.world.runFor(10 * World.MILLIS);
        assertThat(drained).isDone();
        running.get(0).complete();
        scene.finish();
    }

    @Test
    void stoppingIntakeDoesNotWaitForOwnMessages() {
        Scene scene = new Scene();
        scene.serverLanes.get(0).pause();
        Ledger.Entry held = scene.send(Scene.ASK, 10);

        CompletableFuture<Void> stopped = scene.client.endpoint.stopIntake(Duration.ofSeconds(30));
        CompletableFuture<Void> drained = scene.client.endpoint.drain(Duration.ofSeconds(30));
        scene.world.runFor(World.SECONDS);

        assertThat(stopped).isDone();
        assertThat(drained).isNotDone();
        scene.serverLanes.get(0).resume();
        scene.await(held);
        scene.finish();
    }

    @Test
    void drainGivesAVanishedPeerOneConnectTimeoutAndItsListenersAllTheyNeed() {
        for (boolean slow : List.of(false, true)) {
            Scene scene = new Scene(settings -> settings.connectTimeout(Duration.ofSeconds(8)));
            List<RdmaResponder> running = new ArrayList<>();
            scene.server.lane("slow", delivery -> running.add(delivery.defer()));
            scene.world.runFor(World.MILLIS);
            CompletableFuture<?> unused = scene.client.endpoint.send(RdmaCall.send("slow"), new byte[0], reply -> null);
            scene.world.runUntil("it runs", () -> !running.isEmpty());
            scene.client.kill();
            if (!slow) {
                running.get(0).complete();
            }

            CompletableFuture<Void> stopped = scene.server.endpoint.stopIntake(Duration.ofSeconds(60));
            CompletableFuture<Void> drained = scene.server.endpoint.drain(Duration.ofSeconds(60));
            scene.world.runFor(7 * World.SECONDS);
            assertThat(List.of(stopped.isDone(), drained.isDone())).containsOnly(false);
            scene.world.runFor(2 * World.SECONDS);
            assertThat(List.of(stopped.isDone(), drained.isDone())).containsOnly(!slow);

            running.get(0).complete();
            scene.world.runFor(10 * World.MILLIS);
            assertThat(List.of(stopped.isDone(), drained.isDone())).containsOnly(true);
            scene.finish();
        }
    }
}
