package dev.rdmaspring.transport.internal.link.socket;

import static dev.rdmaspring.transport.fuzz.Findings.require;

import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.fuzz.Findings;
import dev.rdmaspring.transport.fuzz.Input;
import dev.rdmaspring.transport.fuzz.Wire;
import dev.rdmaspring.transport.internal.link.LinkEnd;
import dev.rdmaspring.transport.internal.link.LinkRig;
import dev.rdmaspring.transport.internal.simulator.ManualLoop;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/**
 * Fuzzes the socket link's preface and framing. Two links, which share their loop's buffer, read streams in pieces of any
 * size. Each must deliver what a plain reading of its whole stream gives.
 */
public final class SocketTarget {
    private static final byte[] PREFACE = {'R', 'D', 'M', 'T', 1, 0, 0, 0, 0, 0, 0, 0};
    private static final int MAX_PACKET = 65_536;
    private static final byte[] NOISE = new byte[MAX_PACKET + 256];
    /** Kept between runs, since its buffers are large. Every run leaves it with no links. */
    private static final SocketLinks LINKS = new SocketLinks(new ManualLoop(() -> 0, 1));

    static {
        new SplittableRandom(1).nextBytes(NOISE);
    }

    private final byte[] stream;
    private final StubChannel channel;
    private final SocketLink link = LINKS.add(new InetSocketAddress(InetAddress.getLoopbackAddress(), 1), 0, false);
    private final LinkEnd end = new LinkEnd();
    /** The count of packets after which the handler closes the link. */
    private final int wanted;

    private SocketTarget(Input in) throws ReflectiveOperationException {
        java.io.ByteArrayOutputStream out = new java.io.ByteArrayOutputStream();
        out.writeBytes(in.spoil(PREFACE, 4));
        for (int packets = in.below(16); packets > 0; packets--) {
            int length = 1 + in.size(MAX_PACKET - 1);
            out.writeBytes(in.spoil(Wire.wrap(new byte[4]).putInt(length).array(), 16));
            out.write(NOISE, in.below(256), length);
        }
        stream = in.spoil(out.toByteArray(), 8);
        channel = new StubChannel(stream);
        wanted = in.oneIn(8) ? 1 + in.below(4) : Integer.MAX_VALUE;
        end.link = link;
        end.onPacket = packet -> {
            if (end.received.size() == wanted) {
                end.close();
            }
        };
        // No selector takes a stub, so this does the rest of what adopting a channel does.
        set("channel", channel);
        set("handler", end);
        java.lang.reflect.Method greet =
                SocketLink.class.getDeclaredMethod("greet", java.nio.channels.SocketChannel.class);
        greet.setAccessible(true);
        greet.invoke(link, channel);
    }

    private void set(String name, Object value) throws ReflectiveOperationException {
        java.lang.reflect.Field field = SocketLink.class.getDeclaredField(name);
        field.setAccessible(true);
        field.set(link, value);
    }

    public static void fuzzerTestOneInput(byte[] data) throws ReflectiveOperationException {
        run(data);
    }

    /** Returns the names of the states that it reached. */
    public static List<String> run(byte[] data) throws ReflectiveOperationException {
        Input in = new Input(data);
        List<SocketTarget> both = List.of(new SocketTarget(in), new SocketTarget(in));
        while (in.hasMore() && both.stream().anyMatch(target -> target.channel.isOpen())) {
            SocketTarget target = in.pick(both);
            target.channel.arrive(in.size(4 * MAX_PACKET));
            target.link.onReady();
        }
        return both.stream().flatMap(SocketTarget::finish).toList();
    }

    private Stream<String> finish() {
        channel.arrive(stream.length);
        for (int reads = 0; channel.isOpen(); reads++) {
            require(reads < 100, "the link ends with its stream");
            link.onReady();
        }
        List<byte[]> packets = new ArrayList<>();
        Cause cause = read(Wire.wrap(stream), packets);
        LinkRig.assertSame(end.received, packets);
        Findings.requireClean(end.failure);
        require(cause == (end.failure == null ? null : end.failure.cause()), "the link ends with " + cause);
        return Stream.of(packets.isEmpty() ? "silence" : "delivery", String.valueOf(cause));
    }

    /** The wire format's own reading: collects the packets, and returns how the link ends, or null if we close it. */
    private Cause read(ByteBuffer bytes, List<byte[]> packets) {
        if (bytes.remaining() < PREFACE.length) {
            return Cause.PEER_CLOSED;
        }
        if (!Arrays.equals(stream, 0, 4, PREFACE, 0, 4) || stream[4] == 0) {
            return Cause.INCOMPATIBLE;
        }
        if (stream[5] != 0) {
            return Cause.REFUSED;
        }
        bytes.position(PREFACE.length);
        while (packets.size() < wanted && bytes.remaining() >= 4) {
            int length = bytes.getInt();
            if (length < 1 || length > MAX_PACKET) {
                return Cause.PROTOCOL_VIOLATION;
            }
            if (length > bytes.remaining()) {
                break;
            }
            byte[] packet = new byte[length];
            bytes.get(packet);
            packets.add(packet);
        }
        return packets.size() == wanted ? null : Cause.PEER_CLOSED;
    }
}
