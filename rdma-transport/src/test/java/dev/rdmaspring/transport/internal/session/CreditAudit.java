package dev.rdmaspring.transport.internal.session;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaPeer;
import java.lang.reflect.Field;
import java.util.List;

/** Reads the credit accounts, which no public interface shows, so that a simulation finds a leak of one byte. */
public final class CreditAudit {
    private CreditAudit() {}

    /** With nothing under way, the credit that the endpoints have lent must be what they hold from each other. */
    public static void assertBalanced(List<RdmaEndpoint> endpoints) {
        long lent = 0;
        long held = 0;
        for (RdmaEndpoint endpoint : endpoints) {
            CreditPool pool = poolOf(endpoint);
            assertThat(endpoint.settings().maxPending() - pool.free())
                    .as("receiving memory in use at %s", endpoint.name())
                    .isEqualTo(pool.unspent);
            lent += pool.unspent;
            for (RdmaPeer peer : endpoint.peers()) {
                held += ((Peer) peer)
                        .outgoing().sender.outlets().stream()
                                .mapToLong(outlet -> outlet.credit)
                                .sum();
            }
        }
        assertThat(held).as("credit held").isEqualTo(lent);
    }

    /** At any time, credit and arriving replies must each fit {@code max-pending}. */
    public static void assertWithinLimit(RdmaEndpoint endpoint) {
        CreditPool pool = poolOf(endpoint);
        long limit = endpoint.settings().maxPending();
        long replies = limit - pool.committed - pool.free();
        if (pool.unspent < 0
                || pool.unspent > pool.committed
                || pool.committed > limit
                || replies < 0
                || replies > limit) {
            throw new AssertionError("Of %d bytes, %d are lent, %d of those unspent, and %d hold replies"
                    .formatted(limit, pool.committed, pool.unspent, replies));
        }
    }

    private static CreditPool poolOf(RdmaEndpoint endpoint) {
        try {
            return ((Sessions) field(field(endpoint, "carriers"), "current")).credit;
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("The endpoint's carrier has moved", e);
        }
    }

    private static Object field(Object owner, String name) throws ReflectiveOperationException {
        Field field = owner.getClass().getDeclaredField(name);
        field.setAccessible(true);
        return field.get(owner);
    }
}
