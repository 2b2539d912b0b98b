package dev.rdmaspring.transport.internal.link.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.internal.buffer.Block;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.LinkEnd;
import dev.rdmaspring.transport.internal.link.LinkProvider;
import dev.rdmaspring.transport.internal.link.LinkRig.Pair;
import dev.rdmaspring.transport.internal.link.Window;
import dev.rdmaspring.transport.internal.loop.Source;
import dev.rdmaspring.transport.internal.simulator.ManualLoop;
import dev.rdmaspring.transport.internal.verbs.Errno;
import dev.rdmaspring.transport.internal.verbs.MemoryWindow;
import dev.rdmaspring.transport.internal.verbs.VerbsFixture;
import dev.rdmaspring.transport.internal.verbs.simulated.Quirk;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedFixture;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedNetwork;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The shared suite, and the limits, faults and timing that only a simulation offers. */
class SimulatedBlockTransferTest extends BlockTransferBehaviour {
    private static final int MIB = 1 << 20;

    private final SimulatedFixture simulation = new SimulatedFixture(1);
    private final SimulatedNetwork network = simulation.network;

    @Override
    protected VerbsFixture createFixture() {
        return simulation;
    }

    @ParameterizedTest
    @ValueSource(ints = {64 << 10, MIB, 16 * MIB})
    void readsFillFourHundredGigabitsWhilePacketsPassPromptly(int size) {
        network.delay(5_000, 5_000);
        network.bandwidth(400_000_000_000L);
        network.freeTransfers(true);
        Pair pair = rig.connect();
        Block source = block(size);
        Block target = block(size);
        int count = Math.max(8, 64 * MIB / size);
        int[] exposed = {0};
        Runnable exposeOne = () -> {
            if (exposed[0]++ < count) {
                Window window = pair.client().link.expose(source, 0, size);
                pair.client()
                        .send(ByteBuffer.allocate(12)
                                .putLong(window.address())
                                .putInt(window.key())
                                .array());
            }
        };
        pair.server().onPacket = packet -> {
            ByteBuffer in = ByteBuffer.wrap(packet);
            pair.server().link.read(target, 0, size, in.getLong(), in.getInt(), 0);
        };
        // As a session does, each message is acknowledged in a packet of its own.
        pair.server().onRead = token -> pair.server()
                .send(ByteBuffer.allocate(8).putLong(simulation.now()).array());
        long[] slowest = {0};
        pair.client().onPacket = packet -> {
            slowest[0] = Math.max(
                    slowest[0], simulation.now() - ByteBuffer.wrap(packet).getLong());
            exposeOne.run();
        };

        long start = simulation.now();
        for (int i = 0; i < Math.max(2, 4 * MIB / size); i++) {
            exposeOne.run();
        }
        rig.runUntil(() -> pair.client().received.size() == count);

        double share = 8.0 * size * count / (simulation.now() - start) / 400;
        assertThat(share).isBetween(0.95, 1.0);
        assertThat(slowest[0]).isLessThan(20_000);
    }

    @Test
    void windowsAndRegistrationsAreReused() {
        Pair pair = rig.connect();
        Block source = filled(MIB);
        Block target = block(MIB);
        network.freeTransfers(true);
        transfer(pair, announce(pair, source, 0, MIB), target, MIB);

        simulation.clientHost.failNext("ibv_alloc_mw", Errno.EIO);
        simulation.clientHost.failNext("ibv_reg_mr", Errno.EIO);
        simulation.serverHost.failNext("ibv_reg_mr", Errno.EIO);
        for (int i = 0; i < 2 * MemoryWindow.KEYS; i++) {
            transfer(pair, announce(pair, source, 0, MIB), target, MIB);
        }

        assertThat(target.memory).as("a free transfer moves nothing").isEqualTo(ByteBuffer.allocate(MIB));
    }

    @Test
    void revokedKeysAreNotGivenOutAgain() {
        Pair pair = rig.connect();
        Block source = block(100);
        Set<Integer> keys = new HashSet<>();

        for (int i = 0; i < 2 * MemoryWindow.KEYS; i++) {
            Window window = announce(pair, source, 0, 100);
            assertThat(keys.add(window.key())).isTrue();
            window.revoke();
        }

        rig.exchange(pair, 3, 100);
    }

    @Test
    void windowMayBeRevokedBeforeItsBindIsPosted() {
        Pair pair = rig.connect();
        Block source = block(100);

        Stream.generate(() -> pair.client().link.expose(source, 0, 100))
                .limit(100)
                .toList()
                .forEach(Window::revoke);

        assertThat(source.isShared()).isFalse();
        rig.exchange(pair, 3, 100);
    }

    @Test
    void revokingInMidTransferBreaksTheLinkAndCompletesNoRead() {
        network.bandwidth(1_000_000_000);
        Pair pair = rig.connect();
        Window window = announce(pair, block(2 * MIB), 0, 2 * MIB);
        pair.server().link.read(block(2 * MIB), 0, 2 * MIB, window.address(), window.key(), 0);
        rig.runFor(Duration.ofMillis(12), rig.clientLoop, rig.serverLoop);

        window.revoke();

        assertThat(rig.failureOf(pair.server()).cause()).isEqualTo(Cause.QUEUE_PAIR_ERROR);
        rig.failureOf(pair.client());
        assertThat(pair.server().reads).isEmpty();
    }

    @Test
    void deviceWithoutWindowsExposesNothingButReads() {
        simulation.serverDevice.quirks(Quirk.NO_MEMORY_WINDOWS);
        Pair pair = rig.connect();

        assertThat(pair.server().link.expose(block(100), 0, 100)).isNull();
        transfer(pair, announce(pair, filled(100), 0, 100), block(100), 100);
    }

    @Test
    void deviceWithFewEntriesGathersFewerRanges() {
        simulation.clientDevice.gatherEntries(2);
        simulation.serverDevice.gatherEntries(3);
        Pair pair = rig.connect();
        Block block = filled(1000);

        assertThat(pair.client().link.attach(pair.client().link.claim().position(), block, 0, 10))
                .isFalse();
        byte[] sent = sendGathered(pair.server(), block, 1, 500, 1);

        rig.runUntil(() -> !pair.client().received.isEmpty());
        assertThat(pair.client().received).containsExactly(sent);
    }

    @Test
    void registrationClosesSoonAfterItsSlabIsDropped() {
        Pair pair = rig.connect();
        long pinned = clientPinned();
        announce(pair, block(MIB), 0, MIB).revoke();
        assertThat(clientPinned()).isEqualTo(pinned + MIB);

        releaseBlocks();
        for (int i = 0; i < 3; i++) {
            rig.runFor(Duration.ofSeconds(2), rig.clientLoop, rig.serverLoop);
            pool.trim();
        }

        assertThat(clientPinned()).isEqualTo(pinned);
    }

    @Test
    void payloadsTakeHalfOfTheLimitAndIdleOnesMakeWay() {
        simulation.clientHost.lockedMemoryLimit(8 * MIB);
        Pair pair = rig.connect();
        long pinned = clientPinned();
        Window idle = announce(pair, block(2 * MIB), 0, 100);
        announce(pair, block(2 * MIB), 0, 100);
        assertThat(pool.shortages()).isEmpty();
        Block third = block(2 * MIB);

        assertThat(pair.client().link.expose(third, 0, 100)).isNull();
        assertThat(pool.shortages()).singleElement().asString().contains("ulimit -l", "8192 KiB");

        idle.revoke();
        rig.runFor(Duration.ofSeconds(1), rig.clientLoop);
        announce(pair, third, 0, 100);
        assertThat(clientPinned()).isEqualTo(pinned + 4 * MIB);
    }

    @Test
    void loopsShareTheAllowanceAndOneThatIsIdleGivesUpItsPart() {
        simulation.clientHost.lockedMemoryLimit(8 * MIB);
        Pair pair = rig.connect();
        announce(pair, block(4 * MIB), 0, 100).revoke();
        ManualLoop otherLoop = new ManualLoop(simulation::now, 3);
        LinkProvider otherLinks = rig.clientFabric.attach(otherLoop);
        LinkEnd other = rig.dial(otherLinks, rig.listener.address());
        rig.runUntil(() -> other.open, otherLoop, rig.serverLoop);
        Block block = block(MIB);

        assertThat(other.link.expose(block, 0, 100)).isNull();

        rig.runUntil(() -> other.link.expose(block, 0, 100) != null, otherLoop, rig.clientLoop);
        otherLinks.close();
    }

    @Test
    void connectionsWinOverPayloads() {
        simulation.clientDevice.quirks(Quirk.NO_SHARED_RECEIVE_QUEUES);
        simulation.clientHost.lockedMemoryLimit(8 * MIB);
        rig.clientSettings.bufferCount(128);
        Pair pair = rig.connect();
        announce(pair, block(3 * MIB), 0, 100).revoke();

        rig.exchange(rig.connect(), 3, 100);

        assertThat(clientPinned()).isLessThanOrEqualTo(6 * MIB);
    }

    @Test
    void refusalIsRememberedAndARangeTakenForInlineStillArrives() {
        Pair pair = rig.connect();
        Block block = filled(2000);
        simulation.clientHost.failNext("ibv_reg_mr", Errno.ENOMEM);

        byte[] sent = sendGathered(pair.client(), block, 1, 20, 1000);

        assertThat(pool.shortages()).singleElement().asString().contains("ulimit -l", "ENOMEM");
        assertThat(pair.client().link.attach(pair.client().link.claim().position(), block, 0, 1000))
                .isFalse();
        assertThat(pair.client().link.read(block, 0, 100, 0, 0, 0)).isFalse();
        rig.runFor(Duration.ofSeconds(1), rig.clientLoop, rig.serverLoop);
        assertThat(pair.server().received).containsExactly(sent);
        announce(pair, block, 0, 100);
    }

    @ParameterizedTest
    @ValueSource(ints = {64, 1000})
    void gatheringAllocatesNothing(int length) {
        network.delay(0, 0);
        rig.handlers = () -> new LinkEnd() {
            @Override
            public void onPacket(ByteBuffer buffer, int offset, int size) {}
        };
        Link link = rig.connect().client().link;
        Block[] blocks = {block(1000), block(5000)};
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        long before = 0;

        for (int i = -1000; i < 20_000; i++) {
            before = i == 0 ? threads.getCurrentThreadAllocatedBytes() : before;
            ByteBuffer packet = link.claim();
            if (!link.attach(packet.position(), blocks[i & 1], 0, length)) {
                throw new AssertionError("refused");
            }
            packet.position(packet.position() + length);
            link.commit();
            link.flush();
            ((Source) rig.serverLinks).poll();
            ((Source) rig.clientLinks).poll();
        }

        assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(20_000);
    }
}
