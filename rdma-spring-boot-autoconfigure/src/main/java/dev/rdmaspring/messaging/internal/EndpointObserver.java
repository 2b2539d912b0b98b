package dev.rdmaspring.messaging.internal;

import dev.rdmaspring.transport.RdmaEndpoint;

/** Follows the set of an application's endpoints. Calls come one at a time, and hold up other changes. */
public interface EndpointObserver {
    /** If this throws, the endpoint is not added. */
    void added(RdmaEndpoint endpoint);

    /** It has closed. Also called when adding it failed, perhaps with no call of {@link #added}. */
    default void removed(RdmaEndpoint endpoint) {}
}
