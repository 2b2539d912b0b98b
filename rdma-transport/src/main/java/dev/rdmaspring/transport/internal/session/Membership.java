package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.Balance;
import dev.rdmaspring.transport.internal.link.Text;
import java.net.Inet6Address;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The servers that an endpoint lists, up or not, and the instance id that each had when it last answered. Under
 * {@code key-hash} it leaves those ids with some servers, from which a client that starts during an outage learns who is absent.
 */
final class Membership {
    /** How many servers are told. */
    private static final int COPIES = 3;

    /**
     * One listed server.
     *
     * @param label its address, or its name if that stands for one server or for none yet
     * @param instanceId null while unknown
     * @param peer null while it is absent
     */
    record Member(
            String label,
            InetSocketAddress address,
            List<Dialer> paths,
            @Nullable String instanceId,
            @Nullable Peer peer) {}

    private final Environment environment;

    /** By label: what this endpoint has seen itself. */
    private final Map<String, String> seen = new HashMap<>();

    /** By label: what servers have said. Empty where they disagree. */
    private final Map<String, String> reported = new HashMap<>();

    private final Set<Session> told = new HashSet<>();
    private Map<InetSocketAddress, List<Dialer>> entries = new LinkedHashMap<>();
    private volatile List<Member> members = List.of();
    private volatile boolean awaitsSource;

    Membership(Environment environment) {
        this.environment = environment;
        awaitsSource = environment.settings().peerSource() != null;
        environment.settings().connect().forEach(entry -> entries.put(entry, List.of()));
        update();
    }

    /** In the order that they are listed. Any thread. */
    List<Member> members() {
        return members;
    }

    /** Whether the list is incomplete because the peer source has never answered. Any thread. */
    boolean awaitsSource() {
        return awaitsSource;
    }

    /** Takes the listed addresses and names, each with the diallers of its addresses.  */
    void list(Map<InetSocketAddress, List<Dialer>> listed, boolean incomplete) {
        if (listed.equals(entries) && incomplete == awaitsSource) {
            return;
        }
        entries = listed;
        update();
        awaitsSource = incomplete;
        Set<String> labels = members.stream().map(Member::label).collect(Collectors.toSet());
        seen.keySet().retainAll(labels);
        reported.keySet().retainAll(labels);
    }

    /** Notes which instance id a server says that another client found at an address. */
    void onReported(String label, String instanceId) {
        if (members.stream().anyMatch(member -> member.label.equals(label))) {
            reported.merge(label, instanceId, (earlier, later) -> earlier.equals(later) ? later : "");
        }
    }

    /** Looks at the diallers again. */
    void update() {
        List<Member> now = new ArrayList<>();
        entries.forEach((entry, paths) -> {
            if (paths.size() < 2 || (paths.size() == 2 && isIpv6(paths.get(0)) != isIpv6(paths.get(1)))) {
                now.add(memberAt(Text.address(entry), entry, paths));
            } else {
                addRecords(paths, now);
            }
        });
        members = now;
        if (environment.settings().balance() == Balance.KEY_HASH) {
            tellServers();
        }
    }

    /** Servers often listen in only one address family, so silent addresses count only in the one where most have answered. */
    private void addRecords(List<Dialer> paths, List<Member> into) {
        List<Member> records = paths.stream()
                .map(path -> memberAt(Text.numericAddress(path.address), path.address, List.of(path)))
                .toList();
        int lead = records.stream()
                .filter(member -> member.instanceId != null)
                .mapToInt(member -> isIpv6(member.paths.get(0)) ? 1 : -1)
                .sum();
        boolean ipv6 = lead > 0 || paths.stream().allMatch(Membership::isIpv6);
        records.stream()
                .filter(member -> member.instanceId != null || isIpv6(member.paths.get(0)) == ipv6)
                .forEach(into::add);
    }

    private static boolean isIpv6(Dialer path) {
        return path.address.getAddress() instanceof Inet6Address;
    }

    private Member memberAt(String label, InetSocketAddress address, List<Dialer> paths) {
        Peer peer = null;
        boolean failing = true;
        for (Dialer path : paths) {
            Session session = path.destination();
            if (session != null && session.wasConnected() && (peer == null || session.isConnected())) {
                peer = session.peer;
            }
            failing &= path.isFailing();
        }
        if (peer != null && !peer.instanceId().equals(seen.put(label, peer.instanceId()))) {
            told.clear();
        }
        // The server's own word is worth waiting for.
        String id = seen.getOrDefault(label, failing ? reported.getOrDefault(label, "") : "");
        return new Member(label, address, paths, id.isEmpty() ? null : id, peer);
    }

    private void tellServers() {
        told.removeIf(Session::hasEnded);
        if (members.stream().anyMatch(member -> member.instanceId == null)) {
            return;
        }
        members.stream()
                .flatMap(member -> member.paths.stream())
                .map(Dialer::destination)
                .filter(session -> session != null && session.isConnected() && session.sharesMembers())
                .limit(COPIES)
                .filter(told::add)
                .forEach(session -> members.forEach(member ->
                        session.sender.answers.member(member.label, Objects.requireNonNull(member.instanceId))));
    }

    KeyOwners keyOwners() {
        String unknown = members.stream()
                .filter(member -> member.instanceId == null)
                .map(Member::label)
                .findFirst()
                .orElse(awaitsSource ? "the peer source" : null);
        return new KeyOwners(members.stream().map(Member::instanceId).filter(Objects::nonNull), unknown);
    }
}
