package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.internal.message.Hashes;
import java.util.Arrays;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The instance ids among which {@code key-hash} divides the keys, whether they are up or not. Immutable. */
final class KeyOwners {
    /** The listed server whose instance id is unknown, so that no key's owner can be told; or null. */
    final @Nullable String unknown;

    private final String[] ids;
    private final int[] hashes;

    KeyOwners(Stream<String> instanceIds, @Nullable String unknown) {
        this.unknown = unknown;
        // Sorted, so that equal scores go the same way in every client.
        ids = instanceIds.distinct().sorted().toArray(String[]::new);
        hashes = Arrays.stream(ids).mapToInt(Hashes::of).toArray();
    }

    /** Rendezvous hashing: when the list changes, only the keys of those who come or go move. */
    @Nullable
    String ownerOf(int keyHash) {
        String owner = null;
        long best = Long.MIN_VALUE;
        for (int i = 0; unknown == null && i < ids.length; i++) {
            long score = Hashes.score(keyHash, hashes[i]);
            if (score >= best) {
                best = score;
                owner = ids[i];
            }
        }
        return owner;
    }
}
