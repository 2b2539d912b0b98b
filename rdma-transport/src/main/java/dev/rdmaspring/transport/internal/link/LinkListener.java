package dev.rdmaspring.transport.internal.link;

import dev.rdmaspring.transport.RdmaFailure;
import java.net.InetSocketAddress;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A bound address that accepts links. Loop only. */
public interface LinkListener {

    /** The bound address, with the real port. */
    InetSocketAddress address();

    /** Stops accepting. Accepted links live on. */
    void close();

    /** Takes the links that arrive. Called on the loop. */
    interface Acceptor extends Owner, Admission {
        /** Who takes each peer instead of {@link #accept}, to have its link made on a loop of its choice; or null. */
        default @Nullable Consumer<ConnectRequest> dispatcher() {
            return null;
        }

        @Override
        @Nullable
        RdmaFailure refusal(InetSocketAddress remote);
    }

    /** Decides about a peer, and takes its link. Called on the loop of that link. */
    interface Admission {
        /** Why a peer may not connect, or null if it may. */
        @Nullable
        RdmaFailure refusal(InetSocketAddress remote);

        /** Takes a link that is not open yet, and returns its handler. */
        LinkHandler accept(Link link);
    }

    /** Decides who may come in, and hears of the listener's troubles. Called on the loop. */
    interface Owner {
        /** Why a peer may not connect, or null if it may. Asked before any memory is spent on it. */
        @Nullable
        RdmaFailure refusal(InetSocketAddress remote);

        /** The listener broke and has closed, as when its device was removed. */
        void onClosed(RdmaFailure failure);

        /** The listener keeps its port, but no peer can reach it for now. May be called before it is returned. */
        default void onOutage(RdmaFailure failure) {}

        /** The outage is over. */
        default void onRestored() {}
    }
}
