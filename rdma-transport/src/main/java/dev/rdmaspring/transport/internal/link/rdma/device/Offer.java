package dev.rdmaspring.transport.internal.link.rdma.device;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.Refusal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The private data of a connect request or an accept.
 *
 * @param mtu the MTU of the sender's port or, if smaller, of its route, in bytes
 * @param bufferSize the size of its receive buffers
 * @param bufferCount how many it has posted, which are the other end's first credits
 * @param affinity the same for all links of one run of the dialling end
 */
public record Offer(int mtu, int bufferSize, int bufferCount, int affinity) {
    private static final int LENGTH = 20;

    public byte[] encode() {
        return ByteBuffer.allocate(LENGTH)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(Refusal.MAGIC)
                .put((byte) Refusal.VERSION)
                .put((byte) LENGTH)
                .putShort((short) mtu)
                .putInt(bufferSize)
                .putInt(bufferCount)
                .putInt(affinity)
                .array();
    }

    /** The private data of a datagram port's look-ups and answers: only the magic number and the version. */
    public static byte[] forDatagrams() {
        return ByteBuffer.allocate(5)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(Refusal.MAGIC)
                .put((byte) Refusal.VERSION)
                .array();
    }

    /** Refuses a peer whose private data shows that it has the other framing. */
    public static void checkFraming(EndpointSettings settings, byte[] data) {
        boolean framed = data.length >= Integer.BYTES
                && ByteBuffer.wrap(data).order(ByteOrder.LITTLE_ENDIAN).getInt() == Refusal.MAGIC;
        if (framed == (settings.framing() == Framing.RAW)) {
            throw new RdmaException(new RdmaFailure(
                            RdmaFailure.Stage.CONNECT,
                            RdmaFailure.Cause.INCOMPATIBLE,
                            "One end has message framing, and the other is raw or another program: its private data lacks the magic number.",
                            "Give both ends the same framing. A peer written against plain verbs needs framing raw.")
                    .about("framing"));
        }
    }

    /** Reads and checks a peer's offer, skipping what later releases may append. */
    public static Offer decode(byte[] data) {
        ByteBuffer in = ByteBuffer.wrap(data).order(ByteOrder.LITTLE_ENDIAN);
        if (data.length < LENGTH || in.getInt() != Refusal.MAGIC) {
            throw incompatible("The private data does not start with this transport's magic number.");
        }
        int version = Byte.toUnsignedInt(in.get());
        if (version != Refusal.VERSION) {
            throw incompatible(
                    "Link version %d was offered to an end that speaks %d.".formatted(version, Refusal.VERSION));
        }
        int length = Byte.toUnsignedInt(in.get());
        Offer offer = new Offer(Short.toUnsignedInt(in.getShort()), in.getInt(), in.getInt(), in.getInt());
        if (length < LENGTH || length > data.length || !offer.isInRange()) {
            throw incompatible("The private data is out of range: length %d, MTU %d, %d buffers of %d bytes."
                    .formatted(length, offer.mtu, offer.bufferCount, offer.bufferSize));
        }
        return offer;
    }

    private boolean isInRange() {
        return Integer.bitCount(mtu) == 1
                && mtu >= 256
                && mtu <= 4096
                && bufferSize >= 1024
                && bufferCount >= 4
                && bufferCount <= 0xFFFF;
    }

    private static RdmaException incompatible(String description) {
        return new RdmaException(new RdmaFailure(
                RdmaFailure.Stage.CONNECT,
                RdmaFailure.Cause.INCOMPATIBLE,
                description,
                "Check that both ends of this port run compatible releases of this transport."));
    }
}
