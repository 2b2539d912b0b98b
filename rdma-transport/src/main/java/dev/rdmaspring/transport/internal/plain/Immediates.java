package dev.rdmaspring.transport.internal.plain;

import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.wire.Headers;
import java.util.Map;

/** The header that stands for a raw message's immediate data. */
final class Immediates {
    static final long NONE = -1;

    private Immediates() {}

    static byte[] asHeader(long value) {
        return value == NONE ? Headers.NONE : Headers.encode(Map.of(RdmaCall.IMMEDIATE_HEADER, Long.toString(value)));
    }

    /** Throws {@link NumberFormatException} unless it is absent or fits 32 bits, signed or not. */
    static long of(Outbound descriptor) {
        if (descriptor.headersLength == 0) {
            return NONE;
        }
        String text = descriptor.headers().get(RdmaCall.IMMEDIATE_HEADER);
        if (text == null) {
            return NONE;
        }
        long value = text.matches("0[xX]\\p{XDigit}+") ? Long.decode(text) : Long.parseLong(text);
        if (value < Integer.MIN_VALUE || value >= 1L << 32) {
            throw new NumberFormatException(text);
        }
        return value & 0xFFFF_FFFFL;
    }

    static boolean isValid(Outbound descriptor) {
        try {
            return of(descriptor) >= NONE;
        } catch (NumberFormatException e) {
            return false;
        }
    }
}
