package dev.rdmaspring.transport.internal.region;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.RegionKey;
import dev.rdmaspring.transport.internal.buffer.Block;
import dev.rdmaspring.transport.internal.link.Memory;
import dev.rdmaspring.transport.internal.link.Transfer;
import dev.rdmaspring.transport.internal.plain.PlainConnection;
import dev.rdmaspring.transport.internal.send.Outbound;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** One transfer whose local side is a block of the pool. It holds the block until the adapter has done with it. */
final class BufferTransferJob implements PlainConnection.Move {
    private final Handle handle;
    private final Transfer.Kind kind;
    private final long remoteOffset;
    private final Block block;
    private final int blockOffset;
    private final int length;
    private final AtomicBoolean released = new AtomicBoolean();

    /** Null until it has started. */
    private @Nullable Transfer transfer;

    /** Takes over the caller's reference to the block. */
    BufferTransferJob(Handle handle, Transfer.Kind kind, long remoteOffset, Block block, int blockOffset, int length) {
        this.handle = handle;
        this.kind = kind;
        this.remoteOffset = remoteOffset;
        this.block = block;
        this.blockOffset = blockOffset;
        this.length = length;
    }

    @Override
    public void start(Outbound message) {
        if (handle.closed) {
            handle.fail(message, Reason.CLOSED, "The handle was closed first.", null);
            return;
        }
        Memory memory = handle.regions.slabs.beginTransfer(block.slab);
        transfer = new Transfer(kind, memory, block.slabOffset + blockOffset, length, remoteOffset, 0, 0);
        handle.route(message);
    }

    @Override
    public void onEnded(boolean succeeded) {
        if (transfer != null) {
            handle.regions.slabs.endTransfer(block.slab);
        }
        release();
    }

    /** Its future had failed when the call returned, so it may never have reached the loop. Any thread. */
    void onRefused() {
        release();
    }

    private void release() {
        if (released.compareAndSet(false, true)) {
            block.release();
        }
    }

    /** Its user may close the buffer at once, and then only the budget bounds what waiting transfers hold. */
    @Override
    public int weight() {
        return length;
    }

    @Override
    public Transfer transfer() {
        return requireNonNull(transfer);
    }

    @Override
    public RegionKey key() {
        return handle.key();
    }
}
