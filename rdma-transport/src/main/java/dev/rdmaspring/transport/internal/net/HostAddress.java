package dev.rdmaspring.transport.internal.net;

import dev.rdmaspring.transport.CidrBlock;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.List;

/** An address of this host, with the subnet that its interface is on. */
public record HostAddress(InetAddress address, CidrBlock subnet) {
    /** An interface whose prefix would take in the whole world, as some tunnels' do, stands only for its address. */
    public static HostAddress of(InetAddress address, int prefixLength) {
        int bits = Byte.SIZE * address.getAddress().length;
        String unscoped = address.getHostAddress().replaceFirst("%.*", "");
        return new HostAddress(
                address,
                CidrBlock.parse(unscoped + "/" + (prefixLength > 0 && prefixLength <= bits ? prefixLength : bits)));
    }

    /** Asks the kernel, which is slow. */
    public static List<HostAddress> ofInterfaces() {
        try {
            return NetworkInterface.networkInterfaces()
                    .flatMap(each -> each.getInterfaceAddresses().stream())
                    .map(each -> of(each.getAddress(), each.getNetworkPrefixLength()))
                    .toList();
        } catch (SocketException noInterfaces) {
            return List.of();
        }
    }
}
