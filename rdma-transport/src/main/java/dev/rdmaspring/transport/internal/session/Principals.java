package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.internal.link.Text;
import java.security.Principal;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Holds a peer to a list of {@code allowed-principals}. */
public final class Principals {
    private Principals() {}

    /** No list allows every peer, and no list has a peer without a principal. */
    public static boolean allow(@Nullable Set<String> allowed, RdmaPeer peer) {
        if (allowed == null) {
            return true;
        }
        Principal principal = peer.principal();
        return principal != null && allowed.contains(principal.getName());
    }

    /** For the log. */
    public static String describe(RdmaPeer peer) {
        Principal principal = peer.principal();
        return principal == null
                ? peer + ", which has no principal"
                : "%s, whose principal is '%s'".formatted(peer, Text.printable(principal.getName()));
    }
}
