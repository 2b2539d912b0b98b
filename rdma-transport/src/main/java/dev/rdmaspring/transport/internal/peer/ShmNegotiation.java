package dev.rdmaspring.transport.internal.peer;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.LinkHandler;
import dev.rdmaspring.transport.internal.link.SharedMemory;
import dev.rdmaspring.transport.internal.link.SharedMemory.Unavailable;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.session.Environment;
import dev.rdmaspring.transport.internal.wire.Fields;
import dev.rdmaspring.transport.internal.wire.Hello;
import dev.rdmaspring.transport.internal.wire.Violation;
import java.net.InetAddress;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The part of one handshake that decides on shared memory. The hellos show that the ends are on one host with nothing between them,
 * the join offers a segment, and the welcome takes it. An end that cannot says why, so that both can show the reason.
 */
final class ShmNegotiation {
    private static final int HOST = 11;
    private static final int SEGMENT = 20;
    private static final int OBSTACLE = 21;
    private static final int MAX_TEXT = 300;

    private final Environment environment;
    private final String run;
    private @Nullable SharedMemory memory;
    private SharedMemory.@Nullable Segment segment;
    private @Nullable String obstacle;
    private boolean onOneHost;

    ShmNegotiation(Environment environment, String run) {
        this.environment = environment;
        this.run = run;
    }

    /** Why a peer that seems to be on this host is not reached through shared memory, or null. */
    @Nullable
    String obstacle() {
        return obstacle;
    }

    void addToHello(Fields hello, Link link) {
        try {
            if (applies(link)) {
                hello.put(HOST, usable(link).hostId(run));
            }
        } catch (Unavailable e) {
            // It is reported once the peer is known to be near.
        }
    }

    private boolean applies(Link link) {
        return environment.settings().qpType() == QpType.RC && link.provider() != Provider.SIMULATED;
    }

    private SharedMemory usable(Link link) throws Unavailable {
        SharedMemory own = environment.sharedMemory().get();
        if (own == null) {
            throw new Unavailable(
                    "The settings of this end name a provider, a device or a local-address, or have TLS.");
        }
        if (link.provider() != environment.provider()) {
            throw new Unavailable("A connection that has fallen back to TCP stays on it until RDMA works.");
        }
        return own;
    }

    void onHello(Hello peer, Fields hello, Link link) {
        if (!applies(link)) {
            return;
        }
        InetAddress remote = link.remoteAddress().getAddress();
        boolean near = remote != null
                && (remote.isLoopbackAddress()
                        || remote.equals(link.localAddress().getAddress()));
        try {
            SharedMemory own = usable(link);
            byte[] host = own.hostId(peer.run());
            if (hello.optional(HOST).length == 0) {
                throw new Unavailable(
                        "The peer does not offer it. Its settings name a provider, a device or a local-address, or it has fallen back to TCP, or its release is older.");
            }
            near = Arrays.equals(host, hello.optional(HOST));
            onOneHost = near;
            if (near && !peer.address().equals(Text.numericAddress(link.remoteAddress()))) {
                throw new Unavailable("A relay, a proxy or NAT stands between the two ends, and is not bypassed.");
            }
            memory = near ? own : null;
        } catch (Unavailable e) {
            obstacle = near ? e.why() : null;
        }
    }

    /** At the dialling end. */
    void offer(Fields join, PeerSession session) {
        try {
            if (memory != null) {
                checkUndamaged(session);
                segment = memory.create();
                join.put(SEGMENT, segment.token());
            }
        } catch (Unavailable e) {
            obstacle = e.why();
        }
        tell(join);
    }

    /** At the listening end, once the peer is admitted. */
    void answer(Fields join, Fields welcome, PeerSession session) {
        try {
            if (memory != null && join.optional(SEGMENT).length > 0) {
                checkUndamaged(session);
                segment = memory.open(join.require(SEGMENT, SharedMemory.TOKEN_SIZE, SharedMemory.TOKEN_SIZE));
                welcome.put(SEGMENT, new byte[] {1});
            }
        } catch (Unavailable e) {
            obstacle = e.why();
        }
        tell(welcome);
        hear(join);
    }

    void onAnswer(Fields welcome) {
        if (welcome.optional(SEGMENT).length == 0) {
            discard();
            hear(welcome);
        } else {
            Violation.unless(segment != null, "it took shared memory that was not offered");
        }
    }

    private static void checkUndamaged(PeerSession session) throws Unavailable {
        if (session.sharedMemoryFailed) {
            throw new Unavailable("The shared memory of this session was damaged, so it is not used again.");
        }
    }

    private void tell(Fields fields) {
        if (obstacle != null && onOneHost) {
            fields.put(OBSTACLE, Text.encode(obstacle, MAX_TEXT));
        }
    }

    private void hear(Fields fields) {
        byte[] text = fields.optional(OBSTACLE);
        if (obstacle == null && segment == null && text.length > 0) {
            obstacle = Text.printable(new String(text, 0, Math.min(text.length, MAX_TEXT), UTF_8));
        }
    }

    /** The link that the session is to use, after the welcome. */
    Link finish(Link first, LinkHandler handler) {
        SharedMemory.Segment agreed = segment;
        segment = null;
        return agreed == null ? first : agreed.carry(first, handler);
    }

    void discard() {
        if (segment != null) {
            segment.discard();
            segment = null;
        }
    }
}
