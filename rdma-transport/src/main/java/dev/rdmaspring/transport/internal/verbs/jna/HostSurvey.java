package dev.rdmaspring.transport.internal.verbs.jna;

import dev.rdmaspring.transport.internal.dispatch.Route;
import dev.rdmaspring.transport.internal.verbs.Device;
import dev.rdmaspring.transport.internal.verbs.Survey;
import java.math.BigInteger;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the neighbour table, the main routing table and port counters from procfs and sysfs, each at most once. */
final class HostSurvey implements Survey {
    private static final String UNRESOLVED = "0x0";

    private final Sysfs sysfs;
    private final Function<InetAddress, Optional<String>> interfaceOf;
    private final Map<Path, Optional<String>> files = new HashMap<>();
    private final Map<InetAddress, Optional<String>> interfaces = new HashMap<>();

    private final Map<String, Optional<String>> owners = new HashMap<>();
    private @Nullable List<String> names;

    HostSurvey() {
        this(Sysfs.HOST, HostSurvey::interfaceWith);
    }

    HostSurvey(Sysfs sysfs, Function<InetAddress, Optional<String>> interfaceOf) {
        this.sysfs = sysfs;
        this.interfaceOf = interfaceOf;
    }

    @Override
    public Optional<NextHop> nextHop(InetAddress local, InetAddress peer) {
        try {
            return interfaces
                    .computeIfAbsent(local, interfaceOf)
                    .flatMap(via -> neighbour(via, peer).or(() -> route(via, peer)));
        } catch (IllegalArgumentException | IndexOutOfBoundsException unknownFormat) {
            return Optional.empty();
        }
    }

    /** Only IPv4 neighbours are in procfs. The columns: address, type, flags, link address, mask, interface. */
    private Optional<NextHop> neighbour(String via, InetAddress peer) {
        String start = peer.getHostAddress() + " ";
        return table("arp")
                .filter(line -> line.startsWith(start))
                .map(HostSurvey::columns)
                .filter(row -> row.get(5).equals(via) && !row.get(2).equals(UNRESOLVED))
                .<NextHop>map(row -> new Neighbour(
                        via,
                        row.get(3),
                        owners.computeIfAbsent(row.get(3), this::ownerOf).orElse(null)))
                .findFirst();
    }

    private Optional<String> ownerOf(String linkAddress) {
        Path folder = sysfs.root().resolve("class/net");
        if (names == null) {
            names = Sysfs.list(folder).sorted().toList();
        }
        return names.stream()
                .filter(name ->
                        read(folder.resolve(name + "/address")).orElse("").equals(linkAddress))
                .findFirst();
    }

    private Optional<NextHop> route(String via, InetAddress peer) {
        boolean v4 = peer instanceof Inet4Address;
        return table(v4 ? "route" : "ipv6_route")
                .map(HostSurvey::columns)
                .filter(row -> row.get(v4 ? 0 : 9).equals(via))
                .map(row -> v4
                        ? new Entry(
                                ipv4(row.get(1)),
                                Integer.bitCount(Integer.parseUnsignedInt(row.get(7), 16)),
                                ipv4(row.get(2)))
                        : new Entry(ipv6(row.get(0)), Integer.parseInt(row.get(1), 16), ipv6(row.get(4))))
                .filter(entry -> entry.covers(peer))
                .max(Comparator.comparingInt(Entry::length))
                .map(entry -> new Route(via, entry.gateway.isAnyLocalAddress() ? null : entry.gateway));
    }

    @Override
    public Optional<Device.GidType> roceMode(String device, int port) {
        return sysfs.defaultRoceMode(device, port)
                .map(mode -> mode.endsWith("v1") ? Device.GidType.ROCE_V1 : Device.GidType.ROCE_V2);
    }

    @Override
    public Optional<Packets> packets(String device, int port) {
        Path folder = sysfs.port(device, port);
        // Soft-RoCE has only the second pair.
        return packets(folder.resolve("counters"), "port_xmit_packets", "port_rcv_packets")
                .or(() -> packets(folder.resolve("hw_counters"), "sent_pkts", "rcvd_pkts"));
    }

    private Optional<Packets> packets(Path folder, String sent, String received) {
        return count(folder.resolve(sent))
                .flatMap(out -> count(folder.resolve(received)).map(in -> new Packets(out, in)));
    }

    private Optional<Long> count(Path file) {
        return read(file).filter(text -> text.matches("\\d{1,18}")).map(Long::valueOf);
    }

    @Override
    public Optional<TcpProbe> probeTcp(InetAddress local, InetSocketAddress peer) {
        return SocketTcpProbe.start(local, peer);
    }

    private Stream<String> table(String name) {
        return read(sysfs.root().resolveSibling("proc/self/net/" + name))
                .orElse("")
                .lines();
    }

    private Optional<String> read(Path file) {
        return files.computeIfAbsent(file, Sysfs::read);
    }

    private static List<String> columns(String line) {
        return List.of(line.split("\\s+"));
    }

    /** The kernel prints the address as a number in the host's byte order. */
    private static InetAddress ipv4(String hex) {
        return address(ByteBuffer.allocate(4)
                .order(ByteOrder.nativeOrder())
                .putInt(Integer.parseUnsignedInt(hex, 16))
                .array());
    }

    private static InetAddress ipv6(String hex) {
        return address(HexFormat.of().parseHex(hex));
    }

    private static InetAddress address(byte[] bytes) {
        try {
            return InetAddress.getByAddress(bytes);
        } catch (java.net.UnknownHostException e) {
            throw new IllegalArgumentException(e);
        }
    }

    private static Optional<String> interfaceWith(InetAddress address) {
        try {
            return Optional.ofNullable(NetworkInterface.getByInetAddress(address))
                    .map(found -> (found.getParent() == null ? found : found.getParent()).getName());
        } catch (SocketException gone) {
            return Optional.empty();
        }
    }

    private record Entry(InetAddress network, int length, InetAddress gateway) {
        boolean covers(InetAddress address) {
            BigInteger difference =
                    new BigInteger(1, network.getAddress()).xor(new BigInteger(1, address.getAddress()));
            return difference.bitLength() <= 8 * address.getAddress().length - length;
        }
    }
}
