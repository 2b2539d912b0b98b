package dev.rdmaspring.transport.internal.session;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.internal.peer.Peer;
import java.lang.reflect.Field;
import java.util.List;
import java.util.stream.Stream;

/** Reads the credit accounts, which no public interface shows, so that a simulation finds a leak of one byte. */
public final class CreditAudit {
    private CreditAudit() {}

    /** With nothing under way, the credit that the endpoints have lent must be what they hold from each other. */
    public static void assertBalanced(List<RdmaEndpoint> endpoints) {
        long lent = 0;
        long held = 0;
        for (RdmaEndpoint endpoint : endpoints) {
            for (CreditPool pool : poolsOf(endpoint)) {
                assertThat(pool.committed)
                        .as("receiving memory in use at %s", endpoint.name())
                        .isEqualTo(pool.unspent);
                lent += pool.unspent;
            }
            for (RdmaPeer peer : endpoint.peers()) {
                Sender sender = ((Peer) peer).outgoing().sender;
                held += Stream.concat(sender.outboundLanes().stream(), sender.answers.replyOutboundLanes.stream())
                        .filter(lane -> lane.needsCredit)
                        .mapToLong(outboundLane -> outboundLane.credit)
                        .sum();
            }
        }
        assertThat(held).as("credit held").isEqualTo(lent);
    }

    /** At any time, the memory for messages and that for replies must each fit {@code max-pending}. */
    public static void assertWithinLimit(RdmaEndpoint endpoint) {
        long limit = endpoint.settings().maxPending();
        long lent = channelField(endpoint, "lent");
        if (lent < 0 || lent > limit + (128 << 10)) {
            throw new AssertionError("Of %d bytes, %d are lent to channels".formatted(limit, lent));
        }
        for (CreditPool pool : poolsOf(endpoint)) {
            if (pool.unspent < 0 || pool.unspent > pool.committed || pool.committed > limit) {
                throw new AssertionError("Of %d bytes, %d are lent, and %d of those unspent"
                        .formatted(limit, pool.committed, pool.unspent));
            }
        }
    }

    /** With no stream and no subscription left, all that was lent to channels must be back. */
    public static void assertNoChannelCredit(RdmaEndpoint endpoint) {
        assertThat(List.of(channelField(endpoint, "lent"), channelField(endpoint, "receivers")))
                .as("credit of the channels of %s", endpoint.name())
                .containsOnly(0L);
    }

    private static long channelField(RdmaEndpoint endpoint, String name) {
        try {
            return ((Number) field(
                            field(field(field(field(endpoint, "carriers"), "current"), "first"), "channels"), name))
                    .longValue();
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("The endpoint's carrier has moved", e);
        }
    }

    private static List<CreditPool> poolsOf(RdmaEndpoint endpoint) {
        try {
            Object shard = field(field(field(endpoint, "carriers"), "current"), "first");
            return List.of((CreditPool) field(shard, "credit"), (CreditPool) field(shard, "replyCredit"));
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
