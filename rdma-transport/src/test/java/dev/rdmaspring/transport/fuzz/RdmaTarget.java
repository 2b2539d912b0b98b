package dev.rdmaspring.transport.fuzz;

import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.LinkEnd;
import dev.rdmaspring.transport.internal.link.LinkRig;
import dev.rdmaspring.transport.internal.link.rdma.RdmaFabric;
import dev.rdmaspring.transport.internal.simulator.ManualLoop;
import dev.rdmaspring.transport.internal.verbs.CmEvent;
import dev.rdmaspring.transport.internal.verbs.CompletionStatus;
import dev.rdmaspring.transport.internal.verbs.QueuePair;
import dev.rdmaspring.transport.internal.verbs.VerbsEnd;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedFixture;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Fuzzes the RDMA link's offers, refusals and packet headers: a peer of plain verbs against a link that echoes. */
public final class RdmaTarget {
    private static final int MAGIC = 0x50534452;
    private static final int BUFFER = 1024;
    private static final int SEND_AREA = VerbsEnd.DEPTH * BUFFER;

    private final Input in;
    private final SimulatedFixture fixture = new SimulatedFixture(1);
    private final LinkRig rig = new LinkRig(
            new RdmaFabric(fixture.client().verbs().get()),
            fixture.client().address(),
            new RdmaFabric(fixture.server().verbs().get()),
            fixture.server().address(),
            fixture::now,
            fixture::idle);
    private final boolean listens;
    private final ManualLoop loop;
    private final VerbsEnd peer;
    private final List<byte[]> sound = new ArrayList<>();
    private LinkEnd end;
    private int posts;

    private RdmaTarget(Input in) {
        this.in = in;
        listens = in.oneIn(2);
        loop = listens ? rig.serverLoop : rig.clientLoop;
        (listens ? rig.serverSettings : rig.clientSettings)
                .bufferSize(BUFFER << in.below(2))
                .bufferCount(4 + in.below(6))
                .rnrRetryCount(0);
        peer = new VerbsEnd(fixture, listens ? fixture.client() : fixture.server(), loop::runOnce);
    }

    public static void fuzzerTestOneInput(byte[] data) throws Exception {
        run(data);
    }

    /** Returns the names of the states that it reached. */
    static List<String> run(byte[] data) throws Exception {
        RdmaTarget target = new RdmaTarget(new Input(data));
        target.converse();
        LinkEnd end = target.end;
        Findings.requireClean(end.failure);
        target.peer.close();
        target.rig.close();
        Findings.require(target.fixture.liveObjects().isEmpty(), "every verbs object is freed");
        String role = target.listens ? "listening: " : "dialling: ";
        return List.of(
                role + (end.received.isEmpty() ? "silence" : "delivery"),
                role + (end.failure == null ? "open" : end.failure.cause()));
    }

    private void converse() {
        byte[] offer = cut(in.spoil(offer(4 + in.below(5)), 2), listens ? 56 : 196);
        if (listens) {
            peer.dial(rig.listen(), offer);
            CmEvent answer = peer.next("an answer", peer.channel::nextCmEvent);
            end = rig.accepted.get(0);
            if (answer.type() == CmEvent.Type.CONNECT_RESPONSE) {
                peer.id.activate(peer.queuePair, 1024, 12);
                peer.id.establish();
            }
        } else {
            end = rig.dial(peer.listen());
            peer.takeRequest();
            if (in.oneIn(4)) {
                reject();
                return;
            }
            peer.accept(offer);
        }
        rig.runUntil(() -> end.open || end.failure != null, loop);
        // The fabric pads private data with zeros.
        ByteBuffer seen = Wire.wrap(Arrays.copyOf(offer, listens ? 56 : 196));
        Findings.require(end.open == isSound(seen), "exactly the sound offers open a link");
        if (end.open) {
            exchange(seen.getInt(12));
        }
    }

    private void reject() {
        byte[] text = in.bytes(in.below(142));
        byte[] header = Wire.wrap(new byte[7])
                .putInt(MAGIC)
                .put((byte) 1)
                .put((byte) (7 + text.length))
                .put((byte) in.below(5))
                .array();
        peer.id.reject(cut(in.spoil(Wire.concat(header, text), 2), 148));
        rig.runUntil(() -> end.failure != null, loop);
        Findings.require(!end.open, "a rejected link stays shut");
    }

    private static boolean isSound(ByteBuffer offer) {
        int length = offer.get(5) & 0xff;
        return offer.getInt(0) == MAGIC
                && offer.get(4) == 1
                && length >= 20
                && length <= offer.capacity()
                && List.of(256, 512, 1024, 2048, 4096).contains((int) offer.getChar(6))
                && offer.getInt(8) >= 1024
                && offer.getInt(12) >= 4
                && offer.getInt(12) <= 65_535;
    }

    private void exchange(int peerBuffers) {
        end.onPacket = packet -> end.send(cut(packet, Link.MIN_PACKET));
        for (int i = 0; i < VerbsEnd.DEPTH; i++) {
            peer.receive(i, i * BUFFER, BUFFER);
        }
        boolean alive = true;
        while (alive && in.hasMore()) {
            int missing = peerBuffers - end.link.queuePair().credits();
            Findings.require(missing >= 0 && missing <= peerBuffers, "credits stay within the peer's buffers");
            byte[] header = Wire.wrap(new byte[4])
                    .putShort((short) in.below(missing + 1))
                    .array();
            byte[] send =
                    in.spoil(Arrays.copyOf(header, 4 + (in.oneIn(32) ? in.below(3 * BUFFER) : in.size(BUFFER - 4))), 8);
            boolean bad = send.length < 4 || Wire.wrap(send).getChar() > missing;
            post(send, bad);
            // A burst may overrun the link's buffers, as a peer that ignores its credits would.
            for (int more = !bad && in.oneIn(8) ? in.below(VerbsEnd.DEPTH - 1) : 0; more > 0; more--) {
                post(new byte[] {0, 0, 0, 0, (byte) more}, false);
            }
            rig.runFor(Duration.ofMillis(1), loop);
            alive = collect() && end.failure == null;
            if (bad) {
                Findings.require(!alive, "a bad header ends the link");
            }
        }
        Findings.require(end.received.size() <= sound.size(), "only sound packets are delivered");
        LinkRig.assertSame(end.received, alive ? sound : sound.subList(0, end.received.size()));
    }

    private void post(byte[] send, boolean bad) {
        int offset = SEND_AREA + (posts++ % VerbsEnd.DEPTH) * 4 * BUFFER;
        peer.memory.put(offset, send);
        if (peer.send(-1, offset, send.length, QueuePair.SIGNALED) == 0 && !bad && send.length > 4) {
            sound.add(Arrays.copyOfRange(send, 4, send.length));
        }
    }

    /** Posts the peer's filled buffers again, and returns false if its queue pair has failed. */
    private boolean collect() {
        for (int found = peer.queue.poll(); found > 0; found = peer.queue.poll()) {
            for (int i = 0; i < found; i++) {
                long id = peer.queue.id(i);
                if (peer.queue.status(i) != CompletionStatus.SUCCESS) {
                    return false;
                }
                if (id >= 0) {
                    peer.receive(id, (int) id * BUFFER, BUFFER);
                }
            }
        }
        return true;
    }

    private static byte[] cut(byte[] bytes, int most) {
        return Arrays.copyOf(bytes, Math.min(bytes.length, most));
    }

    static byte[] offer(int buffers) {
        return Wire.wrap(new byte[20])
                .putInt(MAGIC)
                .put((byte) 1)
                .put((byte) 20)
                .putShort((short) 1024)
                .putInt(BUFFER)
                .putInt(buffers)
                .array();
    }
}
