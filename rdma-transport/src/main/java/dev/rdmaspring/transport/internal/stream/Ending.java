package dev.rdmaspring.transport.internal.stream;

import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.wire.Violation;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How one end has finished its writing.
 *
 * @param reason null if it has completed
 */
record Ending(@Nullable Reason reason, @Nullable String errorCode, String text) {
    static final Ending COMPLETE = new Ending(null, null, "");

    /** In the order of their numbers, from 1. A number from a later version reads as the first. */
    private static final List<Reason> REASONS = List.of(
            Reason.LISTENER, Reason.CONVERSION, Reason.TOO_LARGE, Reason.BACK_PRESSURE, Reason.DRAINING, Reason.DENIED);

    private static final int MAX_CODE = 128;
    private static final int MAX_TEXT = 768;

    /** The payload of its {@code ERROR}. */
    byte[] encode() {
        byte[] code = Text.encode(errorCode == null ? "" : errorCode, MAX_CODE);
        byte[] message = Text.encode(text, MAX_TEXT);
        return ByteBuffer.allocate(2 + code.length + message.length)
                .put((byte) (REASONS.indexOf(reason) + 1))
                .put((byte) code.length)
                .put(code)
                .put(message)
                .array();
    }

    static Ending decode(ByteBuffer payload) {
        int size = payload.remaining();
        Violation.unless(size >= 2 && (payload.get(1) & 0xff) <= size - 2, "a stream's error is malformed");
        int number = payload.get(0);
        int codeLength = payload.get(1) & 0xff;
        return new Ending(
                REASONS.get(number < 1 || number > REASONS.size() ? 0 : number - 1),
                codeLength == 0 ? null : Text.printable(Text.decode(payload, 2, codeLength)),
                Text.printable(Text.decode(payload, 2 + codeLength, size - 2 - codeLength)));
    }
}
