package dev.rdmaspring.transport.internal.verbs;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One look at the host's network, to explain a peer's silence. It keeps what it has read, and never throws. */
public interface Survey {
    /** For a host that shows nothing. */
    Survey EMPTY = new Survey() {};

    /** Where packets from one of this host's addresses to the peer go first. */
    default Optional<NextHop> nextHop(InetAddress local, InetAddress peer) {
        return Optional.empty();
    }

    /** The RoCE version of a port's connections, if root has made it visible. */
    default Optional<Device.GidType> roceMode(String device, int port) {
        return Optional.empty();
    }

    /** What a port has carried, for all processes. */
    default Optional<Packets> packets(String device, int port) {
        return Optional.empty();
    }

    /** Starts one TCP connect to the peer, without waiting. */
    default Optional<TcpProbe> probeTcp(InetAddress local, InetSocketAddress peer) {
        return Optional.empty();
    }

    /** The first step towards a peer. */
    sealed interface NextHop {}

    /**
     * The peer is on the link.
     *
     * @param via the interface that leads to it
     * @param linkAddress what the neighbour table has for it
     * @param owner the interface of this host that has that link address, if one does
     */
    record Neighbour(
            String via, String linkAddress, @Nullable String owner) implements NextHop {}

    /**
     * The route in the main table.
     *
     * @param via the interface that it uses
     * @param gateway its gateway, if it has one
     */
    record Route(String via, @Nullable InetAddress gateway) implements NextHop {}

    /**
     * A port's packet counters.
     *
     * @param sent packets that left
     * @param received packets that arrived
     */
    record Packets(long sent, long received) {}

    /** A TCP connect that carries no data, and shows whether the peer's host can be reached at all. */
    interface TcpProbe extends AutoCloseable {
        /** Whether the host has accepted or refused it by now. */
        boolean isAnswered();

        @Override
        void close();
    }
}
