package dev.rdmaspring.transport.internal.peer;

import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Keeps each instance id for the identity that first used it, also while that peer is away. Thread-safe. */
final class InstanceIds {
    /** Clients that only dial have a new id in each run, so old ones must go at some point. */
    private static final int MAX_KEPT = 16_384;

    private record Claim(PeerIdentity identity, @Nullable String serverName) {}

    private final Peers peers;

    /** Oldest first. */
    private final Map<String, Claim> claims = new LinkedHashMap<>();

    private final Map<PeerIdentity, Integer> counts = new HashMap<>();

    InstanceIds(Peers peers) {
        this.peers = peers;
    }

    /**
     * Returns whether the id is this peer's. One with no identity may use a free id, and keeps none.
     *
     * @param serverName the name that a dialled peer has proved, which lets it change its subject from one run to the next
     */
    synchronized boolean claim(String id, @Nullable PeerIdentity identity, @Nullable String serverName) {
        Claim held = claims.get(id);
        if (held != null
                && !held.identity.equals(identity)
                && (serverName == null || !serverName.equals(held.serverName))) {
            return false;
        }
        if (identity != null) {
            forget(id);
            claims.put(id, new Claim(identity, serverName == null && held != null ? held.serverName : serverName));
            counts.merge(identity, 1, Integer::sum);
            if (claims.size() > MAX_KEPT) {
                forgetOldest();
            }
        }
        return true;
    }

    /** The identity with the most ids gives way, so that none can push another's out. */
    private void forgetOldest() {
        PeerIdentity largest =
                Collections.max(counts.entrySet(), Map.Entry.comparingByValue()).getKey();
        Set<String> live = peers.all.stream().map(Peer::instanceId).collect(Collectors.toSet());
        claims.entrySet().stream()
                .filter(claim -> claim.getValue().identity.equals(largest) && !live.contains(claim.getKey()))
                .limit(MAX_KEPT / 16)
                .map(Map.Entry::getKey)
                .toList()
                .forEach(this::forget);
    }

    private void forget(String id) {
        Claim claim = claims.remove(id);
        if (claim != null) {
            counts.computeIfPresent(claim.identity, (identity, count) -> count == 1 ? null : count - 1);
        }
    }
}
