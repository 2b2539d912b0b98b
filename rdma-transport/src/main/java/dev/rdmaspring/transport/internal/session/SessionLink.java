package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.internal.link.Link;
import org.jspecify.annotations.Nullable;

/** A link on which a {@link Session} is joining, or is carried. Loop only. */
public interface SessionLink {
    Link link();

    /** See {@link EndpointStatus.Connection#whyNotShared()}. */
    @Nullable
    String whyNotShared();

    /** Closes a link whose handshake is over. */
    void close();

    /** Gives up a handshake, and reports the failure if there is one. */
    void abandon(@Nullable RdmaFailure failure);
}
