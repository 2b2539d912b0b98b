package dev.rdmaspring.transport.internal.peer;

import dev.rdmaspring.transport.internal.wire.Hashes;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Those among whom {@code key-hash} divides the keys, whether they are up or not. Immutable. */
final class KeyOwners {

    /**
     * One of them.
     *
     * @param name what is hashed: a listed server's label, or a client's instance id
     * @param peer a listed server's, while it has a session
     */
    record Owner(
            String name,
            @Nullable String instanceId,
            @Nullable Peer peer) {}

    private final Owner[] owners;
    private final int[] hashes;

    KeyOwners(Stream<Owner> all) {
        // Sorted, so that equal scores go the same way in every client.
        owners = all.sorted(Comparator.comparing(Owner::name)).toArray(Owner[]::new);
        hashes = Arrays.stream(owners).mapToInt(owner -> Hashes.of(owner.name)).toArray();
    }

    /** Rendezvous hashing: when the list changes, only the keys of those who come or go move. */
    @Nullable
    Owner ownerOf(int keyHash) {
        Owner owner = null;
        long best = Long.MIN_VALUE;
        for (int i = 0; i < owners.length; i++) {
            long score = Hashes.score(keyHash, hashes[i]);
            if (score >= best) {
                best = score;
                owner = owners[i];
            }
        }
        return owner;
    }

    /** All candidates in the order in which they would own the key, if those before them were not listed. */
    static <T> List<T> ranked(List<T> candidates, Function<T, String> name, int keyHash) {
        Comparator<T> byScore = Comparator.comparingLong(each -> Hashes.score(keyHash, Hashes.of(name.apply(each))));
        return candidates.stream()
                .sorted(byScore.thenComparing(name).reversed())
                .toList();
    }
}
