package dev.rdmaspring.transport.internal.verbs.jna;

import dev.rdmaspring.transport.internal.verbs.QueuePair;
import dev.rdmaspring.transport.internal.verbs.jna.Structs.IbvRecvWr;
import dev.rdmaspring.transport.internal.verbs.jna.Structs.IbvSendWr;
import dev.rdmaspring.transport.internal.verbs.jna.Structs.IbvSge;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A list of work requests in native memory, each followed by its scatter/gather entries. It is laid out and linked once, so
 * staging writes only what differs. A send request begins with the same members as a receive request.
 */
final class RequestChain {
    private static final int REGIONS_KEPT = 16;

    private final int requestSize;
    private final int maxEntries;
    private final int stride;
    private final ByteBuffer memory;
    private final long address;

    // Drivers copy inline sends and small receives with the processor, so a region must outlive its requests.
    private final Set<JnaMemoryRegion> regionsUsed = new HashSet<>();
    private @Nullable JnaMemoryRegion lastRegion;

    private int count;

    private RequestChain(int requestSize, int maxEntries) {
        this.maxEntries = maxEntries;
        this.requestSize = requestSize;
        this.stride = requestSize + maxEntries * IbvSge.SIZEOF;
        this.memory = Calls.buffer(QueuePair.MAX_CHAIN * stride + Long.BYTES);
        this.address = Calls.addressOf(memory);
        for (int at = 0; at < QueuePair.MAX_CHAIN * stride; at += stride) {
            memory.putLong(at + IbvRecvWr.NEXT, address + at + stride);
            memory.putLong(at + IbvRecvWr.SG_LIST, address + at + requestSize);
        }
    }

    static RequestChain ofReceives() {
        return new RequestChain(IbvRecvWr.SIZEOF, 1);
    }

    static RequestChain ofSends(int maxEntries) {
        return new RequestChain(IbvSendWr.SIZEOF, maxEntries);
    }

    void addSend(long id, JnaMemoryRegion region, int offset, int length, int flags) {
        add(id, region, offset, length);
        setInt(IbvSendWr.OPCODE, C.IBV_WR_SEND);
        setInt(IbvSendWr.SEND_FLAGS, flags);
    }

    /** Sets a member of the last request. */
    void setInt(int member, int value) {
        memory.putInt((count - 1) * stride + member, value);
    }

    void setLong(int member, long value) {
        memory.putLong((count - 1) * stride + member, value);
    }

    void addFlags(int flags) {
        setInt(IbvSendWr.SEND_FLAGS, memory.getInt((count - 1) * stride + IbvSendWr.SEND_FLAGS) | flags);
    }

    void add(long id, JnaMemoryRegion region, int offset, int length) {
        if (count == QueuePair.MAX_CHAIN) {
            throw new IllegalStateException("A chain holds " + QueuePair.MAX_CHAIN + " work requests; post it first");
        }
        int request = count++ * stride;
        memory.putLong(request + IbvRecvWr.WR_ID, id);
        // Some adapters read a buffer entry of no bytes as one of 2 GiB.
        memory.putInt(request + IbvRecvWr.NUM_SGE, length == 0 ? 0 : 1);
        putEntry(request + requestSize, region, offset, length);
    }

    /** Adds an entry to the last request. */
    void gather(JnaMemoryRegion region, int offset, int length) {
        int request = (count - 1) * stride;
        int entries = memory.getInt(request + IbvRecvWr.NUM_SGE);
        if (entries == maxEntries) {
            throw new IllegalStateException("A request holds " + maxEntries + " scatter/gather entries");
        }
        memory.putInt(request + IbvRecvWr.NUM_SGE, entries + 1);
        putEntry(request + requestSize + entries * IbvSge.SIZEOF, region, offset, length);
    }

    private void putEntry(int entry, JnaMemoryRegion region, int offset, int length) {
        if (region != lastRegion && region.keptByQueuePairs) {
            if (regionsUsed.add(region) && regionsUsed.size() > REGIONS_KEPT) {
                // Only the memory of one-sided operations comes and goes, and that is closed after they complete.
                regionsUsed.removeIf(used -> !used.isOpen() && used != region);
            }
            lastRegion = region;
        }
        memory.putLong(entry + IbvSge.ADDR, region.address + offset);
        memory.putInt(entry + IbvSge.LENGTH, length);
        memory.putInt(entry + IbvSge.LKEY, region.key);
    }

    boolean isEmpty() {
        return count == 0;
    }

    /** Ends the list after the last request, of which there must be one, and returns its address. */
    long seal() {
        memory.putLong((count - 1) * stride + IbvRecvWr.NEXT, 0);
        return address;
    }

    /** Where the driver may write the address of the request that it refused. */
    long firstFailed() {
        return address + (long) QueuePair.MAX_CHAIN * stride;
    }

    void clear() {
        if (count > 0) {
            memory.putLong((count - 1) * stride + IbvRecvWr.NEXT, address + (long) count * stride);
            count = 0;
        }
    }

    /** Lets go of the regions, once the queue pair is gone. */
    void forgetRegions() {
        regionsUsed.clear();
        lastRegion = null;
    }
}
