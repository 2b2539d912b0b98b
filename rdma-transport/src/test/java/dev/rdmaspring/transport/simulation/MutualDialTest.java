package dev.rdmaspring.transport.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.Balance;
import dev.rdmaspring.transport.PeerEvent;
import dev.rdmaspring.transport.RdmaCall;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Two endpoints that both listen and dial each other. */
class MutualDialTest {

    private static Node start(World world, Ledger ledger, Machine own, Machine other, Balance balance) {
        Node node = new Node(
                world,
                own,
                own.listening()
                        .connect(List.of(other.address()))
                        .balance(balance)
                        .maxMessageSize(Ledger.MAX_SIZE));
        ledger.addLanes(node);
        node.endpoint.start();
        return node;
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9})
    void messagesKeepTheirOrderWhileSessionsComeAndBreak(int seed) {
        World world = new World(seed);
        Ledger ledger = new Ledger(world);
        Machine a = world.machine("a");
        Machine b = world.machine("b");
        Balance balance = seed % 2 == 0 ? Balance.ROUND_ROBIN : null;
        Node first = start(world, ledger, a, b, balance);
        List<PeerEvent.Type> events = new ArrayList<>();
        first.endpoint.observePeers(event -> events.add(event.type()));
        world.runFor(world.random.nextLong(300 * World.MILLIS));
        List<Node> nodes = List.of(first, start(world, ledger, b, a, balance));
        for (int step = 0; step < 300; step++) {
            int from = world.random.nextInt(2);
            RdmaCall call = world.random.nextBoolean() ? Scene.ASK : Scene.ASK.toPeer(from == 0 ? "b" : "a");
            ledger.send(nodes.get(from), call, step % 3 == 0 ? 50_000 : 10, 10);
            world.runFor(world.random.nextLong(step % 10 == 0 ? 100 * World.MILLIS : 10_000));
            if (step % 70 == 69) {
                a.device().failQueuePairs();
            }
        }
        ledger.settle();
        world.runFor(2 * World.SECONDS);
        assertThat(first.endpoint.status().connections()).hasSize(2);
        assertThat(first.endpoint.peers()).hasSize(1);
        assertThat(events).containsOnlyOnce(PeerEvent.Type.CONNECTED).doesNotContain(PeerEvent.Type.LOST);
        world.closeAndCheck();
    }
}
