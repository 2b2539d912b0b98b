package dev.rdmaspring.transport.internal.link.rdma;

import dev.rdmaspring.transport.PortSpace;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.internal.net.HostAddress;
import dev.rdmaspring.transport.internal.verbs.CmId;
import dev.rdmaspring.transport.internal.verbs.Device;
import dev.rdmaspring.transport.internal.verbs.EventChannel;
import dev.rdmaspring.transport.internal.verbs.Remedies;
import dev.rdmaspring.transport.internal.verbs.Verbs;
import dev.rdmaspring.transport.internal.verbs.VerbsException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Turns the addresses that people write into ones that the connection manager can bind and dial. */
final class Addresses {
    static final InetAddress ANY = new InetSocketAddress("0.0.0.0", 0).getAddress();

    private static final int GID_PREFIX_BITS = 64;

    private final Verbs verbs;
    private final EventChannel channel;

    Addresses(Verbs verbs, EventChannel channel) {
        this.verbs = verbs;
        this.channel = channel;
    }

    /** What to dial, and what to bind first; with no source the route decides. */
    record Route(@Nullable InetSocketAddress source, InetSocketAddress remote) {}

    /** An address of this host with a device behind it. */
    record Home(InetAddress address, Device device, int port) {}

    static String describe(InetSocketAddress address) {
        InetAddress host = address.getAddress();
        String text = host == null ? address.getHostString() : host.getHostAddress();
        return (host instanceof Inet6Address ? "[" + text + "]" : text) + ":" + address.getPort();
    }

    private boolean isLocal(InetAddress address) {
        return isThisHost(address) || verbs.hostAddresses().contains(address);
    }

    /** The host's IP subnets, and the InfiniBand subnets of these devices, where a datagram's source is a GID. */
    static List<HostAddress> subnets(Verbs verbs, Collection<Device> devices) {
        List<HostAddress> subnets = new ArrayList<>(verbs.hostSubnets());
        for (Device device : devices) {
            Teardown.courtesy(() -> IntStream.rangeClosed(1, device.limits().ports())
                    .filter(port -> device.port(port).isInfiniBand())
                    .mapToObj(device::gids)
                    .flatMap(List::stream)
                    .forEach(gid -> subnets.add(HostAddress.of(gid.address(), GID_PREFIX_BITS))));
        }
        return subnets;
    }

    /** Binds the id, and explains a failure as one of that setting. */
    void bind(CmId id, InetSocketAddress address, String setting) {
        checkResolved(address, Stage.BIND, setting);
        try {
            id.bind(address);
        } catch (VerbsException e) {
            RdmaFailure failure = SetupFailures.bind(e, address, isLocal(address.getAddress()), this::describeHomes);
            throw new RdmaException(failure.about(setting), e);
        }
        if (!isThisHost(address.getAddress()) && id.device() == null) {
            throw new RdmaException(Remedies.noGuid(
                    Stage.BIND, "the device behind " + address.getAddress().getHostAddress()));
        }
    }

    Route route(@Nullable InetSocketAddress local, InetSocketAddress remote, DevicePin pin) {
        checkResolved(remote, Stage.RESOLVE_ADDRESS, "connect");
        InetAddress target = remote.getAddress();
        int port = 0;
        InetAddress source = null;
        if (local != null) {
            checkResolved(local, Stage.BIND, "local-address");
            port = local.getPort();
            source = isThisHost(local.getAddress()) ? null : local.getAddress();
        }
        boolean choose = pin.isSet() || isThisHost(target);
        if (source == null && !choose && !verbs.devicesWithoutGuid().isEmpty()) {
            // Before release 56, librdmacm crashes when a route leads to such a device. Binding first finds it out
            // safely.
            source = verbs.sourceFor(target);
            choose = true;
        }
        if (source == null && choose) {
            source = pinned(pin, Stage.RESOLVE_ADDRESS).stream()
                    .max(Comparator.comparingInt(home -> fitness(home, target)))
                    .orElseThrow()
                    .address();
        }
        if (source == null) {
            return new Route(port == 0 ? null : new InetSocketAddress(wildcardLike(target), port), remote);
        }
        if (isThisHost(target)) {
            // The kernel cannot always dial loopback, but it can dial a device's own address.
            return new Route(new InetSocketAddress(source, port), new InetSocketAddress(source, remote.getPort()));
        }
        if (source.getAddress().length != target.getAddress().length) {
            throw new RdmaException(new RdmaFailure(
                    Stage.RESOLVE_ADDRESS,
                    Cause.BAD_ADDRESS,
                    "%s cannot be dialled from %s: one is IPv4 and the other IPv6."
                            .formatted(describe(remote), source.getHostAddress()),
                    "Use one family in connect, local-address and the device's gid-index."));
        }
        return new Route(new InetSocketAddress(source, port), remote);
    }

    /** What to bind so that a join has a device: the given address, or else the best of the host's. */
    InetSocketAddress homeOfGroup(@Nullable InetSocketAddress local, InetAddress group, DevicePin pin) {
        if (local != null && !isThisHost(local.getAddress())) {
            return local;
        }
        return new InetSocketAddress(
                pinned(pin, Stage.BIND).stream()
                        .max(Comparator.comparingInt(home -> fitness(home, group)))
                        .orElseThrow()
                        .address(),
                0);
    }

    /** The kernel lets a wildcard bind in the IPoIB port space on any device, and then takes no request. */
    void checkInfiniBand(InetAddress address, DevicePin pin) {
        List<Home> homes = behind(address, pin);
        if (!homes.isEmpty()
                && homes.stream().noneMatch(home -> home.device.port(home.port).isInfiniBand())) {
            throw new RdmaException(new RdmaFailure(
                            Stage.BIND,
                            Cause.BAD_SETTING,
                            "The ipoib port space shares the keys and groups of IP over InfiniBand, and these are RoCE: %s."
                                    .formatted(describe(homes)),
                            "Use port-space udp.")
                    .about("port-space"));
        }
    }

    /** For a datagram port that admits by address. */
    void checkSendersAreKnown(InetAddress address, DevicePin pin) {
        if (behind(address, pin).stream()
                .anyMatch(home -> home.device.port(home.port).isInfiniBand())) {
            throw new RdmaException(new RdmaFailure(
                            Stage.BIND,
                            Cause.BAD_SETTING,
                            "On InfiniBand a datagram has no IP address, so neither allowed-peers nor loopback can keep senders out.",
                            "Listen on a device's address with no allowed-peers, and use a partition; or use qp-type rc or uc.")
                    .about("listen"));
        }
    }

    private List<Home> behind(InetAddress address, DevicePin pin) {
        return pinned(pin, Stage.BIND).stream()
                .filter(home -> isThisHost(address) || home.address.equals(address))
                .toList();
    }

    /** The addresses that fit the pin; at least one. */
    List<Home> pinned(DevicePin pin, Stage stage) {
        List<Home> homes = homes();
        List<Home> fitting = homes.stream().filter(pin::fits).toList();
        if (fitting.isEmpty()) {
            throw new RdmaException(verbs.devicesWithoutGuid().stream()
                    .filter(pin::allows)
                    .filter(name -> homes.stream().noneMatch(home -> pin.allows(home.device.name())))
                    .findFirst()
                    .map(name -> Remedies.noGuid(stage, name).onDevice(name))
                    .orElseGet(() -> pin.nothingFits(stage, verbs.deviceNames(), homes)));
        }
        return fitting;
    }

    static String describe(List<Home> homes) {
        return homes.isEmpty()
                ? "none"
                : homes.stream()
                        .map(home -> "%s on %s port %d"
                                .formatted(home.address.getHostAddress(), home.device.name(), home.port))
                        .collect(Collectors.joining(", "));
    }

    /** For an address whose route leads to no device. */
    RdmaFailure withHomes(RdmaFailure failure) {
        try {
            return failure.withEvidence(List.of("Addresses with an RDMA device: %s.".formatted(describeHomes())));
        } catch (VerbsException e) {
            return failure;
        }
    }

    private String describeHomes() {
        return describe(homes());
    }

    /** Asks by binding, since on InfiniBand the GID table holds no IP addresses. */
    private List<Home> homes() {
        List<Home> homes = new ArrayList<>();
        for (InetAddress address : verbs.hostAddresses()) {
            if (!isThisHost(address)) {
                try (CmId probe = channel.createId(PortSpace.TCP, QpType.RC)) {
                    Device device = deviceBehind(probe, address);
                    if (device != null) {
                        homes.add(new Home(address, device, probe.port()));
                    }
                }
            }
        }
        return homes;
    }

    private static @Nullable Device deviceBehind(CmId probe, InetAddress address) {
        try {
            probe.bind(new InetSocketAddress(address, 0));
            return probe.device();
        } catch (VerbsException e) {
            return null;
        }
    }

    /** Ranks a source: a live port, then the target's family, then its scope, then the longest shared prefix. */
    private static int fitness(Home home, InetAddress target) {
        byte[] ours = home.address.getAddress();
        byte[] theirs = target.getAddress();
        boolean local = isThisHost(target);
        int score = home.device.port(home.port).isActive() ? 1024 : 0;
        // An IPv6 listener on this host also takes IPv4, which is better than a link-local address.
        score += home.address.isLinkLocalAddress() == target.isLinkLocalAddress() ? (local ? 512 : 256) : 0;
        if (ours.length == theirs.length) {
            score += local ? 256 : 512 + sharedBits(ours, theirs);
        }
        return score;
    }

    private static int sharedBits(byte[] a, byte[] b) {
        int at = Arrays.mismatch(a, b);
        return at < 0 ? 8 * a.length : 8 * at + Integer.numberOfLeadingZeros((a[at] ^ b[at]) & 0xFF) - 24;
    }

    static boolean isThisHost(InetAddress address) {
        return address.isLoopbackAddress() || address.isAnyLocalAddress();
    }

    private static InetAddress wildcardLike(InetAddress address) {
        return new InetSocketAddress(address instanceof Inet6Address ? "::" : "0.0.0.0", 0).getAddress();
    }

    private static void checkResolved(InetSocketAddress address, Stage stage, String setting) {
        if (address.isUnresolved()) {
            throw new RdmaException(new RdmaFailure(
                            stage,
                            Cause.BAD_ADDRESS,
                            "The name in %s has no IP address.".formatted(describe(address)),
                            "Check the name, or use the address of an RDMA interface.")
                    .about(setting));
        }
    }
}
