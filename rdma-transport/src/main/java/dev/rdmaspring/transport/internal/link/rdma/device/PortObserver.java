package dev.rdmaspring.transport.internal.link.rdma.device;

import dev.rdmaspring.transport.internal.verbs.AsyncEvent;

/** Holds paths or memberships that depend on the state of devices' ports. */
public interface PortObserver {

    /** A port's state, addresses or subnet manager have changed. */
    void onPortChanged(AsyncEvent event);

    void close();
}
