package dev.rdmaspring.transport.internal.link.socket;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.internal.link.DatagramPort;
import dev.rdmaspring.transport.internal.link.LinkListener;
import dev.rdmaspring.transport.internal.link.Text;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Datagrams over UDP. A group has a socket of its own, since Java does not tell where a datagram was sent to. */
final class UdpPort implements DatagramPort {
    private static final int LARGEST_UDP = 65_507;
    /** The largest MTU of RDMA, so that what works on sockets can work on verbs. */
    private static final int LARGEST_FRAMED = 4096;

    private final SocketLinks owner;
    private final EndpointSettings settings;
    private final Handler handler;
    private final Map<InetSocketAddress, UdpSocket> groups = new LinkedHashMap<>();
    private @Nullable UdpSocket own;
    private @Nullable InetAddress bound;

    UdpPort(SocketLinks owner, EndpointSettings settings, Handler handler) {
        this.owner = owner;
        this.settings = settings;
        this.handler = handler;
    }

    @Override
    public LinkListener listen(InetSocketAddress address, LinkListener.Owner listenerOwner) {
        try {
            bound = address.getAddress();
            UdpSocket socket = UdpSocket.bind(owner, handler, address, localInterface());
            own = socket;
            return socket;
        } catch (IOException | IllegalArgumentException e) {
            throw new RdmaException(
                    SocketFaults.ofBind(address, "UDP", e)
                            .about(settings.listen() == null ? "local-address" : "listen"),
                    e);
        }
    }

    /** The interface of the endpoint's own address, or null if that is a wildcard. */
    private @Nullable NetworkInterface localInterface() throws SocketException {
        InetSocketAddress local = settings.localAddress();
        InetAddress address = local != null ? local.getAddress() : bound;
        return address == null || address.isAnyLocalAddress() ? null : NetworkInterface.getByInetAddress(address);
    }

    @Override
    public Route routeTo(InetSocketAddress address) {
        return new UdpRoute(address);
    }

    @Override
    public Route routeBack(Origin sender) {
        return new UdpRoute(sender.address());
    }

    @Override
    public void join(InetSocketAddress group) {
        try {
            groups.put(group, UdpSocket.join(owner, handler, group, localInterface()));
        } catch (IOException | IllegalArgumentException | UnsupportedOperationException e) {
            throw new RdmaException(
                    new RdmaFailure(
                                    Stage.BIND,
                                    Cause.BAD_SETTING,
                                    "Cannot join %s over UDP: %s.".formatted(Text.address(group), e.getMessage()),
                                    "Put the address of the interface to use in listen, and check that no other program holds the group's port.")
                            .about("multicast"),
                    e);
        }
    }

    @Override
    public void leave(InetSocketAddress group) {
        UdpSocket socket = groups.remove(group);
        if (socket != null) {
            socket.close();
        }
    }

    @Override
    public boolean isMember(InetSocketAddress group) {
        return groups.containsKey(group);
    }

    @Override
    public void flush() {}

    @Override
    public List<EndpointStatus.QueuePair> queuePairs() {
        return List.of();
    }

    @Override
    public void close() {
        List.copyOf(groups.keySet()).forEach(this::leave);
    }

    private final class UdpRoute implements Route {
        private final InetSocketAddress address;

        UdpRoute(InetSocketAddress address) {
            this.address = address;
        }

        @Override
        public int maxSize() {
            return settings.framing() == Framing.RAW ? LARGEST_UDP : LARGEST_FRAMED;
        }

        @Override
        public @Nullable RdmaFailure failure() {
            return null;
        }

        @Override
        public @Nullable ByteBuffer claim() {
            return own == null || !own.hasRoom() ? null : owner.output.clear();
        }

        @Override
        public @Nullable RdmaFailure commit(long immediate) {
            return requireNonNull(own).send(owner.output.flip(), address);
        }

        @Override
        public void close() {}
    }
}
