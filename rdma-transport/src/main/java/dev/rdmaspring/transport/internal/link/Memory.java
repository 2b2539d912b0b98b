package dev.rdmaspring.transport.internal.link;

import dev.rdmaspring.transport.Access;
import dev.rdmaspring.transport.internal.buffer.Slab;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Set;

/** Direct memory that adapters may be given, with the rights that peers have to it. Equal only to itself. */
public final class Memory {
    private static final int PAGE = 4096;

    private final ByteBuffer bytes;
    private final Set<Access> access;

    /** Zeroed memory on pages of its own. The garbage collector owns it, so no view can outlive it. */
    public Memory(int size, Set<Access> access) {
        this.bytes = ByteBuffer.allocateDirect(((size + PAGE - 1) & -PAGE) + PAGE - 1)
                .alignedSlice(PAGE)
                .slice(0, size)
                .order(ByteOrder.nativeOrder());
        this.access = access;
    }

    private Memory(ByteBuffer bytes) {
        this.bytes = bytes;
        this.access = Set.of();
    }

    /** A slab of the pool, to be pinned for the use of this process alone. */
    public static Memory of(Slab slab) {
        return new Memory(slab.memory());
    }

    /** The same bytes, to be pinned apart for the use of this process alone. */
    public Memory withoutRights() {
        return new Memory(bytes);
    }

    /** The one shared view, for access by absolute index. */
    public ByteBuffer bytes() {
        return bytes;
    }

    public Set<Access> access() {
        return access;
    }
}
