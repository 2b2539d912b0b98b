package dev.rdmaspring.transport.internal.link;

import dev.rdmaspring.transport.Provider;

/** A peer that a listener has let in, and that has no link yet. It may be passed to any loop, which must admit or discard it. */
public interface ConnectRequest {
    /** What it came by. */
    Provider provider();

    /** The number that is the same for all links of its run. */
    int affinity();

    /**
     * Makes its link, unless it is refused. On the loop of the links.
     *
     * @param links of the request's provider
     */
    void admit(LinkProvider links, LinkListener.Admission admission);

    /** Turns it away. Any loop. */
    void discard();
}
