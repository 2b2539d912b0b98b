package dev.rdmaspring.transport.internal.peer;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.LinkHandler;
import dev.rdmaspring.transport.internal.session.CloseReason;
import dev.rdmaspring.transport.internal.session.Environment;
import dev.rdmaspring.transport.internal.tls.TlsLink;
import dev.rdmaspring.transport.internal.wire.Hello;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** An endpoint's listening side: who may come in, the handshakes under way, and the sessions that were admitted. */
final class Acceptor {
    /** Each holds a link's memory before it has proved anything. */
    private static final int MAX_HANDSHAKES = 128;

    private final Shard shard;
    private final Environment environment;
    private final EndpointSettings settings;
    /** With the time that each began, oldest first. */
    private final Map<AcceptedConnection, Long> handshakes = new LinkedHashMap<>();

    private final Map<String, PeerSession> admitted = new HashMap<>();

    /** The count of peers, which the acceptors of an endpoint's other loops share. */
    private final AtomicInteger peers;

    Acceptor(Shard shard, AtomicInteger peers) {
        this.peers = peers;
        this.shard = shard;
        this.environment = shard.environment;
        this.settings = environment.settings();
    }

    @Nullable
    RdmaFailure refusalOfLink(InetSocketAddress remote) {
        RdmaFailure refusal = Admission.ofAddress(environment, remote);
        if (refusal == null && handshakes.size() >= MAX_HANDSHAKES && !dropSlowestHandshake()) {
            refusal = Admission.refused("Too many connections are in their handshake.", "The peer will try again.");
        }
        if (refusal != null) {
            environment.faults().report(refusal);
        }
        return refusal;
    }

    /** Otherwise connections that never speak could keep everybody else out. */
    private boolean dropSlowestHandshake() {
        Map.Entry<AcceptedConnection, Long> oldest =
                handshakes.entrySet().iterator().next();
        if (environment.loop().now() - oldest.getValue()
                < settings.connectTimeout().toNanos() / 10) {
            return false;
        }
        oldest.getKey()
                .abandon(Admission.refused(
                        oldest.getKey().peerName() + " was slow in its handshake, and others were waiting.",
                        "Set allowed-peers if strangers are connecting."));
        return true;
    }

    /** Takes a place for a new session, or returns why not. Those that exist keep theirs, and may always resume. */
    @Nullable
    RdmaFailure takePlace() {
        while (true) {
            int taken = peers.get();
            RdmaFailure refusal = Admission.ofPeer(settings, shard.isDraining(), taken);
            if (refusal != null || peers.compareAndSet(taken, taken + 1)) {
                return refusal;
            }
        }
    }

    LinkHandler accept(Link link) {
        AcceptedConnection connection = new AcceptedConnection(shard, this);
        handshakes.put(connection, environment.loop().now());
        if (shard.tls == null) {
            connection.begin(link);
            return connection;
        }
        TlsLink encrypted =
                shard.tls.accept(link, connection, plain -> CloseReason.TLS_MISMATCH.say(plain, 0, "It needs TLS."));
        connection.begin(encrypted);
        return encrypted;
    }

    @Nullable
    PeerSession find(String id) {
        return admitted.get(id);
    }

    PeerSession open(String id, Hello peer, Link link) {
        PeerSession session = shard.open(id, peer, link, false);
        admitted.put(id, session);
        return session;
    }

    void onHandshakeEnded(AcceptedConnection connection) {
        handshakes.remove(connection);
    }

    void onEnded(PeerSession session) {
        if (admitted.remove(session.id, session)) {
            peers.decrementAndGet();
        }
    }

    void close() {
        handshakes.keySet().forEach(AcceptedConnection::close);
        handshakes.clear();
    }
}
