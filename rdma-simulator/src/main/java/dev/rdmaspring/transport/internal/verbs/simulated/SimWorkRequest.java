package dev.rdmaspring.transport.internal.verbs.simulated;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.internal.verbs.MemoryRegion;
import dev.rdmaspring.transport.internal.verbs.Operation;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** One slot of a queue or of a staged chain, used again and again. */
final class SimWorkRequest {
    private static final Entry[] NO_ENTRIES = {};
    long id;

    @Nullable
    MemoryRegion region;

    int offset;
    /** Of all its entries. */
    int length;

    int flags;
    /** How many entries follow the first, and their bytes. */
    int gathered;

    int gatheredBytes;
    /** The window of a bind request. */
    @Nullable
    SimWindow window;

    boolean bindFailed;
    /** Whether a SEND invalidates its key. */
    boolean invalidates;

    /** When the send reaches the peer, and after that when its acknowledgement is back. */
    long due;

    long immediate;

    @Nullable
    Operation operation;

    SimDomain.@Nullable Handle handle;
    int queuePair;
    /** A datagram's Q_Key, or the key of a peer's memory. */
    int key;

    long address;
    long operand;
    long replacement;

    private Entry[] entries = NO_ENTRIES;

    void set(long newId, @Nullable MemoryRegion newRegion, int newOffset, int newLength, int newFlags) {
        id = newId;
        region = newRegion;
        offset = newOffset;
        length = newLength;
        flags = newFlags;
        immediate = -1;
        operation = null;
        handle = null;
        window = null;
        invalidates = false;
        gathered = 0;
        gatheredBytes = 0;
    }

    boolean has(int flag) {
        return (flags & flag) != 0;
    }

    /** Whether it counts against the read depth. */
    boolean awaitsResponse() {
        return operation != null && operation != Operation.WRITE;
    }

    void gather(@Nullable MemoryRegion from, int start, int bytes) {
        if (gathered == entries.length) {
            entries = Arrays.copyOf(entries, gathered + 1);
            entries[gathered] = new Entry();
        }
        Entry entry = entries[gathered++];
        entry.region = from;
        entry.offset = start;
        entry.length = bytes;
        gatheredBytes += bytes;
        length += bytes;
    }

    Entry entry(int index) {
        return entries[index];
    }

    /** Copies the bytes of all its entries. */
    void copyTo(ByteBuffer target, int start) {
        target.put(start, memoryOf(region), offset, length - gatheredBytes);
        int at = start + length - gatheredBytes;
        for (int i = 0; i < gathered; i++) {
            Entry entry = entries[i];
            target.put(at, memoryOf(entry.region), entry.offset, entry.length);
            at += entry.length;
        }
    }

    /** Lets go of its memory, which may be large, once it has ended . */
    void forgetMemory() {
        region = null;
        for (int i = 0; i < gathered; i++) {
            entries[i].region = null;
        }
    }

    private static ByteBuffer memoryOf(@Nullable MemoryRegion region) {
        return ((SimDomain.Region) requireNonNull(region)).memory;
    }

    /** A scatter/gather entry after the first. */
    static final class Entry {
        @Nullable
        MemoryRegion region;

        int offset;
        int length;
    }
}
