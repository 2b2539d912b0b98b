package dev.rdmaspring.transport;

/** How an endpoint with several peers picks one for a message. */
public enum Balance {
    /** Stays with one peer until it is lost, then takes the first listed that is up. It does not go back. */
    FAILOVER,
    /** Takes the peers in turn, passing over one that has fallen far behind. */
    ROUND_ROBIN,
    /**
     * Gives each {@code rdma_key} one owner among the listed addresses, the same in every client with that list. While the owner is down, its
     * messages wait. Messages with no key go in turn.
     */
    KEY_HASH,
    /** Divides the keys among the instance ids of the peers that are up. The keys of one that is down move until it is back. */
    KEY_AFFINITY
}
