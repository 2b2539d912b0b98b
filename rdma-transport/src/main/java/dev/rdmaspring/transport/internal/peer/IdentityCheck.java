package dev.rdmaspring.transport.internal.peer;

import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.internal.session.CloseReason;
import dev.rdmaspring.transport.internal.tls.TlsLink;
import dev.rdmaspring.transport.internal.wire.Hello;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The part of one handshake that holds a peer's ids to its certificate. Without TLS it passes everybody. */
final class IdentityCheck {
    private final Connection connection;

    IdentityCheck(Connection connection) {
        this.connection = connection;
    }

    /** Checks that the peer's run and instance id belong to no other identity, or refuses the connection and returns false. */
    boolean mayUseIds(Hello hello) {
        if (!(connection.link() instanceof TlsLink tls)) {
            return true;
        }
        PeerIdentity identity = PeerIdentity.of(tls);
        Peer known = connection.shard.peerOf(hello.run());
        return ((known == null || Objects.equals(known.principal(), identity))
                        && connection.shard.endpoint.idClaims.areFree(hello, identity, tls.serverName()))
                || refuseIds(hello, identity);
    }

    /** The last step before a peer is admitted, since only then do its ids become its own. Returns false if that ended the connection. */
    boolean claimIds(Hello hello) {
        if (!(connection.link() instanceof TlsLink tls)) {
            return true;
        }
        if (!tls.context()
                .equals(Objects.requireNonNull(connection.environment.settings().ssl())
                        .context()
                        .get())) {
            // The trust by which it was verified has been replaced meanwhile.
            connection.abandon(null);
            return false;
        }
        PeerIdentity identity = PeerIdentity.of(tls);
        if (!connection.shard.endpoint.idClaims.claim(hello, identity, tls.serverName())) {
            return refuseIds(hello, identity);
        }
        for (Peer other : connection.shard.endpoint.peers.all) {
            if (other.instanceId().equals(hello.instanceId()) && !Objects.equals(other.principal(), identity)) {
                RdmaFailure failure =
                        wrongIdentity("The instance id of %s now belongs to '%s'.".formatted(other, identity));
                other.sessions()
                        .forEach(displaced -> displaced
                                .shard
                                .environment
                                .loop()
                                .execute(() -> displaced.end(failure, CloseReason.WRONG_IDENTITY)));
            }
        }
        return true;
    }

    private boolean refuseIds(Hello hello, @Nullable PeerIdentity identity) {
        connection.refuse(
                CloseReason.WRONG_IDENTITY,
                wrongIdentity("%s, which has %s, claimed the session or the instance id '%s' of another identity."
                        .formatted(
                                connection.peerName(),
                                identity == null ? "no certificate" : "the identity '" + identity + "'",
                                hello.instanceId())));
        return false;
    }

    private static RdmaFailure wrongIdentity(String description) {
        return new RdmaFailure(
                        Stage.HANDSHAKE,
                        Cause.WRONG_IDENTITY,
                        description,
                        "Give each identity an instance-id of its own, and keep the subject when you renew a certificate. Restarting this endpoint frees all ids. Two ends that dial each other need ssl.client-auth: need.")
                .about("instance-id");
    }
}
