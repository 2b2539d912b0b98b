package dev.rdmaspring.transport;

import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The memory that an {@code rc} endpoint offers to its peers, and its way to theirs. Thread-safe. */
public interface RdmaRegions {
    /**
     * Offers zeroed memory to the endpoint's peers.
     *
     * @throws RdmaException if the name is taken, or the region has allowed principals and no peer can have one
     */
    RdmaRegion offer(RegionSettings settings);

    /** Makes up to 1 GiB of zeroed memory for this endpoint's transfers, which no peer can reach. */
    RdmaRegion allocate(int size);

    /**
     * The offered region of this name.
     *
     * @throws IllegalArgumentException if there is none
     */
    RdmaRegion get(String name);

    /** The regions that are offered now. */
    List<RdmaRegion> offered();

    /**
     * Finds a region of the peer that the endpoint's {@code balance} picks.
     *
     * @throws IllegalStateException if the endpoint's framing is raw
     */
    CompletableFuture<RemoteRegion> lookUp(String name);

    /** Finds a region of the peer with this instance id. */
    CompletableFuture<RemoteRegion> lookUp(String instanceId, String name);

    /** Reaches memory that a raw peer has described, for as long as its connection lasts. */
    RemoteRegion attach(RdmaPeer peer, RegionKey key);
}
