package dev.rdmaspring.transport.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.Balance;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaPeer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A message for one application never reaches another. */
class IdentityTest {
    private static final RdmaCall WHO = Calls.WHO;

    private final World world = new World(1);
    private final Calls calls = new Calls(world);
    private final Machine serverHost = world.machine("server");
    private final Machine host = world.machine("host");
    private final Machine otherHost = world.machine("other");
    private final Node server = calls.server(serverHost);

    @AfterEach
    void nothingIsLeft() {
        world.closeAndCheck();
    }

    private Node client(String name, Machine on, String instanceId) {
        return calls.start(name, on, on.dialling(List.of(serverHost)), instanceId);
    }

    @Test
    void applicationsOnOneHostThatOnlyDialAreSeparatePeers() {
        client("first", host, null);
        client("second", host, null);
        assertThat(server.endpoint.peers())
                .map(peer -> calls.ask(server, WHO.toPeer(peer.instanceId())))
                .containsExactly("first", "second");
        assertThat(calls.askAll(server).values()).containsExactly("first", "second");
    }

    @Test
    void twoLiveApplicationsWithOneIdAreReportedAndKeptApart() {
        Node first = client("first", host, "shop");
        Node second = client("second", otherHost, "shop");
        List<RdmaPeer> peers = server.endpoint.peers();
        assertThat(peers).map(peer -> calls.ask(server, WHO.toPeer(peer))).containsExactly("first", "second");
        assertThat(calls.askAll(server).values()).containsExactly("first", "second");
        assertThat(calls.ask(server, WHO.toPeer("shop"))).contains("NOT_SENT", "192.0.2.2", "192.0.2.3", "instance-id");
        assertThat(server.endpoint.status().conflicts())
                .singleElement()
                .asString()
                .contains("'shop'", "192.0.2.2", "192.0.2.3");
        assertThat(server.endpoint.status().lastFailure().setting()).isEqualTo("instance-id");

        calls.stop(first);
        assertThat(server.endpoint.status().conflicts()).isEmpty();
        assertThat(calls.ask(server, WHO.toPeer(peers.get(0)))).contains("NOT_SENT");
        assertThat(calls.ask(server, WHO.toPeer("shop"))).isEqualTo("second");
        assertThat(second.endpoint.counters().messagesReceived()).isEqualTo(3);
    }

    @Test
    void whatWasQueuedForAnIdDoesNotMoveToItsDuplicate() {
        Node first = new Node(world, host, host.dialling(List.of(serverHost)), "shop");
        first.lane("who", delivery -> {}).pause();
        first.endpoint.start();
        world.runFor(50 * World.MILLIS);
        CompletableFuture<String> queued = calls.send(server, WHO.toPeer("shop"));
        client("second", otherHost, "shop");
        world.runUntil(
                "the conflict is known",
                () -> !server.endpoint.status().conflicts().isEmpty());
        calls.stop(first);
        assertThat(calls.answer(queued)).contains("NOT_SENT");
    }

    @Test
    void aRestartIsNoConflictEvenWhileTheOldRunLooksConnected() {
        Node old = client("old", host, "shop");
        host.device().blackhole(true);
        old.kill();
        client("new", otherHost, "shop");
        assertThat(server.endpoint.peers()).hasSize(2).allMatch(RdmaPeer::isConnected);
        assertThat(calls.ask(server, WHO.toPeer("shop"))).isEqualTo("new");
        assertThat(calls.askAll(server)).isEqualTo(Map.of("shop", "new"));
        assertThat(server.endpoint.recentFailures())
                .noneMatch(recent -> "instance-id".equals(recent.failure().setting()));
    }

    @Test
    void aKeptPeerFollowsARestart() {
        Node old = client("old", host, "shop");
        RdmaPeer kept = server.endpoint.peers().get(0);
        calls.stop(old);
        client("new", host, "shop");
        assertThat(calls.ask(server, WHO.toPeer(kept))).isEqualTo("new");
    }

    @Test
    void twoEndpointsOfOneApplicationAreNoConflict() {
        Node client = client("client", host, "shop");
        client.engine
                .endpoint(host.dialling(List.of(serverHost)).build().toBuilder("second")
                        .build())
                .start();
        world.runFor(5 * World.SECONDS);
        assertThat(server.endpoint.peers()).hasSize(2);
        assertThat(server.endpoint.status().conflicts()).isEmpty();
    }

    @Test
    void aServerDoesNotGuessAmongItsClients() {
        client("first", host, null);
        assertThat(calls.ask(server, WHO)).isEqualTo("first");
        client("second", host, null);
        long before = world.now();
        assertThat(calls.ask(server, WHO)).contains("NOT_SENT", "peer", "sendToAll", "balance");
        assertThat(world.now() - before).isLessThan(World.MILLIS);
    }

    @Test
    void aClientWhoseLinkIsDownStillCountsUnlessTheOtherCameAfter() {
        client("crashed", host, null).kill();
        world.runFor(World.SECONDS);
        Node first = client("first", host, null);
        assertThat(calls.ask(server, WHO)).isEqualTo("first");
        client("second", host, null);
        first.kill();
        world.runFor(World.SECONDS);
        assertThat(calls.ask(server, WHO)).contains("NOT_SENT");
    }

    @Test
    void aServerPicksAmongItsClientsWhenBalanceIsSet() {
        Node chooser = calls.start("chooser", otherHost, otherHost.listening().balance(Balance.FAILOVER), null);
        calls.start("first", host, host.dialling(List.of(otherHost)), null);
        calls.start("second", host, host.dialling(List.of(otherHost)), null);
        assertThat(calls.ask(chooser, WHO)).isEqualTo("first");
    }

    @Test
    void aMessageForTheListedServerDoesNotGoToAClient() {
        Node middle =
                calls.start("middle", otherHost, otherHost.listening().connect(List.of(serverHost.address())), null);
        calls.start("client", host, host.dialling(List.of(otherHost)), null);
        calls.stop(server);
        CompletableFuture<String> sent = calls.send(middle, WHO);
        world.runFor(2 * World.SECONDS);
        calls.server(serverHost);
        assertThat(calls.answer(sent)).isEqualTo("server");
    }
}
