package dev.rdmaspring.transport.internal.region;

import dev.rdmaspring.transport.Access;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.RegionKey;
import dev.rdmaspring.transport.internal.plain.PlainConnection;
import dev.rdmaspring.transport.internal.plain.RawConnections;
import dev.rdmaspring.transport.internal.send.Outbound;
import java.util.Set;

/** A raw peer's memory, reached through the connection that its messages use. */
final class RawHandle extends Handle {
    private final RawConnections carrier;
    private final RdmaPeer owner;
    private final RegionKey key;

    RawHandle(Regions regions, RawConnections carrier, RdmaPeer owner, RegionKey key) {
        super(
                regions,
                "0x" + Long.toHexString(key.address()),
                owner.instanceId(),
                key.length(),
                Set.of(Access.values()));
        this.carrier = carrier;
        this.owner = owner;
        this.key = key;
    }

    @Override
    void route(Outbound message) {
        PlainConnection connection = carrier.connectionOf(owner);
        if (connection == null) {
            fail(message, Reason.PEER_LOST, "The connection with " + owner + " has ended, and its keys with it.", null);
        } else {
            connection.send(message);
        }
    }

    @Override
    RegionKey key() {
        return key;
    }
}
