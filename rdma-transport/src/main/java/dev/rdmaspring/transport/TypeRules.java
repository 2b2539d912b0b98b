package dev.rdmaspring.transport;

import java.net.InetSocketAddress;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** What each kind of queue pair and framing can and cannot be combined with. */
final class TypeRules {
    private static final int CONNECT_DATA = 56;
    private static final int LOOKUP_DATA = 136;

    private TypeRules() {}

    static void check(EndpointSettings settings) {
        QpType type = settings.qpType();
        PortSpace space = settings.portSpace();
        if (space != PortSpace.IB && type != (space == PortSpace.TCP ? QpType.RC : QpType.UD)) {
            throw Checks.bad(
                    "port-space",
                    "qp-type %s cannot use port-space %s.".formatted(word(type), word(space)),
                    "Leave port-space out, or use rc with tcp or ib; uc with ib; ud with udp, ib or ipoib.");
        }
        boolean raw = settings.framing() == Framing.RAW;
        if (raw || type == QpType.UD) {
            String what = raw ? "framing raw" : "qp-type ud";
            refuse(
                    !settings.secrets().isEmpty(),
                    "secret",
                    what + " has no handshake to prove a secret in.",
                    "use allowed-peers");
            refuse(
                    settings.fallback(),
                    "fallback",
                    what + " has no session that could move to TCP.",
                    "choose the provider socket where there is no RDMA");
        }
        refuse(
                raw
                        && type != QpType.UD
                        && (settings.balance() == Balance.KEY_HASH || settings.balance() == Balance.KEY_AFFINITY),
                "balance",
                "Raw peers have no instance ids to hash keys to.",
                "use round-robin");
        refuse(
                type != QpType.RC && !settings.regions().isEmpty(),
                "regions",
                "Only rc reaches remote memory.",
                "use qp-type rc");
        refuse(
                type != QpType.UD && !settings.multicast().isEmpty(),
                "multicast",
                "Only ud has multicast.",
                "use qp-type ud");
        refuse(
                !raw && settings.privateData().length > 0,
                "private-data",
                "Message framing needs the private data for itself.",
                "use framing raw");
        Checks.range("private-data", settings.privateData().length, 0, type == QpType.UD ? LOOKUP_DATA : CONNECT_DATA);
        settings.multicast().forEach(settings::group);
        if (settings.regions().stream().map(RegionSettings::name).distinct().count()
                < settings.regions().size()) {
            throw Checks.bad("regions", "Two regions have the same name.", "Rename one of them.");
        }
    }

    static InetSocketAddress group(InetSocketAddress group, @Nullable InetSocketAddress listen) {
        if (group.isUnresolved() || !group.getAddress().isMulticastAddress()) {
            throw Checks.bad(
                    "multicast",
                    "%s is not the address of a group.".formatted(group.getHostString()),
                    "Use one such as 239.1.1.1.");
        }
        int port = group.getPort() == 0 && listen != null ? listen.getPort() : group.getPort();
        if (port == 0) {
            throw Checks.bad(
                    "multicast",
                    "The group %s has no port.".formatted(group.getHostString()),
                    "Write it like 239.1.1.1:7471, or give listen a fixed port.");
        }
        return new InetSocketAddress(group.getAddress(), port);
    }

    private static void refuse(boolean wrong, String key, String why, String instead) {
        if (wrong) {
            throw Checks.bad(key, why, "Remove %s, or %s.".formatted(key, instead));
        }
    }

    private static String word(Enum<?> value) {
        return value.name().toLowerCase(Locale.ROOT);
    }
}
