package dev.rdmaspring.transport.wire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.PortSpace;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.internal.link.DatagramPort;
import dev.rdmaspring.transport.internal.link.LinkEnd;
import dev.rdmaspring.transport.internal.link.LinkRig;
import dev.rdmaspring.transport.internal.link.rdma.RdmaFabric;
import dev.rdmaspring.transport.internal.verbs.CmEvent;
import dev.rdmaspring.transport.internal.verbs.QueuePair;
import dev.rdmaspring.transport.internal.verbs.VerbsEnd;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedFixture;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A link against a peer of plain verbs, which plays recordings and compares what it gets with others. */
class RecordedRdmaLinkTest {
    private static final int BUFFER = 1024;

    @RegisterExtension
    final Recordings recorded = new Recordings("rdma-link.txt");

    private final SimulatedFixture fixture = new SimulatedFixture(1);
    private final LinkRig rig = new LinkRig(
            new RdmaFabric(fixture.client().verbs().get()),
            fixture.client().address(),
            new RdmaFabric(fixture.server().verbs().get()),
            fixture.server().address(),
            fixture::now,
            fixture::idle);
    private final List<VerbsEnd> peers = new ArrayList<>();
    private VerbsEnd peer;

    @BeforeEach
    void useFourSmallBuffers() {
        fixture.setMtu(fixture.client(), 1024);
        fixture.setMtu(fixture.server(), 1024);
        rig.clientSettings.bufferSize(BUFFER).bufferCount(4);
        rig.serverSettings.bufferSize(BUFFER).bufferCount(4);
    }

    @AfterEach
    void close() throws Exception {
        for (VerbsEnd each : peers) {
            each.close();
        }
        rig.close();
    }

    private VerbsEnd newPeer(boolean dials) {
        peer = dials
                ? new VerbsEnd(fixture, fixture.client(), rig.serverLoop::runOnce)
                : new VerbsEnd(fixture, fixture.server(), rig.clientLoop::runOnce);
        peers.add(peer);
        return peer;
    }

    private byte[] offer() {
        return recorded.bytes("offers", "offer");
    }

    /** The fabric pads private data with zeros. */
    private void assertPrivateData(String name, CmEvent event) {
        int length = recorded.bytes(name).length;
        byte[] data = event.privateData();
        recorded.assertWritten(name, Arrays.copyOf(data, length));
        assertThat(Arrays.copyOfRange(data, length, data.length)).containsOnly(0);
    }

    private LinkEnd open(QpType type) {
        rig.serverSettings.qpType(type);
        newPeer(true).type = type;
        peer.dial(rig.listen(), offer());
        peer.establish();
        for (int i = 0; i < VerbsEnd.DEPTH; i++) {
            peer.receive(i, i * BUFFER, BUFFER);
        }
        LinkEnd end = rig.accepted.get(0);
        rig.runUntil(() -> end.open, rig.serverLoop);
        return end;
    }

    private void play(String name) {
        byte[] send = recorded.bytes(name);
        peer.memory.put(VerbsEnd.DEPTH * BUFFER, send);
        assertThat(peer.send(-1, VerbsEnd.DEPTH * BUFFER, send.length, QueuePair.SIGNALED))
                .isZero();
        rig.runFor(Duration.ofNanos(200_000), rig.serverLoop);
    }

    private void expect(String name) {
        VerbsEnd.Completion completion = peer.completion();
        while (completion.id() < 0) {
            completion = peer.completion();
        }
        byte[] send = new byte[completion.length()];
        peer.memory.get((int) completion.id() * BUFFER, send);
        recorded.assertWritten(name, send);
    }

    private static List<String> texts(LinkEnd end) {
        return end.received.stream().map(packet -> new String(packet, UTF_8)).toList();
    }

    @Test
    void offers() {
        rig.serverSettings.bufferSize(4096).bufferCount(6);
        newPeer(true).dial(rig.listen(), recorded.bytes("offer of larger buffers"));
        assertPrivateData("accept", peer.establish());
        LinkEnd accepted = rig.accepted.get(0);
        rig.runUntil(() -> accepted.open, rig.serverLoop);
        assertLink(accepted, 4, 2048);

        LinkEnd dialled = rig.dial(newPeer(false).listen());
        assertPrivateData("offer", peer.takeRequest());
        peer.accept(recorded.bytes("accept"));
        rig.runUntil(() -> dialled.open, rig.clientLoop);
        assertLink(dialled, 6, BUFFER);
    }

    private static void assertLink(LinkEnd end, int credits, int bufferSize) {
        assertThat(end.link.queuePair().pathMtu()).isEqualTo(1024);
        assertThat(end.link.queuePair().credits()).isEqualTo(credits);
        assertThat(end.link.claim().remaining()).isEqualTo(bufferSize - 4);
    }

    @Test
    void rejects() {
        InetSocketAddress address = rig.listen();
        for (Cause cause : List.of(Cause.REFUSED, Cause.INCOMPATIBLE, Cause.OUT_OF_RESOURCES)) {
            rig.refusal = new RdmaFailure(RdmaFailure.Stage.CONNECT, cause, "No.", "None.");
            newPeer(true).dial(address, offer());
            assertPrivateData(cause.name(), peer.expect(CmEvent.Type.REJECTED));

            LinkEnd dialled = rig.dial(newPeer(false).listen());
            peer.takeRequest().id().reject(recorded.bytes(cause.name()));
            assertThat(rig.failureOf(dialled).cause()).isEqualTo(cause);
            assertThat(dialled.failure.description()).contains("saying: \"No.\"");
        }
    }

    @Test
    void reliableHeader() {
        LinkEnd end = open(QpType.RC);
        end.send("hi".getBytes(UTF_8));
        expect("packet");
        play("packet and a credit");
        assertThat(end.link.queuePair().credits()).isEqualTo(4);
        end.send("ok".getBytes(UTF_8));
        expect("packet and a credit");
        play("packet");
        play("packet");
        expect("credits alone");
        play("credits alone");
        assertThat(texts(end)).containsExactly("ok", "hi", "hi");
        assertThat(end.link.queuePair().credits()).isEqualTo(4);
    }

    @Test
    void unreliableHeader() {
        LinkEnd end = open(QpType.UC);
        play("RELIABLE in");
        expect("BARE out");
        end.send("ok".getBytes(UTF_8));
        expect("RELIABLE out");
        end.send("ko".getBytes(UTF_8));
        expect("RELIABLE out, the second");
        play("LOSSY in");
        end.link.claimLossy().put("un".getBytes(UTF_8));
        end.link.commit();
        end.link.flush();
        expect("LOSSY out");
        assertThat(end.link.claimLossy()).isNull();
        expect("PROBE out");
        play("BARE in");
        assertThat(end.link.queuePair().credits()).isEqualTo(4);
        play("PROBE in");
        expect("BARE out, the answer");
        assertThat(texts(end)).containsExactly("hi", "lo");
    }

    @Test
    void datagramLookUp() {
        rig.serverSettings.qpType(QpType.UD);
        DatagramPort server = rig.serverLinks.openPort(rig.serverSettings.build(), null, new Deaf());
        InetSocketAddress address =
                server.listen(new InetSocketAddress(rig.serverAddress, 0), rig).address();
        newPeer(true).id = peer.channel.createId(PortSpace.UDP, QpType.UD);
        peer.id.resolveAddress(address, 5000);
        peer.expect(CmEvent.Type.ADDR_RESOLVED);
        peer.id.resolveRoute(5000);
        peer.expect(CmEvent.Type.ROUTE_RESOLVED);
        peer.id.lookUp(recorded.bytes("look-up"));
        assertPrivateData("look-up", peer.expect(CmEvent.Type.ESTABLISHED));

        newPeer(false).listener = peer.channel.createId(PortSpace.UDP, QpType.UD);
        peer.listener.bind(new InetSocketAddress(rig.serverAddress, 0));
        peer.listener.listen();
        DatagramPort client =
                rig.clientLinks.openPort(rig.clientSettings.qpType(QpType.UD).build(), null, new Deaf());
        DatagramPort.Route unanswered = client.routeTo(peer.listener.localAddress());
        assertPrivateData("look-up", peer.takeRequest());
        DatagramPort.Route answered = client.routeTo(address);
        rig.runUntil(() -> answered.maxSize() > 0);
        List.of(unanswered, answered).forEach(DatagramPort.Route::close);
        client.close();
        server.close();
    }

    private static final class Deaf implements DatagramPort.Handler {
        @Override
        public void onDatagram(
                DatagramPort.Origin sender,
                InetSocketAddress group,
                long immediate,
                ByteBuffer buffer,
                int offset,
                int length) {}

        @Override
        public void onChange() {}

        @Override
        public void onWritable() {}

        @Override
        public void onFault(RdmaFailure failure) {}
    }
}
