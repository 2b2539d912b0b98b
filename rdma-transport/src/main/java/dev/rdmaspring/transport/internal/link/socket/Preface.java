package dev.rdmaspring.transport.internal.link.socket;

import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.internal.link.ClientHello;
import dev.rdmaspring.transport.internal.link.Text;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SocketChannel;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The first bytes in each direction of a TCP link: magic, version, verdict, two spare bytes and the affinity. */
final class Preface {
    static final int SIZE = 12;

    /** "RDMT" */
    private static final int MAGIC = 0x544d4452;

    private static final byte VERSION = 1;
    private static final byte ACCEPTED = 0;
    private static final byte REFUSED = 1;
    private static final byte NEEDS_TLS = 2;
    private static final int MAX_REASON = 255;

    private Preface() {}

    static void write(ByteBuffer buffer, int affinity) {
        buffer.putInt(MAGIC).put(VERSION).put(ACCEPTED).putShort((short) 0).putInt(affinity);
    }

    /** Tells the peer why, if that can be done at once, and closes the channel. */
    static void refuse(SocketChannel channel, RdmaFailure refusal) {
        refuse(channel, REFUSED, refusal.description());
    }

    private static void refuse(SocketChannel channel, byte verdict, String why) {
        byte[] reason = Text.encode(why, MAX_REASON);
        ByteBuffer buffer = ByteBuffer.allocate(SIZE + MAX_REASON).order(ByteOrder.LITTLE_ENDIAN);
        buffer.putInt(MAGIC)
                .put(VERSION)
                .put(verdict)
                .putShort((short) 0)
                .putInt(0)
                .put(reason)
                .flip();
        try (channel) {
            channel.configureBlocking(false);
            channel.write(buffer);
        } catch (IOException e) {
            // The peer has gone, and needs no reason.
        }
    }

    /** Whether the first bytes of a stream agree with those of a preface. */
    static boolean mayBegin(ByteBuffer buffer, int available) {
        return IntStream.range(0, Math.min(available, Integer.BYTES))
                .allMatch(at -> buffer.get(at) == (byte) (MAGIC >> (Byte.SIZE * at)));
    }

    /** An end with TLS has got a preface. That is a refusal of its address, or comes from an end that has no TLS. */
    static RdmaFailure answerUnderTls(SocketChannel channel, ByteBuffer buffer, int available, InetSocketAddress peer) {
        RdmaFailure refusal = check(buffer, available, peer);
        if (refusal != null) {
            return refusal;
        }
        refuse(channel, NEEDS_TLS, "It needs TLS.");
        return ClientHello.mismatch(Text.address(peer), true);
    }

    /** Returns why the link cannot be used, or null if it can. */
    static @Nullable RdmaFailure check(ByteBuffer buffer, int available, InetSocketAddress peer) {
        if (ClientHello.beginsAt(buffer, 0) || (buffer.getInt(0) == MAGIC && buffer.get(5) == NEEDS_TLS)) {
            return ClientHello.mismatch(Text.address(peer), false);
        }
        if (buffer.getInt(0) != MAGIC || buffer.get(4) == 0) {
            return new RdmaFailure(
                    RdmaFailure.Stage.HANDSHAKE,
                    RdmaFailure.Cause.INCOMPATIBLE,
                    "%s speaks another protocol.".formatted(Text.address(peer)),
                    "Check that the port belongs to an RDMA endpoint.");
        }
        if (buffer.get(5) != ACCEPTED) {
            String reason = Text.decode(buffer, SIZE, Math.min(available - SIZE, MAX_REASON));
            return new RdmaFailure(
                    RdmaFailure.Stage.CONNECT,
                    RdmaFailure.Cause.REFUSED,
                    "%s refused the connection: %s".formatted(Text.address(peer), Text.printable(reason)),
                    "See the peer's settings and log.");
        }
        return null;
    }

    static int affinityOf(ByteBuffer preface) {
        return preface.getInt(SIZE - Integer.BYTES);
    }
}
