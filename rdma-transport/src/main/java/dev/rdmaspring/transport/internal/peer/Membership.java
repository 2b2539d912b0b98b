package dev.rdmaspring.transport.internal.peer;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.wire.Hashes;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The servers that an endpoint lists, up or not, and the peer that each leads to. */
final class Membership {

    /**
     * One listed server.
     *
     * @param label its address, or its name if that stands for one server or for none yet; the same in every client with this list
     * @param instanceId the last that it answered with, or null
     * @param peer null while it has no session
     * @param sameServer the label of another address that has led to the same run, or null
     */
    record Member(
            String label,
            InetSocketAddress address,
            List<Dialer> paths,
            @Nullable String instanceId,
            @Nullable Peer peer,
            @Nullable String sameServer) {}

    // By label.
    private final Map<String, String> instanceIds = new HashMap<>();
    private final Map<String, String> sameServers = new HashMap<>();

    private Map<InetSocketAddress, List<Dialer>> entries = new LinkedHashMap<>();
    private volatile List<Member> members = List.of();
    private volatile boolean awaitsSource;

    Membership(EndpointSettings settings) {
        awaitsSource = settings.peerSource() != null;
        settings.connect().forEach(entry -> entries.put(entry, List.of()));
        update();
    }

    /** Equal for the endpoints that give each key the same owner because their {@code connect} is the same. */
    static long fingerprintOf(EndpointSettings settings) {
        return settings.connect().stream()
                .map(Membership::labelOf)
                .distinct()
                .mapToLong(label -> Hashes.score(0, Hashes.of(label)))
                .sum();
    }

    private static String labelOf(InetSocketAddress entry) {
        return Text.address(entry).toLowerCase(Locale.ROOT).replaceFirst("^localhost:", "127.0.0.1:");
    }

    /** In the order that they are listed. Any thread. */
    List<Member> members() {
        return members;
    }

    /** Whether the list is incomplete because the peer source has never answered. Any thread. */
    boolean awaitsSource() {
        return awaitsSource;
    }

    /** Takes the listed addresses and names, each with the diallers of its addresses. */
    void list(Map<InetSocketAddress, List<Dialer>> listed, boolean incomplete) {
        if (listed.equals(entries) && incomplete == awaitsSource) {
            return;
        }
        entries = listed;
        update();
        awaitsSource = incomplete;
        Set<String> labels = members.stream().map(Member::label).collect(Collectors.toSet());
        instanceIds.keySet().retainAll(labels);
        sameServers.keySet().retainAll(labels);
    }

    /** Looks at the diallers again. */
    void update() {
        Map<String, Member> found = new LinkedHashMap<>();
        entries.forEach((entry, paths) -> {
            List<Dialer> ipv4 = paths.stream()
                    .filter(path -> path.address.getAddress() instanceof Inet4Address)
                    .toList();
            if (ipv4.size() < 2 && paths.size() - ipv4.size() < 2) {
                find(labelOf(entry), entry, paths, found);
            } else {
                // A name has records of both families for the same servers, which often listen in only one.
                (ipv4.isEmpty() ? paths : ipv4)
                        .forEach(path -> find(Text.numericAddress(path.address), path.address, List.of(path), found));
            }
        });
        pairAddresses(found);
        members = found.values().stream().map(member -> complete(member, found)).toList();
    }

    private static void find(String label, InetSocketAddress address, List<Dialer> paths, Map<String, Member> found) {
        Peer peer = null;
        for (Dialer path : paths) {
            PeerSession session = path.destination();
            if (session != null && session.wasConnected() && (peer == null || session.isConnected())) {
                peer = session.peer;
            }
        }
        found.putIfAbsent(label, new Member(label, address, paths, null, peer, null));
    }

    private void pairAddresses(Map<String, Member> found) {
        Map<Peer, String> firstLabels = new HashMap<>();
        for (Member member : found.values()) {
            Peer peer = member.peer;
            if (peer == null) {
                continue;
            }
            instanceIds.put(member.label, peer.instanceId());
            String first = firstLabels.putIfAbsent(peer, member.label);
            Member paired = found.get(sameServers.get(member.label));
            if (first != null) {
                sameServers.put(member.label, first);
                sameServers.put(first, member.label);
            } else if (paired != null
                    && paired.peer != null
                    && paired.peer.isConnected()
                    && peer.isConnected()
                    && !paired.peer.equals(peer)) {
                sameServers.remove(member.label);
                sameServers.remove(paired.label);
            }
        }
    }

    /** A server that restarts while one of its adapters is down is still reached for the keys of both addresses. */
    private Member complete(Member member, Map<String, Member> found) {
        String sameServer = sameServers.get(member.label);
        Member paired = found.get(sameServer);
        Peer peer = member.peer == null && paired != null ? paired.peer : member.peer;
        return new Member(member.label, member.address, member.paths, instanceIds.get(member.label), peer, sameServer);
    }

    /** None while the list is incomplete, since a key might then go to the wrong server. */
    KeyOwners keyOwners(AddressBook addresses) {
        boolean incomplete = awaitsSource
                || members.stream().anyMatch(member -> member.paths.isEmpty() && !addresses.hasFailed(member.address));
        return new KeyOwners(
                incomplete
                        ? Stream.of()
                        : members.stream()
                                .map(member -> new KeyOwners.Owner(member.label, member.instanceId, member.peer)));
    }
}
