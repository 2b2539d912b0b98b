package dev.rdmaspring.transport.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.Access;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RegionSettings;
import dev.rdmaspring.transport.RemoteRegion;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** With fallback, regions and admission behave alike on both providers. */
class RegionFallbackTest {
    private final Cluster cluster = new Cluster();
    private final World world = cluster.world;
    private final Node server = cluster.server(
            "server",
            settings -> settings.fallback(true)
                    .regions(List.of(new RegionSettings("board", 1 << 20, Set.of(Access.values())))));

    @AfterEach
    void nothingLeaked() {
        cluster.finish();
    }

    private <T> T await(CompletableFuture<T> future) {
        world.runUntil("the future has ended", future::isDone);
        return future.join();
    }

    private void awaitProvider(Node client, Provider provider) {
        world.runUntil("it is on " + provider, () -> client.endpoint.counters().connections(provider) == 1);
        world.runFor(100 * World.MILLIS);
    }

    /** Adds 1, and returns how many messages the owner got for that. */
    private long messagesForAnAdd(RemoteRegion board) {
        long old = await(board.fetchAndAdd(0, 1));
        long before = server.endpoint.counters().messagesReceived();
        assertThat(await(board.fetchAndAdd(0, 1))).isEqualTo(old + 1);
        return server.endpoint.counters().messagesReceived() - before;
    }

    @Test
    void handleFollowsItsSessionToTcpAndBack() {
        Node client = cluster.client(settings -> settings.fallback(true));
        RemoteRegion board = await(client.endpoint.regions().lookUp("board"));
        assertThat(messagesForAnAdd(board)).isZero();

        server.machine.device().blackhole(true);
        awaitProvider(client, Provider.SOCKET);
        assertThat(messagesForAnAdd(board)).isOne();

        server.machine.device().blackhole(false);
        awaitProvider(client, Provider.SIMULATED);
        assertThat(messagesForAnAdd(board)).isZero();
        assertThat(await(board.fetchAndAdd(0, 0))).isEqualTo(6);
    }

    @Test
    void operationThatWaitsForTheRegionToOpenMovesToTcp() {
        Node client = cluster.client(settings -> settings.fallback(true));
        RemoteRegion board = await(client.endpoint.regions().lookUp("board"));
        server.machine.device().blackhole(true);

        assertThat(await(board.fetchAndAdd(0, 1))).isZero();
    }

    @Test
    void handleFromTcpMovesToRdmaAndKeepsTheOrderOfItsOperations() {
        server.machine.device().blackhole(true);
        Node client = cluster.client(settings -> settings.fallback(true));
        RemoteRegion board = await(client.endpoint.regions().lookUp("board"));
        server.machine.device().blackhole(false);
        // Slow enough that some operations are always under way on it.
        world.tcp.delay(20 * World.MILLIS, 20 * World.MILLIS);

        List<CompletableFuture<Long>> adds = new ArrayList<>();
        for (int afterMove = 0;
                afterMove < 20;
                afterMove += client.endpoint.counters().connections(Provider.SIMULATED)) {
            adds.add(board.fetchAndAdd(0, 1));
            world.runFor(30 * World.MILLIS);
        }

        for (int i = 0; i < adds.size(); i++) {
            assertThat(await(adds.get(i))).isEqualTo(i);
        }
        assertThat(messagesForAnAdd(board)).isZero();
    }

    @Test
    void tcpPortRefusesAForeignAddress() {
        Machine foreign = world.machine("foreign");
        foreign.tcpDevice().readdress("203.0.113.9");
        Node client = new Node(world, foreign, foreign.dialling(cluster.servers).provider(Provider.SOCKET));
        client.endpoint.start();

        world.runFor(World.SECONDS);

        assertThat(server.endpoint.peers()).isEmpty();
        assertThat(server.endpoint.status().lastFailure().setting()).isEqualTo("allowed-peers");
    }
}
