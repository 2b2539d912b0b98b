package dev.rdmaspring.transport.internal.link.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.internal.link.LinkEnd;
import dev.rdmaspring.transport.internal.link.LinkRig;
import dev.rdmaspring.transport.internal.link.LinkRig.Pair;
import dev.rdmaspring.transport.internal.loop.Source;
import dev.rdmaspring.transport.internal.simulator.ManualLoop;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedFixture;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedNetwork;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** Links under random schedules, on real threads, and under the allocation counter. */
class LinkSimulationTest {

    @Test
    void noScheduleOfSendsAndStallsDeadlocksOrOverrunsAQueue() {
        for (long seed = 0; seed < 200; seed++) {
            try {
                run(seed);
            } catch (AssertionError | RuntimeException e) {
                throw new AssertionError("Seed " + seed, e);
            }
        }
    }

    @Test
    void sameSeedGivesTheSameRun() {
        assertThat(run(5)).isEqualTo(run(5)).isNotEqualTo(run(6));
    }

    @Test
    void loopsThatSleepOnThreadsMissNoPacket() throws Exception {
        SimulatedNetwork network = new SimulatedNetwork(1, System::nanoTime);
        network.delay(0, 20_000);
        InetAddress loopback = InetAddress.getLoopbackAddress();
        try (LinkRig rig = new LinkRig(
                new RdmaFabric(network.defaultHost().open()),
                loopback,
                new RdmaFabric(network.defaultHost().open()),
                loopback,
                System::nanoTime,
                Thread::onSpinWait)) {
            Pair pair = rig.connect();
            pair.server().onPacket = pair.server()::send;
            pair.client().onPacket = pair.client()::send;
            pair.client().send(new byte[1]);
            CompletableFuture<Void> server = CompletableFuture.runAsync(
                    () -> serve(rig.serverLoop, (Source) rig.serverLinks, pair.server()),
                    task -> new Thread(task).start());
            serve(rig.clientLoop, (Source) rig.clientLinks, pair.client());
            server.get();
        }
        assertThat(network.liveObjects()).isEmpty();
    }

    @Test
    void pingPongAllocatesNothing() {
        SimulatedFixture fixture = new SimulatedFixture(1);
        fixture.network.delay(0, 0);
        try (LinkRig rig = RdmaLinkBehaviour.rigOn(fixture)) {
            Echo echo = new Echo();
            echo.link = rig.clientLinks.connect(rig.clientSettings.build(), null, rig.listen(), 0, echo);
            rig.handlers = Echo::new;
            rig.runUntil(() -> echo.packets > 1000);
            var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
            long before = threads.getCurrentThreadAllocatedBytes();
            while (echo.packets < 21_000) {
                ((Source) rig.clientLinks).poll();
                ((Source) rig.serverLinks).poll();
            }
            // Less than a byte for each packet, which leaves room for the JVM's own one-off work.
            assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(20_000);
        }
    }

    /** Sleeps whenever it may, and for so long that one missed wake-up times the test out. */
    private static void serve(ManualLoop loop, Source source, LinkEnd end) {
        while (end.received.size() < 2000) {
            assertThat(Thread.currentThread().isInterrupted()).isFalse();
            if (loop.runOnce() == 0 && source.prepareToSleep()) {
                source.waiter().await(TimeUnit.MINUTES.toNanos(2));
            }
        }
    }

    /** Returns the virtual time at the end. */
    private static long run(long seed) {
        Random random = new Random(seed);
        SimulatedFixture fixture = new SimulatedFixture(seed);
        try (LinkRig rig = RdmaLinkBehaviour.rigOn(fixture)) {
            rig.clientSettings
                    .bufferCount(4 + random.nextInt(random.nextBoolean() ? 3 : 40))
                    .bufferSize(1024);
            rig.serverSettings.bufferCount(4 + random.nextInt(random.nextBoolean() ? 3 : 40));
            Pair pair = rig.connect();
            List<LinkEnd> ends = List.of(pair.client(), pair.server());
            List<List<byte[]>> sent = List.of(new ArrayList<>(), new ArrayList<>());
            for (int step = 0; step < 400; step++) {
                int side = random.nextInt(2);
                switch (random.nextInt(8)) {
                    case 0 -> {
                        List<byte[]> packets = LinkRig.packets(random.nextLong(), random.nextInt(8), 1020);
                        sent.get(side).addAll(packets);
                        ends.get(side).send(packets);
                    }
                    case 1, 2, 3 -> fixture.idle();
                    default -> (side == 0 ? rig.clientLoop : rig.serverLoop).runOnce();
                }
            }
            rig.runUntil(() -> pair.client().unsent.isEmpty()
                    && pair.client().received.size() == sent.get(1).size());
            pair.client().close();
            assertThat(rig.failureOf(pair.server()).cause()).isEqualTo(RdmaFailure.Cause.PEER_CLOSED);
            LinkRig.assertSame(pair.server().received, sent.get(0));
            LinkRig.assertSame(pair.client().received, sent.get(1));
        }
        assertThat(fixture.rnrEvents()).isZero();
        assertThat(fixture.liveObjects()).isEmpty();
        return fixture.now();
    }

    private static final class Echo extends LinkEnd {
        int packets;

        @Override
        public void onOpen() {
            reply();
        }

        @Override
        public void onPacket(ByteBuffer buffer, int offset, int length) {
            packets++;
            reply();
        }

        private void reply() {
            link.claim().putLong(packets);
            link.commit();
            link.flush();
        }
    }
}
