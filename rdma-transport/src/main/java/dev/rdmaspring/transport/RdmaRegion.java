package dev.rdmaspring.transport;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Set;

/** Memory of this process that transfers can use, and that peers may be allowed to reach. Thread-safe. */
public interface RdmaRegion extends AutoCloseable {
    /** What peers look it up by; empty if it is not offered to them. */
    String name();

    /** Its size in bytes. */
    int size();

    /** What peers may do with it. */
    Set<Access> access();

    /**
     * A new view of the whole memory, in the host's byte order, which is that of atomic operations. A view stays safe
     * to use after {@link #close()}. Java makes every slice or duplicate of a buffer big-endian, so take a part with
     * {@link #memory(int, int)}.
     */
    ByteBuffer memory();

    /**
     * A new view of a part of the memory, also in the host's byte order.
     *
     * @throws IndexOutOfBoundsException if the part does not fit
     */
    default ByteBuffer memory(int offset, int length) {
        return memory().slice(offset, length).order(ByteOrder.nativeOrder());
    }

    /**
     * What a raw peer needs to reach it. The key works only on that peer's present connection, for which this pins the
     * memory.
     *
     * @throws RdmaException if the peer has gone, or the memory cannot be pinned
     * @throws IllegalStateException if the endpoint's framing is not raw, or the region is closed or not offered
     */
    RegionKey keyFor(RdmaPeer peer);

    /** Once this returns, no peer reaches the memory. Transfers of this process that have started still finish. */
    @Override
    void close();
}
