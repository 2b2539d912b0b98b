package dev.rdmaspring.transport.internal.link;

import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.RdmaFailure;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Sends and receives datagrams, with no connection. It lives from before its address is bound until after, so that a
 * binding that breaks can be made again. Loop only.
 */
public interface DatagramPort {
    /**
     * Starts to receive on an address.
     *
     * @throws RdmaException if it cannot be bound
     */
    LinkListener listen(InetSocketAddress address, LinkListener.Owner owner);

    /** Finds the route to a port or a group, and keeps it fresh until it is closed. Changes reach the handler. */
    Route routeTo(InetSocketAddress address);

    /** The route back to a sender that is being delivered now. */
    Route routeBack(Origin sender);

    /**
     * Receives a group's datagrams until it is left, joining again after any fault.
     *
     * @throws RdmaException if that can never work
     */
    void join(InetSocketAddress group);

    void leave(InetSocketAddress group);

    /** Whether the group's datagrams reach it now. */
    boolean isMember(InetSocketAddress group);

    /** Sends what was committed. */
    void flush();

    /** Queries its queue pairs. Not for the data path. */
    List<EndpointStatus.QueuePair> queuePairs();

    /** Frees everything, after a brief try to send what was flushed. */
    void close();

    /**
     * Who sent a datagram.
     *
     * @param address its IP address, or on InfiniBand its GID; verbs give no port
     * @param queuePair 0 on sockets
     * @param lid 0 except on InfiniBand
     */
    record Origin(InetSocketAddress address, int queuePair, int lid) {}

    /** One destination. */
    interface Route {
        /** The size of the largest datagram, or 0 while the route is not known. */
        int maxSize();

        /** Why the latest try to find it failed, or null. */
        @Nullable
        RdmaFailure failure();

        /** Lends a little-endian buffer to fill from its position, or null if the route is not known or there is no room. */
        @Nullable
        ByteBuffer claim();

        /** Queues the claimed datagram, with unsigned immediate data or -1. Returns why it cannot leave, or null. */
        @Nullable
        RdmaFailure commit(long immediate);

        void close();
    }

    /** Hears what happens at a port. Called on the loop. */
    interface Handler {
        /**
         * A datagram arrived. Read it by absolute index, and only until this method returns.
         *
         * @param group the group that it was sent to, or null
         */
        void onDatagram(
                Origin sender,
                @Nullable InetSocketAddress group,
                long immediate,
                ByteBuffer buffer,
                int offset,
                int length);

        /** A route, a membership or a queue pair has changed. */
        void onChange();

        /** There may be room again. */
        void onWritable();

        /** Something went wrong, which the port tries to mend by itself. */
        void onFault(RdmaFailure failure);
    }
}
