package dev.rdmaspring.transport;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Memory to offer to an endpoint's peers.
 *
 * @param name what peers look it up by, of up to 255 bytes
 * @param size in bytes, up to 1 GiB
 * @param access what peers may do with it
 * @param allowedPrincipals the names of the {@linkplain RdmaPeer#principal() principals} that may reach it, or null for every peer
 */
public record RegionSettings(
        String name, int size, Set<Access> access, @Nullable Set<String> allowedPrincipals) {
    /** The size of the largest region. */
    public static final int MAX_SIZE = 1 << 30;

    /** Checks the values; a bad one throws an {@link RdmaException} that names its setting. */
    public RegionSettings {
        access = Set.copyOf(access);
        if (name.isBlank() || name.getBytes(UTF_8).length > 255) {
            throw Checks.bad("regions", "A region's name is empty or too long.", "Use 1 to 255 bytes of text.");
        }
        Checks.range("regions." + name + ".size", size, 1, MAX_SIZE);
        allowedPrincipals = PrincipalRules.canonical("regions." + name + ".allowed-principals", allowedPrincipals);
        if (access.isEmpty()) {
            throw Checks.bad(
                    "regions." + name + ".access",
                    "Region '%s' gives its peers no right.".formatted(name),
                    "Use read, write, atomic or several of them.");
        }
    }

    /** A region for every peer. */
    public RegionSettings(String name, int size, Set<Access> access) {
        this(name, size, access, null);
    }

    /** A region that peers may only read. */
    public RegionSettings(String name, int size) {
        this(name, size, Set.of(Access.READ));
    }
}
