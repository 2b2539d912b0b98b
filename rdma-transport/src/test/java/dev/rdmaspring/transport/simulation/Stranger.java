package dev.rdmaspring.transport.simulation;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.internal.link.LinkEnd;
import dev.rdmaspring.transport.internal.link.LinkProvider;
import dev.rdmaspring.transport.internal.link.rdma.RdmaFabric;
import dev.rdmaspring.transport.internal.simulator.ManualLoop;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** A peer that writes its own bytes, from the description of the wire format. */
final class Stranger implements AutoCloseable {
    static final int HELLO = 1;
    static final int JOIN = 2;
    static final int WELCOME = 3;
    static final int CLOSE = 4;
    static final int MESSAGE = 16;

    private final Scene scene;
    private final Machine machine;
    private final RdmaFabric fabric;
    private final LinkProvider links;

    Stranger(Scene scene) {
        this.scene = scene;
        machine = scene.world.machine("stranger");
        fabric = new RdmaFabric(machine.host().open());
        ManualLoop loop = new ManualLoop(scene.world::now, 1);
        links = fabric.attach(loop);
        scene.world.otherLoops.add(loop);
    }

    LinkEnd dial() {
        LinkEnd end = new LinkEnd();
        EndpointSettings settings =
                machine.dialling(List.of(scene.server.machine)).bufferCount(8).build();
        end.link = links.connect(settings, null, scene.server.machine.address(), 0, end);
        scene.world.runUntil("it has an answer", () -> end.open || end.failure != null);
        return end;
    }

    /** Joins a server that has no secret, with fields from a later version. */
    LinkEnd join() {
        LinkEnd end = dial();
        exchange(end, packet(HELLO, 0, 0, hello(1, 9)));
        exchange(end, packet(JOIN, 0, 0, concat(field(16, new byte[16]), field(17, 1), field(201, 0))));
        return end;
    }

    void exchange(LinkEnd end, byte[] packet) {
        end.send(packet);
        scene.world.runFor(50 * World.MILLIS);
    }

    @Override
    public void close() {
        scene.world.otherLoops.clear();
        links.close();
        fabric.close();
    }

    static List<Integer> types(LinkEnd end) {
        return end.received.stream()
                .filter(packet -> packet.length > 8)
                .map(packet -> (int) packet[8])
                .toList();
    }

    /** The body of a handshake packet that has arrived. */
    static byte[] body(LinkEnd end, int packet) {
        return Arrays.copyOfRange(end.received.get(packet), 32, end.received.get(packet).length);
    }

    static byte[] hello(long oldest, long newest) {
        return hello(oldest, newest, new byte[16]);
    }

    static byte[] hello(long oldest, long newest, byte[] run) {
        return concat(
                field(200, new byte[33]),
                field(1, oldest),
                field(2, newest),
                field(3, 0),
                field(4, run),
                field(5, "stranger".getBytes(StandardCharsets.UTF_8)),
                field(6, 1 << 20));
    }

    static byte[] packet(int type, int index, int size, byte[] body) {
        return buffer(32 + body.length)
                .putLong(0)
                .putShort((short) type)
                .putShort((short) index)
                .putInt(body.length)
                .putLong(size & 0xffffffffL)
                .putLong(0)
                .put(body)
                .array();
    }

    static byte[] field(int tag, long value) {
        return field(tag, buffer(8).putLong(value).array());
    }

    static byte[] field(int tag, byte[] value) {
        return concat(new byte[] {(byte) tag}, counted(value));
    }

    static byte[] counted(byte[] value) {
        return buffer(2 + value.length)
                .putShort((short) value.length)
                .put(value)
                .array();
    }

    static byte[] concat(byte[]... parts) {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        Stream.of(parts).forEach(all::writeBytes);
        return all.toByteArray();
    }

    private static ByteBuffer buffer(int size) {
        return ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
    }
}
