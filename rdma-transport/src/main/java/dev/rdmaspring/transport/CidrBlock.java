package dev.rdmaspring.transport;

import java.math.BigInteger;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A range of IP addresses, such as {@code 192.0.2.0/24}. Immutable. */
public final class CidrBlock {
    private static final byte[] MAPPED = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, -1};
    private static final Pattern FORM =
            Pattern.compile("(\\d{1,3}(?:\\.\\d{1,3}){3}|[\\p{XDigit}.]*:[\\p{XDigit}:.]*)(?:/(\\d{1,3}))?");

    /** Every address of both families, written {@code any}. */
    public static final CidrBlock ANY = new CidrBlock("any", new byte[0], 0);

    private final String text;
    private final byte[] network;
    private final int prefix;

    private CidrBlock(String text, byte[] network, int prefix) {
        this.text = text;
        this.network = network;
        this.prefix = prefix;
    }

    /**
     * Reads a block, a single address, or the word {@code any}. Host names are not accepted.
     *
     * @throws RdmaException if the text is none of those
     */
    public static CidrBlock parse(String text) {
        if (text.strip().equalsIgnoreCase(ANY.text)) {
            return ANY;
        }
        Matcher form = FORM.matcher(text.strip().replace("[", "").replace("]", ""));
        byte[] network = form.matches() ? bytesOf(form.group(1)) : new byte[0];
        if (network.length > 0) {
            int prefix = form.group(2) == null ? 8 * network.length : Integer.parseInt(form.group(2));
            if (prefix <= 8 * network.length) {
                return new CidrBlock(form.group(), network, prefix);
            }
        }
        throw Checks.bad(
                "allowed-peers",
                "'%s' is not an address or a CIDR block.".formatted(text),
                "Write it like 192.0.2.7, 192.0.2.0/24 or 2001:db8::/32, or write any to admit every address.");
    }

    private static byte[] bytesOf(String literal) {
        try {
            // In brackets it is never looked up as a name, and the mapped form gives four bytes.
            return InetAddress.getByName("[" + (literal.contains(":") ? "" : "::ffff:") + literal + "]")
                    .getAddress();
        } catch (UnknownHostException e) {
            return new byte[0];
        }
    }

    /** Whether the address is in the range. A block holds one family, and a mapped address counts as IPv4. */
    public boolean contains(InetAddress address) {
        if (equals(ANY)) {
            return true;
        }
        byte[] bytes = unmapped(address.getAddress());
        return bytes.length == network.length
                && new BigInteger(1, bytes).xor(new BigInteger(1, network)).bitLength() <= 8 * bytes.length - prefix;
    }

    private static byte[] unmapped(byte[] address) {
        return Arrays.mismatch(address, MAPPED) == MAPPED.length
                ? Arrays.copyOfRange(address, MAPPED.length, address.length)
                : address;
    }

    @Override
    public String toString() {
        return text;
    }
}
