package dev.rdmaspring.transport.internal.link.rdma.device;

import dev.rdmaspring.transport.internal.verbs.MemoryRegion;
import dev.rdmaspring.transport.internal.verbs.QueuePair;
import dev.rdmaspring.transport.internal.verbs.ReceiveQueue;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Receive buffers that belong to one queue pair. Each receive's id holds its offset in their memory. */
final class ReceiveRing extends Receives {
    private final ReceiveQueue queue;
    private final MemoryRegion region;
    private final ByteBuffer memory;
    private final long idBase;
    private final QueueSizes sizes;
    private int nextToPost;

    /** Uses the start of the memory. */
    ReceiveRing(ReceiveQueue queue, PinnedBuffer buffers, long idBase, QueueSizes sizes) {
        super(sizes.bufferCount());
        this.queue = queue;
        this.region = buffers.region();
        this.memory = buffers.memory().duplicate().order(ByteOrder.LITTLE_ENDIAN);
        this.idBase = idBase | SharedCompletionQueue.RECEIVE;
        this.sizes = sizes;
    }

    @Override
    public ByteBuffer memory() {
        // A handler may have moved the limit.
        return memory.clear();
    }

    /** The flushes queue up behind the packets that arrived. */
    @Override
    public boolean isDrained() {
        return posted() == 0;
    }

    @Override
    public String postCall() {
        return "ibv_post_recv";
    }

    @Override
    int post(int buffers) {
        for (int left = buffers; left > 0; left -= QueuePair.MAX_CHAIN) {
            for (int i = Math.min(left, QueuePair.MAX_CHAIN); i > 0; i--) {
                int offset = nextToPost * sizes.stride();
                queue.stageReceive(idBase | offset, region, offset, sizes.bufferSize());
                nextToPost = nextToPost + 1 == count() ? 0 : nextToPost + 1;
            }
            int errno = queue.postReceives();
            if (errno != 0) {
                return errno;
            }
        }
        return 0;
    }
}
