package dev.rdmaspring.transport.types;

import static dev.rdmaspring.transport.types.Ground.at;
import static dev.rdmaspring.transport.types.Ground.awaitFailure;
import static dev.rdmaspring.transport.types.Ground.failureOf;
import static dev.rdmaspring.transport.types.Ground.send;
import static dev.rdmaspring.transport.types.Ground.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.PeerEvent;
import dev.rdmaspring.transport.PortSpace;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaLane;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.RdmaRegion;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.RegionKey;
import dev.rdmaspring.transport.RegionSettings;
import dev.rdmaspring.transport.RemoteRegion;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What only an RDMA fabric has: loss, MTUs, ports that go down, raw connections, and its rules for addresses. */
abstract class FabricBehaviour extends TypesBehaviour {
    private static final int STREAM = 1000;

    FabricBehaviour(Ground ground) {
        super(ground);
    }

    @ParameterizedTest
    @ValueSource(strings = {"uc", "ud", "multicast"})
    @SuppressWarnings("try")
    void withLossItKeepsFlowingWhatArrivesIsIntactAndTheRestIsCounted(String kind) throws Exception {
        QpType type = kind.equals("uc") ? QpType.UC : QpType.UD;
        RdmaEndpoint server = ground.start(ground.listening(type).bufferCount(type == QpType.UC ? 4 : 128), heard);
        InetSocketAddress target = kind.equals("multicast") ? group("239.7.4.4") : server.localAddress();
        if (kind.equals("multicast")) {
            server.join(target).join();
        }
        RdmaEndpoint client = ground.start(ground.dialling(type, target), null);
        int size = type == QpType.UC ? 9000 : 1000;
        send(client, TELL, numbered(0, size)).join();
        heard.next();

        try (AutoCloseable loss = ground.losing()) {
            for (int i = 1; i < STREAM; i++) {
                send(client, TELL, numbered(i, size)).join();
                // Datagrams have no flow control, and overrunning the receiver would hide the fabric's loss.
                int least = i - 100;
                while (type == QpType.UD
                        && server.counters().messagesReceived()
                                        + server.counters().messagesLost()
                                < least) {
                    until(() -> server.counters().messagesReceived()
                                    + server.counters().messagesLost()
                            >= least + 50);
                }
            }
        }
        // On uc, Soft-RoCE also drops the message that follows one whose end was lost.
        send(client, TELL, numbered(STREAM, size)).join();
        int sent = STREAM + 1;
        send(client, TELL, numbered(sent, size)).join();

        int arrived = 0;
        for (int last = 0; last < sent; arrived++) {
            byte[] bytes = heard.next().bytes();
            int number = ByteBuffer.wrap(bytes).getInt();
            assertThat(number).isGreaterThan(last);
            assertThat(Arrays.equals(bytes, numbered(number, size)))
                    .as("message %d is intact", number)
                    .isTrue();
            last = number;
        }
        System.out.printf("measured: %s lost %d of %d%n", kind, sent - arrived, sent);
        // A uc message here is three packets, so with those that follow a lost end, over a fifth of them go.
        assertThat(server.counters().messagesLost())
                .isEqualTo(sent - arrived)
                .isBetween(10L, type == QpType.UC ? 350L : 250L);
    }

    private static byte[] numbered(int number, int size) {
        byte[] bytes = new byte[size];
        new SplittableRandom(number).nextBytes(bytes);
        return ByteBuffer.wrap(bytes).putInt(number).array();
    }

    @Test
    @SuppressWarnings("try")
    void largeMessagesPassUnequalMtusWhicheverEndDials() throws Exception {
        try (AutoCloseable mtu = ground.farMtu1024()) {
            for (QpType type : List.of(QpType.RC, QpType.UC)) {
                byte[] large = numbered(1, type == QpType.RC ? 200_000 : 16_000);
                RdmaEndpoint small = ground.start(ground.listening(type), Ground::echo);
                RdmaEndpoint big = ground.start(
                        EndpointSettings.builder("near").qpType(type).listen(at(ground.near, 0)), Ground::echo);
                RdmaEndpoint fromBig = ground.start(ground.dialling(type, small.localAddress()), null);
                RdmaEndpoint fromSmall = ground.start(
                        EndpointSettings.builder("far")
                                .qpType(type)
                                .localAddress(at(ground.far, 0))
                                .connect(List.of(big.localAddress())),
                        null);
                for (RdmaEndpoint client : List.of(fromBig, fromSmall)) {
                    assertThat(send(client, ASK, large).join()).isEqualTo(large);
                    assertThat(client.status().connections().get(0).queuePair().pathMtu())
                            .isEqualTo(1024);
                }
            }
        }
    }

    @Test
    @SuppressWarnings("try")
    void groupIsJoinedAgainWhenThePortComesBack() throws Exception {
        InetSocketAddress group = group("239.7.4.5");
        RdmaEndpoint member = ground.start(ground.listening(QpType.UD), Ground::echo);
        member.join(group).join();
        RdmaEndpoint sender = ground.start(ground.dialling(QpType.UD, group), null);
        send(sender, ASK, "before").join();

        try (AutoCloseable cable = ground.farCablePulled()) {
            until(() -> !member.status().groups().get(0).member());
            assertThat(member.status().state()).isEqualTo(EndpointStatus.State.DOWN);
        }

        until(() -> "after"
                .equals(send(sender, ASK.withTimeout(Duration.ofMillis(300)), "after")
                        .exceptionally(lost -> null)
                        .join()));
        until(() -> member.status().state() == EndpointStatus.State.UP);
    }

    @Test
    void whatRoceLacksIsRefusedWithTheReason() {
        assertThatThrownBy(() -> ground.start(
                        ground.listening(QpType.UD)
                                .listen(at("2001:db8::2", 0))
                                .multicast(List.of(at("ff15::7", 7471))),
                        null))
                .hasMessageContaining("no IPv6 multicast on RoCE v2");
        for (String host : List.of(ground.far, "0.0.0.0")) {
            assertThatThrownBy(() -> ground.start(
                            ground.listening(QpType.UD)
                                    .portSpace(PortSpace.IPOIB)
                                    .listen(at(host, 0)),
                            null))
                    .hasMessageContaining("InfiniBand")
                    .hasMessageContaining("Use port-space udp");
        }
    }

    @ParameterizedTest
    @EnumSource(QpType.class)
    void everyTypeWorksOverIpv6AndOnAWildcard(QpType type) {
        int port = ground.start(ground.listening(type).listen(at("::", 0)), Ground::echo)
                .localAddress()
                .getPort();

        assertThat(send(
                                ground.start(
                                        ground.dialling(type, at("2001:db8::2", port))
                                                .localAddress(at("2001:db8::1", 0)),
                                        null),
                                ASK,
                                "six")
                        .join())
                .isEqualTo("six");
        assertThat(send(ground.start(ground.dialling(type, at(ground.far, port)), null), ASK, "four")
                        .join())
                .isEqualTo("four");
    }

    @ParameterizedTest
    @EnumSource(QpType.class)
    void clientBoundToLoopbackIsSeenAtItsDevicesAddress(QpType type) throws Exception {
        RdmaEndpoint server = ground.start(ground.listening(type), heard);

        send(
                        ground.start(
                                ground.dialling(type, server.localAddress()).localAddress(at("127.0.0.1", 1289)), null),
                        TELL,
                        "")
                .join();

        InetSocketAddress seen = heard.next().peer().address();
        assertThat(seen.getPort()).isEqualTo(1289);
        assertThat(seen.getAddress().getHostAddress()).isIn(ground.near, ground.far);
    }

    @Test
    void wrongPortSpaceIsNamedAsASuspect() {
        RdmaEndpoint server = ground.start(ground.listening(QpType.UD), null);

        for (QpType type : QpType.values()) {
            assertThat(awaitFailure(
                                    ground.start(
                                            ground.dialling(type, server.localAddress())
                                                    .portSpace(PortSpace.IB),
                                            null),
                                    Cause.NO_LISTENER)
                            .remedy())
                    .contains("port-space");
        }
    }

    @ParameterizedTest
    @EnumSource(
            value = QpType.class,
            names = {"RC", "UC"})
    void rawConnectionCarriesImmediateAndPrivateDataAndItsServerMaySendFirst(QpType type) throws Exception {
        RdmaEndpoint server =
                ground.start(ground.listening(type).framing(Framing.RAW).privateData(new byte[] {7}), Ground::echo);
        server.observePeers(event -> {
            if (event.type() == PeerEvent.Type.CONNECTED) {
                send(
                                server,
                                TELL.toPeer(event.peer().instanceId()),
                                "welcome " + event.peer().privateData()[0])
                        .join();
            }
        });
        RdmaEndpoint client = ground.start(
                ground.dialling(type, server.localAddress())
                        .framing(Framing.RAW)
                        .privateData(new byte[] {9}),
                heard);

        Heard.Message welcome = heard.next();
        send(client, TELL.withHeaders(Map.of(RdmaCall.IMMEDIATE_HEADER, "0xfffffffe")), "")
                .join();

        assertThat(welcome.text()).isEqualTo("welcome 9");
        assertThat(welcome.peer().privateData()).startsWith(7, 0);
        assertThat(heard.next())
                .satisfies(
                        echo -> assertThat(echo.bytes()).isEmpty(),
                        echo -> assertThat(echo.headers()).isEqualTo(Map.of(RdmaCall.IMMEDIATE_HEADER, "4294967294")));
        failureOf(
                send(client, TELL.withHeaders(Map.of(RdmaCall.IMMEDIATE_HEADER, "many")), ""),
                Outcome.NOT_SENT,
                Reason.CONVERSION);
        failureOf(send(client, TELL, new byte[16_385]), Outcome.NOT_SENT, Reason.TOO_LARGE);
        failureOf(send(client, ASK, ""), Outcome.NOT_SENT, Reason.UNSUPPORTED);
    }

    @ParameterizedTest
    @EnumSource
    void aRawListenerRunsNoFurtherAheadOfItsPeerThanTheBudgetHoldsReplies(Dispatch dispatch) {
        RdmaEndpoint server = ground.open(ground.listening(QpType.RC)
                .framing(Framing.RAW)
                .maxMessageSize(16_384)
                .maxPending(2 << 20));
        byte[] large = new byte[16_000];
        AtomicLong mostAhead = new AtomicLong();
        AtomicLong ran = new AtomicLong();
        CompletableFuture<RdmaEndpoint> peer = new CompletableFuture<>();
        RdmaLane lane = server.lane(LaneSettings.builder("all")
                .route("", delivery -> {
                    long ahead = ran.incrementAndGet() - peer.join().counters().messagesReceived();
                    mostAhead.accumulateAndGet(ahead, Math::max);
                    delivery.reply(large, Map.of());
                })
                .dispatch(dispatch)
                .paused(true)
                .build());
        server.start();
        RdmaEndpoint client =
                ground.start(ground.dialling(QpType.RC, server.localAddress()).framing(Framing.RAW), delivery -> {});
        peer.complete(client);
        for (int i = 0; i < 2000; i++) {
            var unused = send(client, TELL, "more");
        }
        until(() -> server.counters().messagesReceived() == 2000);

        lane.resume();

        until(() -> client.counters().messagesReceived() == 2000);
        assertThat(mostAhead.get() * large.length).isLessThan(server.settings().maxPending());
    }

    @Test
    void slowRawListenerSlowsItsSenderAndLosesNothing() throws Exception {
        RdmaEndpoint server = ground.open(ground.listening(QpType.RC)
                .framing(Framing.RAW)
                .maxMessageSize(16_384)
                .maxPending(256 << 10));
        RdmaLane lane = server.lane(
                LaneSettings.builder("all").route("", heard).paused(true).build());
        server.start();
        RdmaEndpoint client =
                ground.start(ground.dialling(QpType.RC, server.localAddress()).framing(Framing.RAW), null);

        List<CompletableFuture<byte[]>> sent = IntStream.range(0, 200)
                .mapToObj(i -> send(client, TELL, numbered(i, 8000)))
                .toList();
        until(() -> server.counters().messagesReceived() >= 16);
        failureOf(
                send(client, TELL.withTimeout(Duration.ofMillis(300)), "behind them"),
                Outcome.NOT_SENT,
                Reason.DEADLINE);
        assertThat(server.counters().messagesReceived()).isLessThan(16 + 32 + 8);
        lane.resume();

        for (int i = 0; i < sent.size(); i++) {
            assertThat(Arrays.equals(heard.next().bytes(), numbered(i, 8000)))
                    .as("message %d", i)
                    .isTrue();
            sent.get(i).join();
        }
    }

    @ParameterizedTest
    @EnumSource(Framing.class)
    void endsOfDifferentFramingAreToldSo(Framing listens) {
        RdmaEndpoint server = ground.start(ground.listening(QpType.RC).framing(listens), null);
        RdmaEndpoint client = ground.start(
                ground.dialling(QpType.RC, server.localAddress())
                        .framing(listens == Framing.RAW ? Framing.MESSAGE : Framing.RAW),
                null);

        assertThat(awaitFailure(client, Cause.INCOMPATIBLE).description()).contains("framing");
        assertThat(awaitFailure(server, Cause.INCOMPATIBLE).setting()).isEqualTo("framing");
    }

    @Test
    void rawPeerReachesOnlyWhatItsKeyAllows() {
        RdmaEndpoint server = ground.start(
                ground.listening(QpType.RC).framing(Framing.RAW).regions(List.of(new RegionSettings("book", 64))),
                null);
        RdmaEndpoint client =
                ground.start(ground.dialling(QpType.RC, server.localAddress()).framing(Framing.RAW), null);
        until(() -> !server.peers().isEmpty() && !client.peers().isEmpty());
        RdmaRegion book = server.regions().get("book");
        book.memory().put(3, (byte) 42);
        RemoteRegion remote = client.regions()
                .attach(client.peers().get(0), book.keyFor(server.peers().get(0)));

        assertThat(remote.read(3, 1).join()).containsExactly(42);
        failureOf(remote.write(3, new byte[] {1}), Outcome.FAILED_REMOTELY, Reason.ACCESS);
        failureOf(remote.read(3, 1), Outcome.NOT_SENT, Reason.PEER_LOST);
        assertThat(book.memory().get(3)).isEqualTo((byte) 42);
    }

    @Test
    void rawPeerCannotUseTheKeyThatAnotherWasGiven() {
        RdmaEndpoint server = ground.start(
                ground.listening(QpType.RC).framing(Framing.RAW).regions(List.of(new RegionSettings("book", 64))),
                null);
        RdmaRegion book = server.regions().get("book");
        book.memory().put(3, (byte) 42);
        RdmaEndpoint friend =
                ground.start(ground.dialling(QpType.RC, server.localAddress()).framing(Framing.RAW), null);
        until(() -> !server.peers().isEmpty() && !friend.peers().isEmpty());
        RegionKey key = book.keyFor(server.peers().get(0));
        RdmaEndpoint other =
                ground.start(ground.dialling(QpType.RC, server.localAddress()).framing(Framing.RAW), null);
        until(() -> server.peers().size() == 2 && !other.peers().isEmpty());
        // A key of its own to the same region does not make the other one work.
        RegionKey own = book.keyFor(server.peers().get(1));
        RdmaPeer owner = other.peers().get(0);

        assertThat(other.regions().attach(owner, own).read(3, 1).join()).containsExactly(42);
        failureOf(other.regions().attach(owner, key).read(3, 1), Outcome.FAILED_REMOTELY, Reason.ACCESS);
        assertThat(friend.regions()
                        .attach(friend.peers().get(0), key)
                        .read(3, 1)
                        .join())
                .containsExactly(42);
    }

    @Test
    void restartedReceiverIsReachedLongBeforeHalfThePeerTimeout() {
        RdmaEndpoint server = ground.start(ground.listening(QpType.UD), Ground::echo);
        InetSocketAddress address = server.localAddress();
        RdmaEndpoint client =
                ground.start(ground.dialling(QpType.UD, address).peerTimeout(Duration.ofMinutes(10)), null);
        send(client, ASK, "before").join();

        server.close();
        ground.start(ground.listening(QpType.UD).listen(address), heard);

        until(() -> send(client, TELL, "after").join() == null && !heard.messages.isEmpty());
    }
}
