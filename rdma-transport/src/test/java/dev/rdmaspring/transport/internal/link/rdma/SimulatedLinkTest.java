package dev.rdmaspring.transport.internal.link.rdma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rdmaspring.transport.DeviceSettings;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.RoceMode;
import dev.rdmaspring.transport.internal.link.LinkEnd;
import dev.rdmaspring.transport.internal.link.LinkRig;
import dev.rdmaspring.transport.internal.link.LinkRig.Pair;
import dev.rdmaspring.transport.internal.verbs.Errno;
import dev.rdmaspring.transport.internal.verbs.VerbsFixture;
import dev.rdmaspring.transport.internal.verbs.simulated.Quirk;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedFixture;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedNetwork;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The shared suites, and the faults and counts that only a simulation offers. */
class SimulatedLinkTest extends RdmaLinkBehaviour {
    private final SimulatedFixture simulation = new SimulatedFixture(1);
    private final SimulatedNetwork network = simulation.network;

    @Override
    protected VerbsFixture createFixture() {
        return simulation;
    }

    @ParameterizedTest
    @ValueSource(ints = {4, 5, 8, 32})
    void pingPongIsOneSendEachWayAndAtMostThreeCalls(int buffers) {
        rig.clientSettings.bufferCount(buffers);
        rig.serverSettings.bufferCount(buffers);
        Pair pair = rig.connect();
        long callsBefore = network.dataPathCalls();
        pair.server().onPacket = pair.server()::send;
        for (int i = 1; i <= 320; i++) {
            int expected = i;
            pair.client().send(new byte[64]);
            rig.runUntil(() -> pair.client().received.size() == expected);
        }
        assertThat(network.sends()).isEqualTo(640);
        if (buffers >= 8) {
            assertThat(network.dataPathCalls() - callsBefore).isLessThanOrEqualTo(3 * 640);
        }
    }

    @Test
    void oneWayStreamReturnsCreditsInBatchesAndThenFallsSilent() {
        Pair pair = rig.connect();
        pair.client().send(LinkRig.packets(1, 1600, 64));
        rig.runUntil(() -> pair.server().received.size() == 1600);
        rig.settle();
        long sends = network.sends();
        assertThat(sends).isBetween(1601L, 1600L + 1600 / 16 + 10);
        rig.settle();
        assertThat(network.sends()).isEqualTo(sends);
    }

    @Test
    void thousandLinksShareAFewQueuesThatHoldEveryFlush() {
        simulation.serverDevice.quirks(Quirk.NO_SHARED_RECEIVE_QUEUES);
        rig.clientSettings.bufferSize(1024);
        InetSocketAddress address = rig.listen();
        List<LinkEnd> clients =
                Stream.generate(() -> rig.dial(address)).limit(1000).toList();
        rig.runUntil(() -> clients.stream().allMatch(end -> end.open));
        clients.forEach(end -> end.send(LinkRig.packets(1, 31, 8)));
        rig.runFor(Duration.ofMillis(10), rig.clientLoop);
        assertThat(rig.serverFabric.deviceStatus("sim1").completionQueues()).hasSizeLessThanOrEqualTo(5);

        simulation.serverDevice.failQueuePairs();
        rig.runUntil(() -> rig.accepted.stream().allMatch(end -> end.failure != null));
        assertThat(rig.accepted)
                .hasSize(1000)
                .allMatch(end -> end.received.size() == 31 && end.failure.cause() == Cause.QUEUE_PAIR_ERROR);
    }

    @Test
    void tenLinksWithTheirOwnReceivesFitEightMebibytesAndTheNextFailsAloneWithTheFigures() {
        simulation.serverDevice.quirks(Quirk.NO_SHARED_RECEIVE_QUEUES);
        simulation.serverHost.lockedMemoryLimit(8 << 20);
        List<Pair> pairs = Stream.generate(rig::connect).limit(10).toList();
        RdmaFailure told = rig.failureOf(rig.dial(rig.listener.address()));
        assertThat(told.cause()).isEqualTo(Cause.OUT_OF_RESOURCES);
        RdmaFailure failure = rig.failureOf(rig.accepted.get(10));
        assertThat(failure).extracting("stage", "cause").containsExactly(Stage.REGISTER_MEMORY, Cause.LOCKED_MEMORY);
        assertThat(failure.toString()).contains("768 KiB", "8192 KiB", "ENOMEM", "ulimit -l", "sim1");
        rig.exchange(pairs.get(0), 3, 100);
    }

    @ParameterizedTest
    @CsvSource({
        "client, rdma_create_id, RESOLVE_ADDRESS",
        "client, rdma_bind_addr, BIND",
        "client, rdma_resolve_addr, RESOLVE_ADDRESS",
        "client, rdma_resolve_route, RESOLVE_ROUTE",
        "client, ibv_alloc_pd, CREATE_QUEUE_PAIR",
        "client, ibv_create_cq, CREATE_QUEUE_PAIR",
        "client, ibv_reg_mr, REGISTER_MEMORY",
        "client, ibv_create_qp, CREATE_QUEUE_PAIR",
        "client, ibv_modify_qp, CREATE_QUEUE_PAIR",
        "client, ibv_create_srq, CREATE_QUEUE_PAIR",
        "client, ibv_post_srq_recv, CREATE_QUEUE_PAIR",
        "client, rdma_connect, CONNECT",
        "client, rdma_establish, CONNECT",
        "server, ibv_alloc_pd, CONNECT",
        "server, ibv_create_cq, CONNECT",
        "server, ibv_create_qp, CONNECT",
        "server, rdma_accept, CONNECT"
    })
    void failedStepIsNamedToTheDiallerAndLeavesNothing(String side, String call, Stage stage) {
        InetSocketAddress address = rig.listen();
        Map<String, Integer> before = network.liveObjects();
        (side.equals("client") ? simulation.clientHost : simulation.serverHost).failNext(call, Errno.EIO);
        RdmaFailure failure = rig.failureOf(rig.dial(address));
        assertThat(failure.stage()).isEqualTo(stage);
        assertThat(failure.description()).contains(call, "EIO");
        rig.settle();
        assertThat(network.liveObjects()).isEqualTo(before);
        rig.exchange(rig.connect(), 3, 100);
    }

    @Test
    void redialsOfAnAbsentPeerPileUpNoMemory() {
        BufferPoolMXBean direct = ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                .filter(pool -> pool.getName().equals("direct"))
                .findAny()
                .orElseThrow();
        long before = direct.getMemoryUsed();
        for (int i = 0; i < 100; i++) {
            rig.failureOf(rig.dial(new InetSocketAddress(rig.serverAddress, 7471)));
            assertThat(direct.getMemoryUsed() - before).isLessThan(8 << 20);
        }
    }

    @Test
    void newLinkSeesNoCompletionOfAClosedOne() {
        Pair keeper = rig.connect();
        Pair closing = rig.connect();
        LinkEnd late = rig.dial(rig.listener.address());
        // The request is handled after this pass's poll, so the closed link's packets are still queued.
        rig.onAccept = end -> {
            closing.client().send(LinkRig.packets(1, 5, 10));
            rig.runFor(Duration.ofMillis(1), rig.clientLoop);
            closing.server().close();
        };
        Pair fresh = rig.opened(late);
        rig.settle();
        assertThat(fresh.server().received).isEmpty();
        rig.exchange(fresh, 100, 100);
        rig.exchange(keeper, 100, 100);
    }

    @Test
    void failedPostReachesTheHandlerFromALaterPass() {
        LinkEnd client = rig.connect().client();
        simulation.clientHost.failNext("ibv_post_send", Errno.EIO);
        client.send(new byte[1]);
        assertThat(client.failure).isNull();
        assertThat(rig.failureOf(client).description()).contains("ibv_post_send", "EIO");
    }

    @Test
    void faultBehindTheFlushesIsWhatIsReported() {
        LinkEnd client = rig.connect().client();
        simulation.clientDevice.failQueuePairs();
        assertThat(rig.failureOf(client).description()).contains("IBV_EVENT_QP_FATAL");
    }

    @Test
    void shortBlackholeLosesNothingAndALongOneIsUnreachable() {
        Pair pair = rig.connect();
        simulation.serverDevice.blackhole(true);
        pair.client().send(new byte[1]);
        rig.runFor(Duration.ofSeconds(1), rig.clientLoop, rig.serverLoop);
        simulation.serverDevice.blackhole(false);
        rig.runUntil(() -> pair.server().received.size() == 1);

        simulation.serverDevice.blackhole(true);
        pair.client().send(new byte[1]);
        assertThat(rig.failureOf(pair.client()).cause()).isEqualTo(Cause.UNREACHABLE);
        assertThat(pair.client().failure.description()).contains("IBV_WC_RETRY_EXC_ERR");
        assertThat(rig.failureOf(rig.dial(rig.listener.address())).toString()).contains("UNREACHABLE", "4791");
    }

    @Test
    void lingeringHasADeadline() {
        LinkEnd client = rig.connect().client();
        simulation.serverDevice.blackhole(true);
        client.send(new byte[1]);
        client.close();
        assertThat(rig.clientLinks.isLingering()).isTrue();
        rig.runFor(Duration.ofMillis(1100), rig.clientLoop);
        assertThat(rig.clientLinks.isLingering()).isFalse();
    }

    @Test
    void cutPortShowsInTheFailureAndTheStatusUntilItIsRestored() {
        LinkEnd client = rig.connect().client();
        simulation.clientDevice.cut();
        assertThat(rig.failureOf(client).cause()).isEqualTo(Cause.PORT_DOWN);
        assertThat(rig.clientFabric.deviceStatus("sim0").usable()).isFalse();
        assertThat(rig.failureOf(rig.dial(rig.listener.address())))
                .extracting("stage", "cause", "device")
                .containsExactly(Stage.RESOLVE_ADDRESS, Cause.PORT_DOWN, "sim0");

        simulation.clientDevice.restore();
        assertThat(rig.clientFabric.deviceStatus("sim0").usable()).isTrue();
        rig.exchange(rig.connect(), 3, 100);
    }

    @Test
    void addressIsAskedForAgainUntilHalfTheConnectTimeoutHasPassed() {
        InetSocketAddress address = rig.listen();
        simulation.serverDevice.cut();
        long start = simulation.now();
        assertThat(rig.failureOf(rig.dial(address)).description()).contains("ADDR_ERROR", "ETIMEDOUT");
        assertThat(Duration.ofNanos(simulation.now() - start).toMillis()).isBetween(2500L, 2700L);

        LinkEnd client = rig.dial(address);
        rig.runFor(Duration.ofSeconds(1), rig.clientLoop);
        simulation.serverDevice.restore();
        rig.exchange(rig.opened(client), 3, 100);
    }

    @Test
    void brokenCompletionQueueIsReplaced() {
        LinkEnd server = rig.connect().server();
        simulation.serverDevice.failCompletionQueues();
        assertThat(rig.failureOf(server).cause()).isEqualTo(Cause.COMPLETION_QUEUE_ERROR);
        rig.exchange(rig.connect(), 3, 100);
    }

    @Test
    void removedDeviceEndsItsLinksAndItsListener() {
        LinkEnd server = rig.connect().server();
        simulation.serverDevice.remove();
        assertThat(rig.failureOf(server).cause()).isEqualTo(Cause.DEVICE_REMOVED);
        assertThat(rig.listenerFailure.cause()).isEqualTo(Cause.DEVICE_REMOVED);
        assertThat(rig.serverFabric.deviceStatus("sim1").usable()).isFalse();
    }

    @Test
    void listenerFindsThatItsDeviceWasReplacedWithoutAnEvent() {
        rig.listen();
        simulation.serverDevice.vanish();
        simulation.serverHost.addDevice("sim1", rig.serverAddress.getHostAddress());
        rig.runFor(Duration.ofMillis(5100), rig.serverLoop);
        assertThat(rig.listenerFailure.cause()).isEqualTo(Cause.DEVICE_REMOVED);
    }

    @Test
    void eventThatCannotBeReadIsTriedAgainAfterASleep() {
        InetSocketAddress address = rig.listen();
        simulation.clientHost.failNext("rdma_get_cm_event", Errno.ENOMEM);
        LinkEnd client = rig.dial(address);
        assertThatThrownBy(rig.clientLoop::runOnce).hasMessageContaining("rdma_get_cm_event");
        assertThat(rig.clientLoop.runOnce()).isZero();
        assertThat(rig.clientLoop.sleepsUntil() - simulation.now())
                .isGreaterThan(Duration.ofMillis(50).toNanos());
        rig.exchange(rig.opened(client), 3, 100);
    }

    @Test
    void loopbackListenerRefusesAnotherHost() {
        int port = rig.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))
                .getPort();
        RdmaFailure failure = rig.failureOf(rig.dial(new InetSocketAddress(rig.serverAddress, port)));
        assertThat(failure.description()).contains("loopback");
        assertThat(rig.accepted).isEmpty();
    }

    @Test
    void pinnedWildcardListenerRefusesItsHostsOtherDevice() {
        simulation.serverHost.addDevice("sim2", "198.51.100.2");
        rig.serverDevice = new DeviceSettings("a", "sim2", null, null, RoceMode.AUTO);
        int port = rig.listen(new InetSocketAddress("0.0.0.0", 0)).getPort();
        assertThat(rig.failureOf(rig.dial(new InetSocketAddress(rig.serverAddress, port)))
                        .description())
                .contains("pinned to sim2");
        rig.exchange(rig.opened(rig.dial(new InetSocketAddress("198.51.100.2", port))), 3, 100);
    }

    @Test
    void ipv6WorksAndMixedFamiliesAreExplained() {
        InetSocketAddress address = rig.listen(new InetSocketAddress("2001:db8::2", 0));
        assertThat(rig.failureOf(rig.dial(address)).cause()).isEqualTo(Cause.BAD_ADDRESS);
        rig.clientSettings.localAddress(null);
        rig.exchange(rig.connect(), 3, 100);
    }

    @Test
    void queuesShrinkToASmallDeviceUntilTheBuffersDoNotFit() {
        simulation.clientDevice.limit(32, 100, 0);
        rig.exchange(rig.connect(), 200, 2000);
        rig.clientSettings.bufferCount(33);
        assertThat(rig.failureOf(rig.dial(rig.listener.address())).setting()).isEqualTo("buffer-count");
    }

    @Test
    void handlerThatThrowsLosesNoLaterPacket() {
        Pair pair = rig.connect();
        pair.client().send(LinkRig.packets(1, 5, 10));
        rig.runFor(Duration.ofMillis(1), rig.clientLoop);
        pair.server().onPacket = packet -> {
            throw new IllegalStateException("once");
        };
        assertThatThrownBy(rig.serverLoop::runOnce).hasMessage("once");
        pair.server().onPacket = packet -> {};
        rig.serverLoop.runOnce();
        assertThat(pair.server().received).hasSize(5);
    }
}
