package dev.rdmaspring.transport.internal.link.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.internal.link.LinkEnd;
import dev.rdmaspring.transport.internal.link.LinkRig;
import dev.rdmaspring.transport.internal.link.LinkRig.Pair;
import dev.rdmaspring.transport.internal.verbs.VerbsFixture;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedFixture;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The shared suite, and the numbers and faults that only a simulation offers. */
class SimulatedSharedReceiveTest extends SharedReceiveBehaviour {
    private final SimulatedFixture simulation = new SimulatedFixture(1);

    @Override
    protected VerbsFixture createFixture() {
        return simulation;
    }

    @Test
    void thousandPeersWithDefaultBuffersPinAtMostSixtyFourMebibytes() {
        InetSocketAddress address = rig.listen();
        List<LinkEnd> clients =
                Stream.generate(() -> rig.dial(address)).limit(1000).toList();
        rig.runUntil(() -> clients.stream().allMatch(end -> end.open));
        rig.accepted.forEach(end -> end.onPacket = end::send);

        clients.forEach(end -> end.send(LinkRig.packets(1, 8, 64)));
        rig.runUntil(() -> clients.stream().allMatch(end -> end.received.size() == 8));

        assertThat(serverPinned()).isLessThanOrEqualTo(64 << 20);
        assertThat(rig.clientFabric.deviceStatus("sim0").pinnedBytes()).isLessThanOrEqualTo(64 << 20);
    }

    @Test
    void poolGrowsUnderBurstsAndShrinksAfterThem() {
        List<Pair> pairs = connect(20);
        long idle = serverPinned();

        pairs.forEach(pair -> pair.client().send(LinkRig.packets(1, 30, 10)));
        rig.runFor(Duration.ofMillis(1), rig.clientLoop);
        rig.runUntil(
                () -> pairs.stream().allMatch(pair -> pair.server().received.size() == 30));

        assertThat(serverPinned()).isGreaterThan(idle);
        trickle(pairs.get(0), 12);
        assertThat(serverPinned()).isEqualTo(idle);
    }

    @Test
    void buffersThatNeverComeBackAreReplaced() {
        Pair pair = rig.connect();
        long pinned = serverPinned();

        simulation.serverDevice.loseSharedReceives(20);
        trickle(pair, 5);

        assertThat(serverPinned()).isEqualTo(pinned);
        long rnrEvents = fixture.rnrEvents();
        rig.exchange(pair, 200, 100);
        assertThat(fixture.rnrEvents()).isEqualTo(rnrEvents);
    }

    @Test
    void brokenQueueEndsItsLinksAndIsReplaced() {
        List<Pair> pairs = connect(2);

        simulation.serverDevice.failSharedReceiveQueues();

        pairs.forEach(
                pair -> assertThat(rig.failureOf(pair.server()).description()).contains("IBV_EVENT_SRQ_ERR"));
        rig.exchange(rig.connect(), 3, 100);
    }

    @Test
    void fiftyLinksWorkUnderEightMebibytesAndTheStatusNamesTheLimitWhenTheyCannotGrow() {
        simulation.serverHost.lockedMemoryLimit(8 << 20);

        connect(50).forEach(pair -> rig.exchange(pair, 40, 16_000));

        assertThat(rig.serverFabric.deviceStatus("sim1").toString()).contains("8192 KiB", "ulimit -l");
    }

    /** Light traffic, for that many of the pool's audits. */
    private void trickle(Pair pair, int audits) {
        for (int i = 0; i < audits; i++) {
            for (int j = 0; j < 4; j++) {
                rig.exchange(pair, 20, 10);
            }
            rig.runFor(Duration.ofSeconds(5), rig.clientLoop, rig.serverLoop);
        }
    }
}
