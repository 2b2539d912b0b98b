package dev.rdmaspring.transport.internal.verbs.simulated;

import dev.rdmaspring.transport.PortSpace;
import dev.rdmaspring.transport.internal.verbs.Errno;
import dev.rdmaspring.transport.internal.verbs.VerbsException;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The ports that are bound on one host, with the kernel's rules for clashes. */
final class PortTable {
    private static final int FIRST_EPHEMERAL = 32_768;
    private static final int EPHEMERAL_PORTS = 28_232;

    private final Map<Key, List<SimId>> bound = new HashMap<>();
    private int ephemeral;

    /** The kernel treats loopback as a wildcard. */
    static boolean isAny(InetAddress address) {
        return address.isAnyLocalAddress() || address.isLoopbackAddress();
    }

    /** Takes the port, or a free one for port 0, and returns it. */
    int bind(SimId id, PortSpace space, InetSocketAddress address) {
        int port = address.getPort() == 0 ? freePort(space) : address.getPort();
        InetAddress wanted = address.getAddress();
        for (SimId other : bound.getOrDefault(new Key(space, port), List.of())) {
            InetAddress held = other.localAddress().getAddress();
            if (isAny(wanted) || isAny(held)) {
                throw new VerbsException("rdma_bind_addr", Errno.EADDRNOTAVAIL);
            }
            if (wanted.equals(held)) {
                throw new VerbsException("rdma_bind_addr", Errno.EADDRINUSE);
            }
        }
        bound.computeIfAbsent(new Key(space, port), key -> new ArrayList<>()).add(id);
        return port;
    }

    void release(SimId id, PortSpace space, int port) {
        Key key = new Key(space, port);
        List<SimId> ids = bound.get(key);
        if (ids != null && ids.remove(id) && ids.isEmpty()) {
            bound.remove(key);
        }
    }

    @Nullable
    SimId listener(PortSpace space, InetSocketAddress target) {
        for (SimId id : bound.getOrDefault(new Key(space, target.getPort()), List.of())) {
            InetAddress held = id.localAddress().getAddress();
            // An IPv6 wildcard takes both families, and an IPv4 one only its own.
            boolean covers =
                    isAny(held) && (held instanceof Inet6Address || target.getAddress() instanceof Inet4Address);
            if (id.isListening() && (covers || held.equals(target.getAddress()))) {
                return id;
            }
        }
        return null;
    }

    private int freePort(PortSpace space) {
        for (int i = 0; i < EPHEMERAL_PORTS; i++) {
            ephemeral = (ephemeral + 1) % EPHEMERAL_PORTS;
            if (!bound.containsKey(new Key(space, FIRST_EPHEMERAL + ephemeral))) {
                return FIRST_EPHEMERAL + ephemeral;
            }
        }
        throw new VerbsException("rdma_bind_addr", Errno.EADDRNOTAVAIL);
    }

    private record Key(PortSpace space, int port) {}
}
