package dev.rdmaspring.transport.internal.plain;

import dev.rdmaspring.transport.Balance;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.send.Outbound;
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
    private final Map<InetSocketAddress, DatagramQueue> datagramQueues = new LinkedHashMap<>(16, 0.75f, true);

    /** How many of them each host has. */
    private final Map<InetAddress, Integer> hosts = new HashMap<>();

    private List<DatagramQueue> listed = List.of();
    private @Nullable DatagramQueue current;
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
                .map(address -> datagramQueues.computeIfAbsent(address, this::newDatagramQueue))
                .toList();
        carrier.onChange();
    }

    DatagramQueue at(InetSocketAddress address) {
        DatagramQueue datagramQueue = datagramQueues.get(address);
        if (datagramQueue == null) {
            if (datagramQueues.size() - listed.size() >= settings.maxConnections()) {
                datagramQueues.values().stream()
                        .filter(old -> !listed.contains(old))
                        .min(Comparator.comparing(old -> !old.isIdle()))
                        .ifPresent(old -> forget(old, Reason.BACK_PRESSURE));
            }
            datagramQueue = newDatagramQueue(address);
            datagramQueues.put(address, datagramQueue);
        }
        return datagramQueue;
    }

    boolean hasHost(InetAddress host) {
        return hosts.containsKey(host);
    }

    private DatagramQueue newDatagramQueue(InetSocketAddress address) {
        DatagramQueue made = new DatagramQueue(carrier, address, carrier.port().routeTo(address), null);
        hosts.merge(address.getAddress(), 1, Integer::sum);
        return made;
    }

    private void forget(DatagramQueue datagramQueue, Reason reason) {
        datagramQueues.remove(datagramQueue.address);
        hosts.computeIfPresent(datagramQueue.address.getAddress(), (host, count) -> count == 1 ? null : count - 1);
        datagramQueue.close(reason);
    }

    /** The listed address that {@code balance} gives the message, or null while none is listed. */
    @Nullable
    DatagramQueue pick(Outbound message) {
        if (settings.balance() == Balance.FAILOVER && current != null && current.isSound()) {
            return current;
        }
        DatagramQueue best = null;
        long bestScore = Long.MIN_VALUE;
        boolean owned = message.keyed && settings.balance() == Balance.KEY_HASH;
        boolean hashed = owned || (message.keyed && settings.balance() == Balance.KEY_AFFINITY);
        int start = settings.balance() == Balance.FAILOVER ? 0 : turn + 1;
        for (int i = 0; i < listed.size(); i++) {
            int at = (start + i) % listed.size();
            DatagramQueue each = listed.get(at);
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
        reachesListed = listed.stream().anyMatch(DatagramQueue::isSound);
        current = listed.contains(current) ? current : null;
        if (reachesListed) {
            listed.stream().filter(each -> each.way.failure() != null).forEach(each -> each.surrender(taken));
        }
    }

    void tally() {
        datagramQueues.values().forEach(DatagramQueue::tally);
    }

    /** Forgets those that are not listed and have been idle since that time. */
    void expire(long time) {
        for (DatagramQueue datagramQueue : List.copyOf(datagramQueues.values())) {
            if (datagramQueue.isIdle() && datagramQueue.lastUsed - time < 0 && !listed.contains(datagramQueue)) {
                forget(datagramQueue, Reason.NO_PEER);
            }
        }
    }

    void close() {
        List.copyOf(datagramQueues.values()).forEach(datagramQueue -> forget(datagramQueue, Reason.CLOSED));
    }
}
