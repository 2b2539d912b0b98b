package dev.rdmaspring.transport.internal.plain;

import dev.rdmaspring.transport.Balance;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.message.Outbound;
import dev.rdmaspring.transport.internal.wire.Hashes;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Where a datagram endpoint sends: the addresses that it lists, and the others that it has used lately. */
final class Destinations {
    private final Datagrams carrier;
    private final EndpointSettings settings;

    /** The one that was used last comes last. */
    private final Map<InetSocketAddress, Addressee> addressees = new LinkedHashMap<>(16, 0.75f, true);

    /** How many of them each host has. */
    private final Map<InetAddress, Integer> hosts = new HashMap<>();

    private List<Addressee> listed = List.of();
    private @Nullable Addressee current;
    private int turn;
    private volatile boolean reachesListed;

    Destinations(Datagrams carrier) {
        this.carrier = carrier;
        settings = carrier.environment.settings();
    }

    /** Whether there was a way to a listed address at the last review. Any thread. */
    boolean reachesListed() {
        return reachesListed;
    }

    void list(List<InetSocketAddress> wanted) {
        listed = wanted.stream()
                .map(address -> addressees.computeIfAbsent(address, this::newAddressee))
                .toList();
        carrier.onChange();
    }

    Addressee at(InetSocketAddress address) {
        Addressee addressee = addressees.get(address);
        if (addressee == null) {
            if (addressees.size() - listed.size() >= settings.maxConnections()) {
                addressees.values().stream()
                        .filter(old -> !listed.contains(old))
                        .min(Comparator.comparing(old -> !old.isIdle()))
                        .ifPresent(old -> forget(old, Reason.BACK_PRESSURE));
            }
            addressee = newAddressee(address);
            addressees.put(address, addressee);
        }
        return addressee;
    }

    boolean hasHost(InetAddress host) {
        return hosts.containsKey(host);
    }

    private Addressee newAddressee(InetSocketAddress address) {
        Addressee made = new Addressee(carrier, address, carrier.port().routeTo(address), null);
        hosts.merge(address.getAddress(), 1, Integer::sum);
        return made;
    }

    private void forget(Addressee addressee, Reason reason) {
        addressees.remove(addressee.address);
        hosts.computeIfPresent(addressee.address.getAddress(), (host, count) -> count == 1 ? null : count - 1);
        addressee.close(reason);
    }

    /** The listed address that {@code balance} gives the message, or null while none is listed. */
    @Nullable
    Addressee pick(Outbound message) {
        if (settings.balance() == Balance.FAILOVER && current != null && current.isSound()) {
            return current;
        }
        Addressee best = null;
        long bestScore = Long.MIN_VALUE;
        boolean owned = message.keyed && settings.balance() == Balance.KEY_HASH;
        boolean hashed = owned || (message.keyed && settings.balance() == Balance.KEY_AFFINITY);
        int start = settings.balance() == Balance.FAILOVER ? 0 : turn + 1;
        for (int i = 0; i < listed.size(); i++) {
            int at = (start + i) % listed.size();
            Addressee each = listed.get(at);
            // One whose look-up is under way counts as well, so that the first messages go where the later ones will.
            long score = !owned && each.way.failure() != null
                    ? Long.MIN_VALUE
                    : hashed ? Hashes.score(message.keyHash, Hashes.of(Text.address(each.address))) : 0;
            if (best == null || score > bestScore) {
                best = each;
                bestScore = score;
                turn = at;
            }
        }
        current = best;
        return best;
    }

    /** Looks at the ways again, and takes back the messages that another listed address would serve better. */
    void review(List<Outbound> taken) {
        reachesListed = listed.stream().anyMatch(Addressee::isSound);
        current = listed.contains(current) ? current : null;
        if (reachesListed) {
            listed.stream().filter(each -> each.way.failure() != null).forEach(each -> each.surrender(taken));
        }
    }

    /** Forgets those that are not listed and have been idle since that time. */
    void expire(long time) {
        for (Addressee addressee : List.copyOf(addressees.values())) {
            if (addressee.isIdle() && addressee.lastUsed - time < 0 && !listed.contains(addressee)) {
                forget(addressee, Reason.NO_PEER);
            }
        }
    }

    void close() {
        List.copyOf(addressees.values()).forEach(addressee -> forget(addressee, Reason.CLOSED));
    }
}
