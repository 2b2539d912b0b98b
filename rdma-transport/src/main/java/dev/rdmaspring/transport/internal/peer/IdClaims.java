package dev.rdmaspring.transport.internal.peer;

import dev.rdmaspring.transport.internal.wire.Hello;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keeps each instance id and run id for the identity that first used it, also while that peer is away. Thread-safe. */
final class IdClaims {
    /** Each run of a peer has a new run id, and most have a new instance id, so old ones must go at some point. */
    private static final int MAX_KEPT = 32_768;

    private record Id(boolean ofRun, String text) {}

    private record Claim(PeerIdentity identity, @Nullable String serverName) {}

    private final Peers peers;

    /** Oldest first. */
    private final Map<Id, Claim> claims = new LinkedHashMap<>();

    private int sweepAt = MAX_KEPT;

    IdClaims(Peers peers) {
        this.peers = peers;
    }

    /**
     * Whether no other identity has the peer's ids.
     *
     * @param serverName the name that a dialled peer has proved, which lets it change its subject from one run to the next
     */
    synchronized boolean areFree(Hello hello, @Nullable PeerIdentity identity, @Nullable String serverName) {
        Claim run = claims.get(new Id(true, hello.run()));
        Claim instance = claims.get(new Id(false, hello.instanceId()));
        if (run != null && !run.identity.equals(identity)) {
            return false;
        }
        return instance == null
                || instance.identity.equals(identity)
                || (serverName != null
                        && serverName.equals(instance.serverName)
                        && peers.all.stream()
                                .noneMatch(peer -> peer.instanceId().equals(hello.instanceId()) && peer.isConnected()));
    }

    /** Returns false unless they {@link #areFree}. A peer with no identity keeps no id. */
    synchronized boolean claim(Hello hello, @Nullable PeerIdentity identity, @Nullable String serverName) {
        if (!areFree(hello, identity, serverName)) {
            return false;
        }
        if (identity != null) {
            for (Id id : List.of(new Id(true, hello.run()), new Id(false, hello.instanceId()))) {
                Claim held = claims.remove(id);
                claims.put(id, new Claim(identity, serverName == null && held != null ? held.serverName : serverName));
            }
            if (claims.size() > sweepAt) {
                forgetSome();
            }
        }
        return true;
    }

    /** Of the ids that are not in use, those go first that have the most newer ones of the same identity. So none pushes another's out. */
    private void forgetSome() {
        Set<Id> inUse = peers.all.stream()
                .flatMap(peer -> Stream.of(new Id(true, peer.run), new Id(false, peer.instanceId())))
                .collect(Collectors.toSet());
        List<Id> idle =
                claims.keySet().stream().filter(id -> !inUse.contains(id)).toList();
        Map<PeerIdentity, Integer> counts = new HashMap<>();
        Map<Id, Integer> newer = new HashMap<>();
        for (int i = idle.size() - 1; i >= 0; i--) {
            newer.put(
                    idle.get(i),
                    counts.merge(Objects.requireNonNull(claims.get(idle.get(i))).identity, 1, Integer::sum));
        }
        idle.stream()
                .sorted(Comparator.comparingInt(id -> -newer.getOrDefault(id, 0)))
                .limit(MAX_KEPT / 4)
                .forEach(claims::remove);
        sweepAt = Math.max(MAX_KEPT, claims.size() + MAX_KEPT / 8);
    }
}
