package dev.rdmaspring.transport.simulation;

import static dev.rdmaspring.transport.simulation.Stranger.CLOSE;
import static dev.rdmaspring.transport.simulation.Stranger.HELLO;
import static dev.rdmaspring.transport.simulation.Stranger.JOIN;
import static dev.rdmaspring.transport.simulation.Stranger.MESSAGE;
import static dev.rdmaspring.transport.simulation.Stranger.WELCOME;
import static dev.rdmaspring.transport.simulation.Stranger.body;
import static dev.rdmaspring.transport.simulation.Stranger.concat;
import static dev.rdmaspring.transport.simulation.Stranger.counted;
import static dev.rdmaspring.transport.simulation.Stranger.field;
import static dev.rdmaspring.transport.simulation.Stranger.hello;
import static dev.rdmaspring.transport.simulation.Stranger.packet;
import static dev.rdmaspring.transport.simulation.Stranger.types;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rdmaspring.transport.CidrBlock;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.internal.link.LinkEnd;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.Test;

/** Who gets in, and what those who do not are told. */
class AdmissionTest {
    private static final byte[] CHALLENGE = concat(hello(1, 1), field(8, new byte[32]));
    private static final byte[] SESSION = new byte[16];

    private final Cluster cluster = new Cluster();

    @Test
    void addressOutsideAllowedPeersIsToldWhy() {
        Node server =
                cluster.server("server", settings -> settings.allowedPeers(List.of(CidrBlock.parse("192.0.2.0/30"))));
        Node second = cluster.client(settings -> settings);
        Node third = cluster.client(settings -> settings);
        Node fourth = cluster.client(settings -> settings);

        assertThat(cluster.ask(second)).isEqualTo("server");
        assertThat(cluster.ask(third)).isEqualTo("server");
        assertRefused(fourth, "192.0.2.4 is not in allowed-peers");
        assertThat(server.endpoint.peers()).hasSize(2);
        cluster.finish();
    }

    @Test
    void peerKeepsItsPlaceUnderMaxConnectionsUntilItLeaves() {
        cluster.server("server", settings -> settings.maxConnections(1));
        Node first = cluster.client(settings -> settings);
        Node second = cluster.client(settings -> settings);
        assertRefused(second, "max-connections of 1");

        first.machine.device().cut();
        cluster.world.runFor(10 * World.SECONDS);
        assertRefused(second, "max-connections of 1");
        first.machine.device().restore();
        assertThat(cluster.ask(first)).isEqualTo("server");

        first.close();
        assertThat(cluster.ask(second)).isEqualTo("server");
        cluster.finish();
    }

    @Test
    void bothEndsMustHaveASecretInCommon() {
        cluster.server("server", settings -> settings.secrets(List.of("right secret of this test")));
        assertRefused(
                cluster.client(settings -> settings.secrets(List.of("wrong secret of this test"))),
                "no secret in common");
        assertRefused(cluster.client(settings -> settings), "Only one end");
        assertThat(cluster.ask(cluster.client(settings -> settings.secrets(List.of("right secret of this test")))))
                .isEqualTo("server");
        cluster.finish();
    }

    @Test
    void clientWithASecretSendsNothingToAServerWithout() {
        cluster.server("server", settings -> settings);
        assertRefused(
                cluster.client(settings -> settings.secrets(List.of("right secret of this test"))), "Only one end");
        cluster.finish();
    }

    @Test
    void secretIsRotatedWithNoFailure() {
        Node a = cluster.server("a", settings -> settings.secrets(List.of("old secret of this test")));
        Node b = cluster.server("b", settings -> settings.secrets(List.of("old secret of this test")));
        Node client = cluster.client(settings -> settings.secrets(List.of("old secret of this test")));
        for (List<String> secrets : List.of(
                List.of("old secret of this test", "new secret of this test"), List.of("new secret of this test"))) {
            a = cluster.restart(a, settings -> settings.secrets(secrets));
            assertThat(cluster.ask(client, Scene.ASK.toPeer("a"))).isEqualTo("a");
            b = cluster.restart(b, settings -> settings.secrets(secrets));
            assertThat(cluster.ask(client, Scene.ASK.toPeer("b"))).isEqualTo("b");
            client = cluster.client(settings -> settings.secrets(secrets));
            assertThat(cluster.ask(client)).isEqualTo("a");
        }
        assertRefused(
                cluster.client(settings -> settings.secrets(List.of("old secret of this test"))),
                "no secret in common");
        cluster.finish();
    }

    @Test
    void theLastOfTheMostSecretsThatSettingsAllowStillAdmits() {
        cluster.server(
                "a",
                settings -> settings.secrets(List.of(
                        "a secret of this test",
                        "b secret of this test",
                        "c secret of this test",
                        "shared secret of this test")));
        Node client = cluster.client(settings -> settings.secrets(List.of(
                "d secret of this test",
                "e secret of this test",
                "f secret of this test",
                "shared secret of this test")));

        assertThat(cluster.ask(client)).isEqualTo("a");
        assertThatThrownBy(() -> cluster.client(settings -> settings.secrets(List.of(
                        "1 secret of this test",
                        "2 secret of this test",
                        "3 secret of this test",
                        "4 secret of this test",
                        "5 secret of this test"))))
                .hasMessageContaining("more than 4");
        cluster.finish();
    }

    @Test
    void proofFollowsTheWireFormatAndServesOnlyOnce() throws GeneralSecurityException {
        Scene scene = new Scene(settings -> settings.secrets(List.of("key secret of this test")));
        try (Stranger stranger = new Stranger(scene)) {
            LinkEnd owner = challenge(stranger);
            byte[] recorded = proof('D', owner);
            stranger.exchange(owner, join(1, recorded));
            assertThat(types(owner)).startsWith(HELLO, WELCOME);
            assertThat(body(owner, 1)).isEqualTo(field(18, proof('L', owner)));

            // Each of these knows the session's id, and asks to take it over.
            LinkEnd replaying = challenge(stranger);
            stranger.exchange(replaying, join(2, recorded));
            LinkEnd reflecting = challenge(stranger);
            stranger.exchange(reflecting, join(2, proof('L', reflecting)));
            LinkEnd silent = challenge(stranger);
            stranger.exchange(silent, join(2, new byte[0]));
            LinkEnd hasty = challenge(stranger);
            stranger.exchange(hasty, packet(MESSAGE, 0, 1, new byte[0]));

            for (LinkEnd end : List.of(replaying, reflecting, silent, hasty)) {
                assertThat(types(end)).containsExactly(HELLO, CLOSE);
            }
            assertThat(owner.failure).isNull();
            assertThat(scene.server.endpoint.counters().messagesReceived()).isZero();
        }
        scene.finish();
    }

    @Test
    void sessionIsNotResumedByAnotherRunOrAnOlderJoin() {
        Scene scene = new Scene();
        try (Stranger stranger = new Stranger(scene)) {
            LinkEnd owner = stranger.join();
            assertThat(types(stranger.join())).containsExactly(HELLO, CLOSE);

            LinkEnd other = stranger.dial();
            stranger.exchange(
                    other, packet(HELLO, 0, 0, hello(1, 1, "another run's id".getBytes(StandardCharsets.UTF_8))));
            stranger.exchange(other, join(2, new byte[0]));
            assertThat(types(other)).containsExactly(HELLO, CLOSE);
            assertThat(new String(body(other, 1), StandardCharsets.UTF_8)).contains("another run");
            assertThat(owner.failure).isNull();
        }
        scene.finish();
    }

    @Test
    void silentConnectionsAreBoundedAndKeepNobodyOut() {
        Scene scene = new Scene(Scene::tight);
        try (Stranger stranger = new Stranger(scene)) {
            List<LinkEnd> silent = Stream.generate(stranger::dial).limit(200).toList();
            assertThat(silent).filteredOn(end -> end.failure == null).hasSize(128);

            long start = scene.world.now();
            Node newcomer = scene.addClient(scene.world.machine("newcomer"));
            scene.await(scene.ledger.send(newcomer, Scene.ASK, 1, 1));
            assertThat(scene.world.now() - start).isLessThan(2 * World.SECONDS);

            scene.world.runFor(5 * World.SECONDS);
            assertThat(silent).allMatch(end -> end.failure != null);
        }
        scene.finish();
    }

    private void assertRefused(Node client, String why) {
        Ledger.Entry entry = cluster.ledger.send(client, Scene.ASK.withTimeout(Duration.ofSeconds(2)), 1, 1);
        entry.mustSucceed = false;
        cluster.ledger.settle();
        assertThat(entry.failure.outcome()).isEqualTo(Outcome.NOT_SENT);
        assertThat(entry.failure.failure().cause()).isEqualTo(RdmaFailure.Cause.REFUSED);
        assertThat(entry.failure).hasMessageContaining(why);
    }

    private static LinkEnd challenge(Stranger stranger) {
        LinkEnd end = stranger.dial();
        stranger.exchange(end, packet(HELLO, 0, 0, CHALLENGE));
        return end;
    }

    private static byte[] join(long epoch, byte[] proof) {
        return packet(JOIN, 0, 0, concat(field(16, SESSION), field(17, epoch), field(18, proof)));
    }

    private static byte[] proof(char role, LinkEnd end) throws GeneralSecurityException {
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec("key secret of this test".getBytes(StandardCharsets.UTF_8), "HmacSHA256"));
        return mac.doFinal(
                concat(new byte[] {(byte) role}, counted(CHALLENGE), counted(body(end, 0)), counted(SESSION)));
    }
}
