package dev.rdmaspring.transport.types;

import static dev.rdmaspring.transport.types.Ground.at;
import static dev.rdmaspring.transport.types.Ground.awaitFailure;
import static dev.rdmaspring.transport.types.Ground.failureOf;
import static dev.rdmaspring.transport.types.Ground.send;
import static dev.rdmaspring.transport.types.Ground.until;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.Balance;
import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.Reason;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Raw connections and datagrams choose a message's recipient by the same rules as sessions. */
class PlainRecipientsTest {
    private static final RdmaCall TELL = RdmaCall.send("a");

    private final Ground.Simulated ground = new Ground.Simulated();
    private final Heard heard = new Heard();

    @AfterEach
    void closeEverything() {
        ground.close();
    }

    private RdmaEndpoint rawClient(RdmaEndpoint server, int port) {
        RdmaEndpoint client = ground.start(
                ground.dialling(QpType.RC, server.localAddress())
                        .localAddress(at(ground.near, port))
                        .framing(Framing.RAW),
                heard);
        until(() -> server.peers().stream().anyMatch(peer -> peer.address().getPort() == port));
        return client;
    }

    @Test
    void rawServerDoesNotPickAmongItsClients() {
        RdmaEndpoint server = ground.start(ground.listening(QpType.RC).framing(Framing.RAW), null);
        rawClient(server, 5001);
        send(server, TELL, "to the only one").join();
        rawClient(server, 5002);

        assertThat(failureOf(send(server, TELL, "to whom?"), Outcome.NOT_SENT, Reason.NO_PEER))
                .hasMessageContainingAll("peer", "sendToAll", "balance");
    }

    @Test
    void rawEndpointThatDialsKeepsItsServersMessagesFromItsClients() {
        RdmaEndpoint both = ground.start(
                ground.listening(QpType.RC).framing(Framing.RAW).connect(List.of(at(ground.near, 7471))), null);
        rawClient(both, 5001);

        failureOf(
                send(both, TELL.withTimeout(Duration.ofMillis(100)), "for the server"),
                Outcome.NOT_SENT,
                Reason.NO_PEER);
    }

    @Test
    void rawClientsPeerNeverLeadsToTheNextUserOfItsPort() {
        RdmaEndpoint server = ground.start(ground.listening(QpType.RC).framing(Framing.RAW), null);
        RdmaEndpoint first = rawClient(server, 5001);
        RdmaPeer peer = server.peers().get(0);
        first.close();
        until(() -> server.peers().isEmpty());
        rawClient(server, 5001);

        failureOf(send(server, TELL.toPeer(peer), "private"), Outcome.NOT_SENT, Reason.PEER_LOST);
    }

    @ParameterizedTest
    @EnumSource(names = {"KEY_HASH", "KEY_AFFINITY"})
    void datagramsKeyMovesFromAnOwnerThatIsDownOnlyUnderAffinity(Balance balance) {
        List<RdmaEndpoint> servers = Stream.generate(() -> ground.start(ground.listening(QpType.UD), heard))
                .limit(2)
                .toList();
        RdmaEndpoint client = ground.start(
                ground.dialling(QpType.UD)
                        .connect(
                                servers.stream().map(RdmaEndpoint::localAddress).toList())
                        .balance(balance),
                null);
        RdmaCall keyed = TELL.withHeaders(Map.of(RdmaCall.KEY_HEADER, "k"));
        for (int i = 0; i < 4; i++) {
            send(client, keyed, "").join();
        }
        until(() -> heard.messages.size() == 4);
        assertThat(servers).map(server -> server.counters().messagesReceived()).containsExactlyInAnyOrder(0L, 4L);

        servers.get(servers.get(0).counters().messagesReceived() == 4 ? 0 : 1).close();
        awaitFailure(client, Cause.NO_LISTENER);

        if (balance == Balance.KEY_HASH) {
            failureOf(send(client, keyed.withTimeout(Duration.ofMillis(100)), ""), Outcome.NOT_SENT, Reason.DEADLINE);
        } else {
            send(client, keyed, "").join();
            until(() -> heard.messages.size() == 5);
        }
    }
}
