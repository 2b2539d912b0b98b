package dev.rdmaspring.transport.internal.link.rdma.datagram;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * The 40 bytes before a received datagram. RoCE v2 over IPv4 puts an IPv4 header in the second half and leaves the first
 * undefined; everything else has the shape of an IPv6 header.
 */
final class RoutingHeader {
    static final int SIZE = 40;

    private static final int IP4 = 20;
    private static final int UDP = 17;

    private final byte[] bytes = new byte[SIZE];
    private final byte[] previous = new byte[SIZE];
    private InetAddress source = InetAddress.getLoopbackAddress();
    private InetAddress destination = source;
    private boolean ip4;

    /** Reads a header. It allocates only when an address differs from the last one. */
    void read(ByteBuffer memory, int offset) {
        boolean wasIp4 = ip4;
        System.arraycopy(bytes, 0, previous, 0, SIZE);
        memory.get(offset, bytes);
        ip4 = (bytes[0] & 0xF0) != 0x60 || (bytes[IP4] == 0x45 && isChecksumRight());
        int start = ip4 ? IP4 + 12 : 8;
        if (ip4 != wasIp4 || !Arrays.equals(bytes, start, SIZE, previous, start, SIZE)) {
            int middle = (start + SIZE) / 2;
            source = address(start, middle);
            destination = address(middle, SIZE);
        }
    }

    InetAddress source() {
        return source;
    }

    InetAddress destination() {
        return destination;
    }

    boolean isRoceV2() {
        return ip4 || bytes[6] == UDP;
    }

    int trafficClass() {
        return ip4 ? bytes[IP4 + 1] & 0xFF : (bytes[0] & 0xF) << 4 | (bytes[1] & 0xF0) >> 4;
    }

    private boolean isChecksumRight() {
        int sum = 0;
        for (int at = IP4; at < SIZE; at += 2) {
            sum += (bytes[at] & 0xFF) << 8 | (bytes[at + 1] & 0xFF);
        }
        return sum % 0xFFFF == 0;
    }

    private InetAddress address(int from, int to) {
        try {
            return InetAddress.getByAddress(Arrays.copyOfRange(bytes, from, to));
        } catch (UnknownHostException e) {
            throw new IllegalStateException("An address has 4 or 16 bytes", e);
        }
    }
}
