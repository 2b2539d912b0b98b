package dev.rdmaspring.transport.internal.link.rdma.diagnosis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.rdmaspring.transport.RdmaFailure;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The private data of a reject: our magic number, a reason and a sentence. */
public final class Refusal {
    /** "RDSP" on the wire, with which all our private data starts. */
    public static final int MAGIC = 0x50534452;

    public static final int VERSION = 1;

    /** The room in the answer to a look-up, which is less than in a reject. */
    public static final int IN_LOOKUP = 136;

    private static final int HEADER = 7;
    public static final int LARGEST = 148;
    private static final int REFUSED = 1;
    private static final int INCOMPATIBLE = 2;
    private static final int OUT_OF_RESOURCES = 3;

    private Refusal() {}

    public static byte[] encode(RdmaFailure failure) {
        return encode(failure, LARGEST);
    }

    public static byte[] encode(RdmaFailure failure, int room) {
        int reason = switch (failure.cause()) {
            case INCOMPATIBLE -> INCOMPATIBLE;
            case LOCKED_MEMORY, OUT_OF_RESOURCES -> OUT_OF_RESOURCES;
            default -> REFUSED;
        };
        ByteBuffer out = ByteBuffer.allocate(room).order(ByteOrder.LITTLE_ENDIAN);
        // The encoder stops at the last whole character that fits.
        UTF_8.newEncoder().encode(CharBuffer.wrap(failure.description()), out.position(HEADER), true);
        int length = out.position();
        out.rewind().putInt(MAGIC).put((byte) VERSION).put((byte) length).put((byte) reason);
        return Arrays.copyOf(out.array(), length);
    }

    /** What the peer said, or null if the data is not ours. */
    static @Nullable RdmaFailure decode(byte[] data, String peer) {
        ByteBuffer in = ByteBuffer.wrap(data).order(ByteOrder.LITTLE_ENDIAN);
        if (data.length < HEADER || in.getInt(0) != MAGIC) {
            return null;
        }
        int length = Math.max(HEADER, Math.min(data.length, Byte.toUnsignedInt(data[5])));
        String text = new String(data, HEADER, length - HEADER, UTF_8).replaceAll("[\\p{C}\\p{Zl}\\p{Zp}]", "?");
        RdmaFailure.Cause cause = switch (data[6]) {
            case INCOMPATIBLE -> RdmaFailure.Cause.INCOMPATIBLE;
            case OUT_OF_RESOURCES -> RdmaFailure.Cause.OUT_OF_RESOURCES;
            default -> RdmaFailure.Cause.REFUSED;
        };
        return new RdmaFailure(
                RdmaFailure.Stage.CONNECT,
                cause,
                "%s rejected the connection, saying: \"%s\"".formatted(peer, text),
                "The peer's log and health have the remedy.");
    }
}
