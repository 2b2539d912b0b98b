package dev.rdmaspring.transport.types;

import static dev.rdmaspring.transport.types.Ground.at;
import static dev.rdmaspring.transport.types.Ground.awaitFailure;
import static dev.rdmaspring.transport.types.Ground.echo;
import static dev.rdmaspring.transport.types.Ground.failureOf;
import static dev.rdmaspring.transport.types.Ground.send;
import static dev.rdmaspring.transport.types.Ground.until;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rdmaspring.transport.CidrBlock;
import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.PeerEvent;
import dev.rdmaspring.transport.PortSpace;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaLane;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.Reason;
import java.io.UncheckedIOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** UC, UD and multicast, on every provider. */
abstract class TypesBehaviour {
    static final RdmaCall TELL = RdmaCall.send("news");
    static final RdmaCall ASK = RdmaCall.request("echo");

    final Ground ground;
    final Heard heard = new Heard();

    TypesBehaviour(Ground ground) {
        this.ground = ground;
    }

    @AfterEach
    void closeEverything() {
        ground.close();
    }

    @ParameterizedTest
    @CsvSource({"RC,IB", "UC,IB", "UD,UDP", "UD,IB"})
    void everyTypeAndPortSpaceCarriesRequestsHeadersAndFailures(QpType type, PortSpace space) {
        RdmaEndpoint server = ground.start(ground.listening(type).portSpace(space), delivery -> {
            if (delivery.route().equals("fail")) {
                delivery.fail(Reason.LISTENER, "SOLD_OUT", "None left.");
            } else if (delivery.route().equals("echo")) {
                echo(delivery);
            }
        });
        RdmaEndpoint client =
                ground.start(ground.dialling(type, server.localAddress()).portSpace(space), null);

        assertThat(send(client, ASK, "hello").join()).isEqualTo("hello");
        assertThat(client.send(ASK.withHeaders(Map.of("a", "b")), new byte[0], RdmaReply::headers)
                        .join())
                .isEqualTo(Map.of("a", "b"));
        assertThat(send(client, RdmaCall.request("void"), "").join()).isNull();
        assertThat(failureOf(send(client, RdmaCall.request("fail"), ""), Outcome.FAILED_REMOTELY, Reason.LISTENER)
                        .errorCode())
                .isEqualTo("SOLD_OUT");
    }

    @Test
    void ucSendEndsWhenItHasLeftAndASlowListenerLosesNothing() throws Exception {
        RdmaEndpoint server = ground.open(ground.listening(QpType.UC).secrets(List.of("the secret of this test")));
        RdmaLane lane = server.lane(
                LaneSettings.builder("news").route("news", heard).paused(true).build());
        server.start();
        RdmaEndpoint client = ground.start(
                ground.dialling(QpType.UC, server.localAddress()).secrets(List.of("the secret of this test")), null);

        send(client, TELL, "first").join();
        List<CompletableFuture<?>> sent = IntStream.range(0, 2000)
                .<CompletableFuture<?>>mapToObj(i ->
                        send(client, TELL, Arrays.copyOf(Integer.toString(i).getBytes(UTF_8), 3000)))
                .toList();
        assertThat(sent.get(1999)).isNotDone();
        lane.resume();

        assertThat(heard.next().text()).isEqualTo("first");
        for (int i = 0; i < sent.size(); i++) {
            assertThat(heard.next().text().trim()).isEqualTo(Integer.toString(i));
        }
        assertThat(server.counters().messagesLost()).isZero();
    }

    @Test
    void ucMessageMustFitOneBuffer() {
        RdmaEndpoint server = ground.start(ground.listening(QpType.UC).bufferSize(2048), Ground::echo);
        RdmaEndpoint client = ground.start(ground.dialling(QpType.UC, server.localAddress()), null);

        assertThat(send(client, RdmaCall.request(""), new byte[1984]).join()).hasSize(1984);
        assertThat(failureOf(send(client, RdmaCall.request(""), new byte[1985]), Outcome.NOT_SENT, Reason.TOO_LARGE))
                .hasMessageContaining("limit is 1984")
                .hasMessageContaining("buffer-size");
    }

    @Test
    void endsOfDifferentTypesAreToldSo() {
        RdmaEndpoint server = ground.start(ground.listening(QpType.UC), null);
        RdmaEndpoint client =
                ground.start(ground.dialling(QpType.RC, server.localAddress()).portSpace(PortSpace.IB), null);

        until(() -> String.valueOf(client.status().lastFailure()).contains("the same qp-type"));
        assertThat(client.status().state()).isEqualTo(EndpointStatus.State.DOWN);
    }

    @Test
    void datagramGoesToAnyAddressAndItsListenerCanAnswerLater() throws Exception {
        RdmaEndpoint server = ground.start(ground.listening(QpType.UD), heard);
        Heard back = new Heard();
        RdmaEndpoint client = ground.start(ground.dialling(QpType.UD), back);

        failureOf(send(client, TELL, "nowhere"), Outcome.NOT_SENT, Reason.NO_PEER);
        send(client, TELL.to(server.localAddress()), "hello").join();
        RdmaPeer sender = heard.next().peer();
        send(server, TELL.toPeer(sender.instanceId()), "by id").join();
        assertThat(back.next().text()).isEqualTo("by id");
        send(server, TELL.to(sender.address()), "by address").join();

        assertThat(back.next().text()).isEqualTo("by address");
        assertThat(sender.address()).isEqualTo(client.localAddress());
    }

    @Test
    void datagramOverTheMtuIsRefusedWithTheLimit() {
        RdmaEndpoint server = ground.start(
                ground.listening(QpType.UD),
                delivery -> delivery.reply(new byte[delivery.payload().remaining() + 4], Map.of()));
        RdmaEndpoint client = ground.start(ground.dialling(QpType.UD, server.localAddress()), null);

        assertThat(send(client, ASK, new byte[4060]).join()).hasSize(4064);
        assertThat(failureOf(send(client, ASK, new byte[4061]), Outcome.NOT_SENT, Reason.TOO_LARGE))
                .hasMessageContaining("limit is 4060");
        failureOf(send(client, RdmaCall.request(""), new byte[4064]), Outcome.FAILED_REMOTELY, Reason.TOO_LARGE);
    }

    @Test
    void restartedReceiverIsReachedAgain() {
        RdmaEndpoint server = ground.start(ground.listening(QpType.UD), Ground::echo);
        InetSocketAddress address = server.localAddress();
        RdmaEndpoint client =
                ground.start(ground.dialling(QpType.UD, address).peerTimeout(Duration.ofMillis(400)), null);
        assertThat(send(client, ASK, "before").join()).isEqualTo("before");

        server.close();
        ground.start(ground.listening(QpType.UD).listen(address), Ground::echo);

        until(() -> "after"
                .equals(send(client, ASK.withTimeout(Duration.ofMillis(300)), "after")
                        .exceptionally(lost -> null)
                        .join()));
    }

    @Test
    void moreDestinationsThanTheCacheHoldsAreAllReached() {
        List<RdmaEndpoint> servers = Stream.generate(() -> ground.start(ground.listening(QpType.UD), Ground::echo))
                .limit(3)
                .toList();
        RdmaEndpoint client = ground.start(ground.dialling(QpType.UD).maxConnections(2), null);

        for (int i = 0; i < 9; i++) {
            assertThat(send(client, ASK.to(servers.get(i % 3).localAddress()), "n" + i)
                            .join())
                    .isEqualTo("n" + i);
        }
        assertThat(client.peers()).hasSize(2);
    }

    @Test
    void datagramsBeyondTheBudgetAreDroppedAndCounted() {
        RdmaEndpoint server =
                ground.open(ground.listening(QpType.UD).maxMessageSize(4096).maxPending(256 << 10));
        server.lane(
                LaneSettings.builder("news").route("news", heard).paused(true).build());
        server.lane(LaneSettings.builder("echo").route("echo", Ground::echo).build());
        server.start();
        RdmaEndpoint client = ground.start(ground.dialling(QpType.UD, server.localAddress()), null);

        for (int i = 0; i < 40; i++) {
            send(client, TELL, new byte[4000]).join();
            send(client, ASK, "in step").join();
        }

        assertThat(server.counters().messagesLost()).isEqualTo(9);
        failureOf(send(client, RdmaCall.request("other"), ""), Outcome.FAILED_REMOTELY, Reason.NO_SUCH_ROUTE);
    }

    @Test
    void datagramsOfTheOtherFramingAreReported() {
        RdmaEndpoint server = ground.start(ground.listening(QpType.UD), heard);
        RdmaEndpoint client =
                ground.start(ground.dialling(QpType.UD, server.localAddress()).framing(Framing.RAW), null);

        CompletableFuture<?> unused = send(client, TELL, "plain");

        assertThat(awaitFailure(server, Cause.INCOMPATIBLE).setting()).isEqualTo("framing");
        assertThat(heard.messages).isEmpty();
    }

    @Test
    void rawDatagramsGoBothWaysAndRefuseRequests() throws Exception {
        RdmaEndpoint server = ground.start(ground.listening(QpType.UD).framing(Framing.RAW), Ground::echo);
        RdmaEndpoint client =
                ground.start(ground.dialling(QpType.UD, server.localAddress()).framing(Framing.RAW), heard);

        send(client, TELL, "plain").join();

        assertThat(heard.next().text()).isEqualTo("plain");
        failureOf(send(client, ASK, ""), Outcome.NOT_SENT, Reason.UNSUPPORTED);
    }

    @Test
    void joinsAreCountedAndASenderThatHasNotJoinedHearsNothing() throws Exception {
        InetSocketAddress group = group("239.7.4.1");
        InetSocketAddress marker = group("239.7.4.2");
        RdmaEndpoint member = ground.start(ground.listening(QpType.UD).multicast(List.of(group)), heard);
        Heard echoes = new Heard();
        RdmaEndpoint sender = ground.start(ground.dialling(QpType.UD, group), echoes);
        member.join(group).join();
        member.join(marker).join();

        member.leave(group);
        send(sender, TELL, "joined twice, left once").join();
        Heard.Message message = heard.next();
        member.leave(group);
        send(sender, TELL, "left twice").join();
        send(sender, TELL.to(marker), "marker").join();

        assertThat(message.text()).isEqualTo("joined twice, left once");
        assertThat(message.headers()).containsEntry(RdmaCall.GROUP_HEADER, "239.7.4.1:" + group.getPort());
        assertThat(heard.next().text()).isEqualTo("marker");
        assertThat(echoes.messages).isEmpty();
        assertThat(member.status().groups()).containsExactly(new EndpointStatus.Group(marker, 1, true));
        assertThatIllegalStateException().isThrownBy(() -> member.leave(group));
    }

    @Test
    void onlyTheReceiverSaysThatADatagramCameThroughAGroup() throws Exception {
        InetSocketAddress group = group("239.7.4.4");
        RdmaEndpoint member = ground.start(ground.listening(QpType.UD).multicast(List.of(group)), delivery -> {
            heard.onMessage(delivery);
            Ground.echo(delivery);
        });
        member.join(group).join();
        RdmaEndpoint sender = ground.start(ground.dialling(QpType.UD), null);
        Map<String, String> others = Map.of("about", RdmaCall.GROUP_HEADER, "rdma_groups", "2");
        Map<String, String> claimed = new HashMap<>(others);
        claimed.put(RdmaCall.GROUP_HEADER, "239.9.9.9:9");
        RdmaCall call = ASK.withHeaders(claimed);

        assertThat(send(sender, call.to(member.localAddress()), "to one").join())
                .isEqualTo("to one");
        assertThat(heard.next().headers()).isEqualTo(others);

        // The echo repeats the header, and comes back to one address.
        assertThat(sender.send(call.to(group), new byte[0], RdmaReply::headers).join())
                .isEqualTo(others);
        assertThat(heard.next().headers()).containsEntry(RdmaCall.GROUP_HEADER, "239.7.4.4:" + group.getPort());
    }

    @Test
    void memberAnswersARequestThatCameThroughItsGroup() {
        InetSocketAddress group = group("239.7.4.3");
        ground.start(ground.listening(QpType.UD), Ground::echo).join(group).join();

        assertThat(send(ground.start(ground.dialling(QpType.UD), null), ASK.to(group), "anyone?")
                        .join())
                .isEqualTo("anyone?");
    }

    @ParameterizedTest
    @EnumSource(QpType.class)
    void secondBindIsPortInUse(QpType type) {
        int port = ground.start(ground.listening(type), null).localAddress().getPort();

        for (String host : List.of(ground.far, "0.0.0.0")) {
            assertThatThrownBy(() -> ground.start(ground.listening(type).listen(at(host, port)), null))
                    .isInstanceOfSatisfying(
                            RdmaException.class,
                            e -> assertThat(e.failure().cause()).isEqualTo(Cause.PORT_IN_USE));
        }
    }

    @Test
    void observerHearsPeersComeAndGo() {
        List<PeerEvent.Type> events = new CopyOnWriteArrayList<>();
        RdmaEndpoint server = ground.start(ground.listening(QpType.RC), Ground::echo);
        server.observePeers(event -> events.add(event.type()));
        RdmaEndpoint client = ground.start(ground.dialling(QpType.RC, server.localAddress()), null);
        send(client, ASK, "").join();

        client.close();

        until(() -> events.equals(List.of(PeerEvent.Type.CONNECTED, PeerEvent.Type.LOST)));
    }

    /** With a port that is free on this host, should the group need a socket. */
    static InetSocketAddress group(String address) {
        try (DatagramSocket free = new DatagramSocket(0, InetAddress.getLoopbackAddress())) {
            return at(address, free.getLocalPort());
        } catch (SocketException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Test
    void datagramsFromOutsideAllowedPeersReachNoListener() {
        RdmaEndpoint server = ground.start(
                ground.listening(QpType.UD).allowedPeers(List.of(CidrBlock.parse("203.0.113.0/24"))), heard);

        CompletableFuture<?> unused =
                send(ground.start(ground.dialling(QpType.UD, server.localAddress()), null), TELL, "");

        assertThat(awaitFailure(server, Cause.REFUSED).setting()).isEqualTo("allowed-peers");
        assertThat(heard.messages).isEmpty();
    }
}
