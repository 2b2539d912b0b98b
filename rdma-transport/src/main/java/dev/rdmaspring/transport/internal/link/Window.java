package dev.rdmaspring.transport.internal.link;

/** A range of our memory that one link's peer may read, and nobody else. Loop only. */
public interface Window {

    /** Where the range starts, for the peer's READ. */
    long address();

    /** The remote key. */
    int key();

    /**
     * Ends the access now: once this returns, no adapter reads the range through it. If the peer is reading it, or still does, the link
     * breaks, and its handler hears of that later. Does nothing once the peer has released it or the link has ended.
     */
    void revoke();
}
