package dev.rdmaspring.transport.internal.link.rdma.diagnosis;

import dev.rdmaspring.transport.internal.verbs.Device;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/** How failures write addresses and GID types. */
public final class Descriptions {

    private Descriptions() {}

    public static String of(InetSocketAddress address) {
        InetAddress host = address.getAddress();
        String text = host == null ? address.getHostString() : host.getHostAddress();
        return (host instanceof Inet6Address ? "[" + text + "]" : text) + ":" + address.getPort();
    }

    public static String of(Device.GidType type) {
        return switch (type) {
            case IB -> "IB";
            case ROCE_V1 -> "RoCE v1";
            case ROCE_V2 -> "RoCE v2";
        };
    }
}
