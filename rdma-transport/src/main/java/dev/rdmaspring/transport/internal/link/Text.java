package dev.rdmaspring.transport.internal.link;

import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** Text that goes to peers or comes from them. */
public final class Text {
    private Text() {}

    /** UTF-8, cut at a character so that it fits. */
    public static byte[] encode(String text, int maxBytes) {
        ByteBuffer buffer = ByteBuffer.allocate(maxBytes);
        StandardCharsets.UTF_8
                .newEncoder()
                .onMalformedInput(java.nio.charset.CodingErrorAction.REPLACE)
                .encode(java.nio.CharBuffer.wrap(text), buffer, true);
        return Arrays.copyOf(buffer.array(), buffer.position());
    }

    /** Reads UTF-8 without moving the buffer's position. */
    public static String decode(ByteBuffer buffer, int offset, int length) {
        byte[] bytes = new byte[length];
        buffer.get(offset, bytes);
        return new String(bytes, StandardCharsets.UTF_8);
    }

    /** Replaces the characters with which a peer could forge a log line or steer a terminal. */
    public static String printable(String text) {
        return text.replaceAll("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]", "?");
    }

    /** As a user would write it in the settings. */
    public static String address(InetSocketAddress address) {
        String host = address.getHostString();
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + address.getPort();
    }

    /** As {@link #address}, but never by a name, which several hosts may share. */
    public static String numericAddress(InetSocketAddress address) {
        return address.isUnresolved()
                ? address(address)
                : address(
                        InetSocketAddress.createUnresolved(address.getAddress().getHostAddress(), address.getPort()));
    }
}
