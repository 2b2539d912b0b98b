package dev.rdmaspring.transport.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.Balance;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.RdmaCall;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Keys and messages for all, while some of the listed servers are down. */
class ListedServersTest {
    private final World world = new World(1);
    private final Calls calls = new Calls(world);
    private final List<Machine> hosts = List.of(world.machine("a"), world.machine("b"), world.machine("c"));
    private final Machine clientHost = world.machine("client");

    @AfterEach
    void nothingIsLeft() {
        world.closeAndCheck();
    }

    private List<Node> startAll() {
        return hosts.stream().map(calls::server).toList();
    }

    private Node client(EndpointSettings.Builder settings) {
        return calls.start("client", clientHost, settings.balance(Balance.KEY_HASH), null);
    }

    private Node client() {
        return client(clientHost.dialling(hosts));
    }

    private static RdmaCall key(int key) {
        return Calls.WHO.withHeaders(Map.of(RdmaCall.KEY_HEADER, "key" + key));
    }

    private List<String> owners(Node client) {
        return IntStream.range(0, 30).mapToObj(key -> calls.send(client, key(key))).toList().stream()
                .map(calls::answer)
                .toList();
    }

    private void assertOnlyTheKeysOfBFail(Node client, List<String> owners, String nameOfB) {
        List<String> now = owners(client);
        assertThat(owners).contains("a", "b", "c");
        for (int key = 0; key < owners.size(); key++) {
            if (owners.get(key).equals("b")) {
                assertThat(now.get(key)).contains("NOT_SENT", "owner of its key", nameOfB);
            } else {
                assertThat(now.get(key)).isEqualTo(owners.get(key));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aKeyWaitsForItsOwnerAndThenFailsNamingIt(boolean crash) {
        Node b = startAll().get(1);
        Node client = client();
        List<String> owners = owners(client);
        if (crash) {
            b.kill();
            world.runFor(60 * World.SECONDS);
        } else {
            calls.stop(b);
        }
        assertOnlyTheKeysOfBFail(client, owners, "'b' at 192.0.2.2:7471");

        CompletableFuture<String> waiting = calls.send(client, key(owners.indexOf("b")));
        world.runFor(3 * World.SECONDS);
        calls.server(hosts.get(1));
        assertThat(calls.answer(waiting)).isEqualTo("b");
    }

    @Test
    void aClientThatStartsDuringTheOutageHasTheSameOwners() {
        Node b = startAll().get(1);
        Node first = client();
        List<String> owners = owners(first);
        calls.stop(first);
        calls.stop(b);
        assertOnlyTheKeysOfBFail(client(), owners, "192.0.2.2:7471");
    }

    @Test
    void aNameThatNoLongerResolvesKeepsItsKeys() {
        Node b = startAll().get(1);
        hosts.forEach(host -> world.names.put("store-" + host.name(), List.of(host)));
        EndpointSettings.Builder settings = EndpointSettings.builder("client")
                .connect(hosts.stream()
                        .map(host -> InetSocketAddress.createUnresolved("store-" + host.name(), 7471))
                        .toList());
        List<String> owners = owners(client(settings));
        calls.stop(b);
        world.names.remove("store-b");
        Node late = client(settings);
        assertOnlyTheKeysOfBFail(late, owners, "store-b:7471");
        assertThat(calls.askAll(late).get("store-b:7471")).contains("NOT_SENT", "store-b:7471");
    }

    @Test
    void ownersFollowTheListWhateverTheInstanceIds() {
        List<Node> servers = startAll();
        Node client = client();
        List<String> owners = owners(client);
        servers.forEach(calls::stop);
        List<Node> twins = hosts.stream()
                .map(host -> calls.start(host.name(), host, host.listening(), "twin"))
                .toList();
        assertThat(owners(client)).isEqualTo(owners);
        calls.stop(twins.get(1));
        assertOnlyTheKeysOfBFail(client, owners, "192.0.2.2:7471");
        calls.stop(twins.get(2));
        assertThat(calls.askAll(client)).hasSize(3);
    }

    @Test
    void aServerReportsClientsWhoseListsDiffer() {
        Node a = startAll().get(0);
        client();
        client(clientHost.dialling(List.of(hosts.get(2), hosts.get(0), hosts.get(1))));
        assertThat(a.endpoint.status().conflicts()).isEmpty();
        client(clientHost.dialling(hosts.subList(0, 2)));
        assertThat(a.endpoint.status().conflicts()).singleElement().asString().contains("different owners");
    }

    @Test
    void aServerThatRestartsWithOneAdapterDownKeepsTheKeysOfBoth() {
        Node b = startAll().get(1);
        Node client = client(clientHost.diallingBoth(hosts));
        List<String> owners = owners(client);
        calls.stop(b);
        hosts.get(1).spare().cut();
        calls.server(hosts.get(1));
        assertThat(owners(client)).isEqualTo(owners);
    }

    @Test
    void theEntryOfAKilledServerFailsLongBeforeItsDeadline() {
        Node b = startAll().get(1);
        Node client = client();
        b.kill();
        world.runFor(10 * World.MILLIS);
        long before = world.now();
        assertThat(calls.askAll(client).get("b")).contains("NOT_SENT", "cannot be reached");
        assertThat(world.now() - before).isLessThan(2 * World.SECONDS);
    }

    @Test
    void keysMoveWhenTheListChanges() {
        Node b = startAll().get(1);
        List<Machine> listed = new ArrayList<>(hosts);
        Node client = client(EndpointSettings.builder("client")
                .peerSource(() -> listed.stream().map(Machine::address).toList()));
        CompletableFuture<String> ofB = calls.send(client, key(owners(client).indexOf("b")));
        assertThat(calls.answer(ofB)).isEqualTo("b");
        calls.stop(b);
        listed.remove(1);
        assertThat(owners(client)).containsOnly("a", "c");
    }

    @Test
    void everyListedServerHasAnEntryWhichFailsSoonIfItIsAbsent() {
        Node client = client();
        long before = world.now();
        assertThat(calls.askAll(client))
                .containsOnlyKeys("192.0.2.1:7471", "192.0.2.2:7471", "192.0.2.3:7471")
                .allSatisfy((address, answer) -> assertThat(answer).contains("NOT_SENT", address, "cannot be reached"));
        assertThat(world.now() - before).isLessThan(2 * World.SECONDS);

        Node b = startAll().get(1);
        assertThat(calls.askAll(client).values()).containsExactlyInAnyOrder("a", "b", "c");
        calls.stop(b);
        Map<String, String> answers = calls.askAll(client);
        assertThat(answers).hasSize(3).containsEntry("a", "a").containsEntry("c", "c");
        assertThat(answers.get("b")).contains("NOT_SENT", "'b' at 192.0.2.2:7471");
    }

    @Test
    void aServerWithTwoAddressesIsReachedOnce() {
        List<Node> servers = startAll();
        Node client = new Node(world, clientHost, clientHost.diallingBoth(hosts));
        client.endpoint.start();
        assertThat(calls.askAll(client).values()).containsOnlyOnce("a", "b", "c");
        assertThat(servers).allMatch(server -> server.endpoint.counters().messagesReceived() == 1);
        world.runFor(50 * World.MILLIS);
        assertThat(calls.askAll(client)).isEqualTo(Map.of("a", "a", "b", "b", "c", "c"));
    }

    @Test
    void eachRecordOfANameIsAServer() {
        Node b = startAll().get(1);
        world.names.put("stores", hosts);
        Node client = client(EndpointSettings.builder("client")
                .connect(List.of(InetSocketAddress.createUnresolved("stores", 7471))));
        List<String> owners = owners(client);
        calls.stop(b);
        assertOnlyTheKeysOfBFail(client, owners, "'b' at 192.0.2.2:7471");
        assertThat(calls.askAll(client)).containsOnlyKeys("a", "b", "c");
    }
}
