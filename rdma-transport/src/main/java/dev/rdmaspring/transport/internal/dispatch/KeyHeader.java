package dev.rdmaspring.transport.internal.dispatch;

import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.internal.wire.Headers;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * Finds the text of a message's key among its encoded {@link Headers}, without decoding them. A peer may send a key's hash
 * with no header, and the text is then empty.
 */
final class KeyHeader {
    private static final byte[] NAME = RdmaCall.KEY_HEADER.getBytes(StandardCharsets.UTF_8);
    private static final int PREFIX = 3;

    private KeyHeader() {}

    /** The text's offset in the high half, and its length in the low. */
    static long locate(Inbound message) {
        byte[] data = message.headerBytes;
        long found = 0;
        for (int at = 0; at < message.headersLength; ) {
            int value = at + PREFIX + (data[at] & 0xff);
            int length = (data[at + 1] & 0xff) | (data[at + 2] & 0xff) << 8;
            if (Arrays.equals(data, at + PREFIX, value, NAME, 0, NAME.length)) {
                found = (long) value << 32 | length;
            }
            at = value + length;
        }
        return found;
    }

    static int offset(long location) {
        return (int) (location >>> 32);
    }

    static int length(long location) {
        return (int) location;
    }
}
