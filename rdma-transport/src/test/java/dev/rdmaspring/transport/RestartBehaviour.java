package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Endpoints that stop and start again, and drains that a busy sender must not hold up. */
abstract class RestartBehaviour extends MessagingRig {
    static final Duration PATIENCE = Duration.ofSeconds(10);

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void eitherEndRunsAgainWithItsPortLanesAndCounters(int loops) {
        threads = loops;
        listenWithEcho();
        start();
        var address = server.localAddress();
        assertThat(request("echo", "one").join()).isEqualTo("one");

        server.stop();
        assertThat(server.localAddress()).isNull();
        assertThat(server.peers()).isEmpty();
        server.start();
        assertThat(server.localAddress()).isEqualTo(address);
        until(() -> !server.peers().isEmpty());
        assertThat(request("echo", "two").join()).isEqualTo("two");

        client.stop();
        client.stop();
        failureOf(request("echo", "refused"), Outcome.NOT_SENT, Reason.CLOSED);
        client.start();
        assertThat(request("echo", "three").join()).isEqualTo("three");
        assertThat(server.counters().messagesReceived()).isEqualTo(3);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void aListenerThatOutlastsItsRunFreesItsLaneForTheNext(int loops) {
        threads = loops;
        CompletableFuture<RdmaResponder> first = new CompletableFuture<>();
        listen("slow", delivery -> {
            if (!first.isDone()) {
                first.complete(delivery.defer());
            }
        });
        start();
        CompletableFuture<String> cutOff = request("slow", "");
        assertThat(first).succeedsWithin(PATIENCE);

        server.stop();
        server.start();
        until(() -> !server.peers().isEmpty());
        first.join().complete();

        failureOf(cutOff, Outcome.UNKNOWN, Reason.PEER_LOST);
        assertThat(request("slow", "")).succeedsWithin(PATIENCE);
        assertThat(server.drain(Duration.ofMinutes(1))).succeedsWithin(PATIENCE);
    }

    @Test
    void regionsAndHandlesOutliveTheRunsOfBothEnds() {
        serverSettings.regions(List.of(new RegionSettings("stock", 64, Set.of(Access.READ))));
        start();
        server.regions().get("stock").memory().put(0, (byte) 7);
        RemoteRegion remote = client.regions().lookUp("stock").join();
        RdmaRegion local = client.regions().allocate(64);
        assertThat(remote.read(0, 1).join()).containsExactly(7);

        for (RdmaEndpoint end : List.of(server, client)) {
            end.stop();
            end.start();
            until(() -> !server.peers().isEmpty() && client.status().state() == EndpointStatus.State.UP);
            local.memory().put(0, (byte) 0);

            remote.read(0, local, 0, 1).join();
            assertThat(local.memory().get(0)).isEqualTo((byte) 7);
        }
    }

    @Test
    void aDrainRefusesNewMessagesAndFinishesThoseThatItHas() {
        listenWithEcho().paused(true);
        start();
        List<CompletableFuture<String>> accepted = new ArrayList<>(List.of(request("echo", "")));

        CompletableFuture<Void> drained = client.drain(Duration.ofMinutes(1));
        until(() -> {
            accepted.add(request("echo", ""));
            return accepted.get(accepted.size() - 1).isDone();
        });
        failureOf(accepted.remove(accepted.size() - 1), Outcome.NOT_SENT, Reason.CLOSED);
        failureOf(client.regions().lookUp("any"), Outcome.NOT_SENT, Reason.CLOSED);
        assertThat(drained).isNotDone();
        lanes.get("echo").resume();

        assertThat(drained).succeedsWithin(PATIENCE);
        accepted.forEach(result -> assertThat(result).succeedsWithin(PATIENCE));
    }
}
