package dev.rdmaspring.transport.internal.region;

import dev.rdmaspring.transport.Access;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.RdmaRegion;
import dev.rdmaspring.transport.RegionKey;
import dev.rdmaspring.transport.internal.link.Memory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Memory of this process. It stays pinned for our own transfers until the last of them has ended. */
final class LocalRegion implements RdmaRegion {
    final Regions owner;
    /** Tells it from every other region that has had its name, in any run. */
    final long id;

    final Memory offered;
    final Memory own;
    volatile boolean closed;
    /** Whether it is lent to one transfer, so that nobody will close it if that fails. */
    boolean borrowed;

    /** Null for every peer. Set before it is offered. */
    @Nullable
    Set<String> allowedPrincipals;

    private final String name;
    private int transfers;

    LocalRegion(Regions owner, String name, int size, Set<Access> access, long id) {
        this.owner = owner;
        this.name = name;
        this.id = id;
        try {
            offered = new Memory(size, access);
        } catch (OutOfMemoryError e) {
            throw new RdmaException(
                    new RdmaFailure(
                                    Stage.REGISTER_MEMORY,
                                    Cause.OUT_OF_RESOURCES,
                                    "The JVM has no %d KiB of direct memory left for a region.".formatted(size >> 10),
                                    "Raise -XX:MaxDirectMemorySize, or make the region smaller.")
                            .about("regions"),
                    e);
        }
        own = offered.withoutRights();
    }

    /** Loop only. */
    void addTransfers(int change) {
        transfers += change;
        if (closed && transfers == 0) {
            owner.unpin(own);
        }
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public int size() {
        return offered.bytes().capacity();
    }

    @Override
    public Set<Access> access() {
        return offered.access();
    }

    @Override
    public ByteBuffer memory() {
        return offered.bytes().duplicate().order(ByteOrder.nativeOrder());
    }

    @Override
    public RegionKey keyFor(RdmaPeer peer) {
        return owner.expose(this, peer);
    }

    @Override
    public void close() {
        owner.close(this);
    }

    @Override
    public String toString() {
        return "region '" + name + "'";
    }
}
