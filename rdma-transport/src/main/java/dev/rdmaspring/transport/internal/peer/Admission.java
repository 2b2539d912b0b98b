package dev.rdmaspring.transport.internal.peer;

import dev.rdmaspring.transport.CidrBlock;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.internal.session.Environment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The rules on who may come in that every kind of endpoint shares. Each returns why not, or null. */
public final class Admission {
    /** Loopback, link-local, and the ranges of RFC 1918 and RFC 4193. */
    private static final List<CidrBlock> PRIVATE = Stream.of(
                    "127.0.0.0/8",
                    "169.254.0.0/16",
                    "10.0.0.0/8",
                    "172.16.0.0/12",
                    "192.168.0.0/16",
                    "::1",
                    "fe80::/10",
                    "fc00::/7")
            .map(CidrBlock::parse)
            .toList();

    private Admission() {}

    /** The whole rule on addresses. On the environment's loop. */
    public static @Nullable RdmaFailure ofAddress(Environment environment, InetSocketAddress remote) {
        EndpointSettings settings = environment.settings();
        if (!settings.allowedPeers().isEmpty() || !settings.secrets().isEmpty()) {
            return ofListedAddress(settings, remote);
        }
        InetAddress address = remote.getAddress();
        if (isPrivate(address)
                || environment
                        .links()
                        .apply(environment.provider())
                        .hostSubnets()
                        .contains(address)) {
            return null;
        }
        return refused(
                        address.getHostAddress()
                                + " is neither private nor on a subnet of this host, and allowed-peers is not set.",
                        "If it belongs, list it and the other peers in allowed-peers, or set allowed-peers to any.")
                .about("allowed-peers");
    }

    private static boolean isPrivate(InetAddress address) {
        // A datagram that has not left its InfiniBand subnet has no address.
        return address.isAnyLocalAddress() || PRIVATE.stream().anyMatch(block -> block.contains(address));
    }

    /** The part of that rule that {@code allowed-peers} states. */
    private static @Nullable RdmaFailure ofListedAddress(EndpointSettings settings, InetSocketAddress remote) {
        if (settings.allowedPeers().isEmpty()
                || settings.allowedPeers().stream().anyMatch(block -> block.contains(remote.getAddress()))) {
            return null;
        }
        return refused(
                        remote.getAddress().getHostAddress() + " is not in allowed-peers.",
                        "Add it there if it belongs.")
                .about("allowed-peers");
    }

    public static @Nullable RdmaFailure ofPeer(EndpointSettings settings, boolean draining, long peers) {
        if (draining) {
            return refused("The endpoint is stopping.", "The peer will try again.");
        }
        if (peers < settings.maxConnections()) {
            return null;
        }
        return refused(
                        "The endpoint has its max-connections of %d peers.".formatted(settings.maxConnections()),
                        "Raise max-connections. A peer that has vanished keeps its place for resume-window.")
                .about("max-connections");
    }

    static RdmaFailure refused(String why, String remedy) {
        return new RdmaFailure(Stage.HANDSHAKE, Cause.REFUSED, why, remedy);
    }
}
