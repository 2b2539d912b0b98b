package dev.rdmaspring.transport.internal.link;

import dev.rdmaspring.transport.RdmaFailure;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What ends that have no keys know of the first TLS record. Over TCP it takes the place of the preface, so it carries the affinity. */
public final class ClientHello {
    public static final byte RECORD_TYPE = 22;
    public static final String PROTOCOL = "rdma-spring/1";

    private static final int HEADER_SIZE = 5;
    private static final int MAX_CONTENT = 16 << 10;
    private static final String AFFINITY = "rdma-affinity/";
    private static final Pattern WITH_AFFINITY = Pattern.compile(AFFINITY + "(\\p{XDigit}{8})");

    private ClientHello() {}

    /** The names that a dialler offers by ALPN. */
    public static String[] protocols(int affinity) {
        return new String[] {PROTOCOL, AFFINITY + HexFormat.of().toHexDigits(affinity)};
    }

    /** Whether one begins at that index, where the buffer has at least two bytes. */
    public static boolean beginsAt(ByteBuffer buffer, int at) {
        return buffer.get(at) == RECORD_TYPE && buffer.get(at + 1) == 3;
    }

    /** The size of the record that the buffer begins with. */
    public static int size(ByteBuffer buffer) {
        return HEADER_SIZE + Math.min(MAX_CONTENT, (buffer.get(3) & 0xff) << 8 | (buffer.get(4) & 0xff));
    }

    /** 0 for a client of another kind. */
    public static int affinityOf(byte[] record) {
        Matcher found = WITH_AFFINITY.matcher(new String(record, StandardCharsets.ISO_8859_1));
        return found.find() ? HexFormat.fromHexDigits(found.group(1)) : 0;
    }

    /** The failure of a connection on which only one end has TLS. */
    public static RdmaFailure mismatch(String peer, boolean thisEndHasIt) {
        return new RdmaFailure(
                        RdmaFailure.Stage.HANDSHAKE,
                        RdmaFailure.Cause.TLS_MISMATCH,
                        thisEndHasIt
                                ? "This end has TLS, and %s does not.".formatted(peer)
                                : "%s has TLS, and this end does not.".formatted(peer),
                        "Set ssl.bundle on both ends. An end with TLS never talks to one without.")
                .about("ssl.bundle");
    }
}
