package dev.rdmaspring.transport.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.Balance;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaFailure;
import java.net.InetSocketAddress;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Balancing, failover and changing lists of peers. */
class ManyPeersTest {
    private final Cluster cluster = new Cluster();
    private final World world = cluster.world;

    @AfterEach
    void promisesHeld() {
        cluster.finish();
    }

    @Test
    void failoverStaysWithTheFirstListedAndDoesNotGoBack() {
        List<Node> servers = cluster.servers("a", "b", "c");
        Node client = cluster.client(settings -> settings);
        assertThat(askOften(client)).containsOnly("a");

        servers.get(0).kill();
        cluster.awaitPeers(client, "b", "c");
        assertThat(askOften(client)).containsOnly("b");

        cluster.restart(servers.get(0), settings -> settings);
        cluster.awaitPeers(client, "a", "b", "c");
        assertThat(askOften(client)).containsOnly("b");
    }

    @Test
    void whatALostPeerWasNeverHandedMovesAtOnce() {
        Node first = cluster.servers("a", "b").get(0);
        Node client = cluster.client(settings -> settings);
        cluster.lanes.get(first).get(0).pause();
        Ledger.Entry handed = cluster.ledger.send(client, Scene.ASK, 30_000, 1);
        handed.mustSucceed = false;
        cluster.ledger.send(client, Scene.ASK, 30_000, 1).mustSucceed = false;
        Ledger.Entry queued = cluster.ledger.send(client, Scene.ASK, 30_000, 1);
        world.runFor(10 * World.MILLIS);
        assertThat(queued.ends).isZero();

        first.kill();
        world.runFor(30 * World.MILLIS);
        assertThat(queued.ends).isOne();
        assertThat(queued.ranAt).hasToString("b");

        cluster.restart(first, settings -> settings);
        world.runFor(1100 * World.MILLIS);
        assertThat(handed.failure.outcome()).isEqualTo(Outcome.UNKNOWN);
        assertThat(handed.failure.failure().cause()).isEqualTo(RdmaFailure.Cause.PEER_RESTARTED);
        assertThat(handed.runs).isZero();
    }

    @Test
    void roundRobinTakesThePeersInTurn() {
        cluster.servers("a", "b", "c");
        List<String> answers = askOften(cluster.client(settings -> settings.balance(Balance.ROUND_ROBIN)));
        assertThat(answers.stream().collect(Collectors.groupingBy(name -> name, Collectors.counting())))
                .isEqualTo(Map.of("a", 10L, "b", 10L, "c", 10L));
    }

    @Test
    void keyAffinityAgreesAcrossClientsAndMovesOnlyALostPeersKeys() {
        Node lost = cluster.servers("a", "b", "c").get(1);
        Node client = cluster.client(settings -> settings.balance(Balance.KEY_AFFINITY));
        Collections.reverse(cluster.servers);
        List<String> owners = ownersOfKeys(client);
        assertThat(ownersOfKeys(cluster.client(settings -> settings.balance(Balance.KEY_AFFINITY))))
                .isEqualTo(owners);
        for (String name : List.of("a", "b", "c")) {
            assertThat(Collections.frequency(owners, name)).isBetween(75, 125);
        }

        lost.kill();
        cluster.awaitPeers(client, "a", "c");
        List<String> meanwhile = ownersOfKeys(client);
        for (int key = 0; key < owners.size(); key++) {
            assertThat(meanwhile.get(key))
                    .isIn(owners.get(key).equals("b") ? List.of("a", "c") : List.of(owners.get(key)));
        }

        cluster.restart(lost, settings -> settings);
        cluster.awaitPeers(client, "a", "b", "c");
        assertThat(ownersOfKeys(client)).isEqualTo(owners);
    }

    @Test
    void nameStandsForAllItsRecordsAndOutlivesItsNameServer() {
        cluster.servers("a", "b", "c");
        world.names.put("pricing", cluster.servers.subList(0, 2));
        Node client = cluster.client(settings -> settings.balance(Balance.ROUND_ROBIN)
                .connect(List.of(InetSocketAddress.createUnresolved("pricing", 7471))));
        assertThat(askOften(client)).containsOnly("a", "b");

        world.names.put("pricing", cluster.servers.subList(1, 3));
        cluster.awaitPeers(client, "b", "c");
        world.names.clear();
        world.runFor(15 * World.SECONDS);
        assertThat(askOften(client)).containsOnly("b", "c");
        assertThat(client.endpoint.status().lastFailure().description()).contains("Cannot look up pricing");
    }

    @Test
    void peerThatTheSourceDropsFinishesWhatItHas() {
        cluster.servers("a", "b");
        AtomicInteger listed = new AtomicInteger();
        Node client = cluster.client(settings -> settings.connect(List.of())
                .peerSource(() -> List.of(cluster.servers.get(listed.get()).address())));
        Ledger.Entry slow = cluster.ledger.send(client, Scene.ASK, 1, 1);
        slow.deferNanos = 5 * World.SECONDS;
        world.runUntil("it has begun", () -> slow.runs == 1);

        listed.set(1);
        cluster.awaitPeers(client, "a", "b");
        assertThat(askOften(client)).containsOnly("b");
        cluster.awaitPeers(client, "b");
        assertThat(slow.ends).isOne();

        listed.set(99);
        world.runFor(2 * World.SECONDS);
        assertThat(client.endpoint.status().lastFailure().description()).contains("The peer source failed");
        assertThat(cluster.ask(client)).isEqualTo("b");
    }

    private List<String> askOften(Node client) {
        return Stream.generate(() -> cluster.ask(client)).limit(30).toList();
    }

    private List<String> ownersOfKeys(Node client) {
        return IntStream.range(0, 300)
                .mapToObj(key -> cluster.ask(client, Scene.ASK.withHeaders(Map.of(RdmaCall.KEY_HEADER, "key" + key))))
                .toList();
    }

    @Test
    void clientsThatShareAnInstanceIdAreTwoPeers() {
        Node server = cluster.server("server", settings -> settings.balance(Balance.ROUND_ROBIN));
        Node first = cluster.client(settings -> settings);
        Node twin = new Node(world, first.machine, first.machine.dialling(cluster.servers));
        cluster.ledger.addLanes(twin);
        twin.endpoint.start();
        cluster.awaitPeers(server, "client1", "client1");
        askOften(server);
        assertThat(cluster.ledger.entries)
                .filteredOn(entry -> twin.equals(entry.ranAt))
                .hasSize(15);
    }
}
