package dev.rdmaspring.transport.internal.link.rdma.connected;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.internal.buffer.Block;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.rdma.device.QueuePairResources;
import dev.rdmaspring.transport.internal.link.rdma.device.RegistrationCache;
import dev.rdmaspring.transport.internal.link.rdma.device.RegistrationCache.Registration;
import dev.rdmaspring.transport.internal.link.rdma.device.SendRing;
import dev.rdmaspring.transport.internal.verbs.QueuePair;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The ranges of blocks that a link's SENDs gather, between the bytes that lie in its ring. */
final class Attachments {
    private final SendRing sends;
    private final QueuePair queuePair;
    private final RegistrationCache registrations;
    private final int inlineSize;
    private final int maxEntries;

    /** Of the claimed packet, in order. */
    private final Range[] claimed;

    private int count;
    /** Of the SENDs that the adapter may still read, oldest first. */
    private final ArrayDeque<Range> held = new ArrayDeque<>();

    private final ArrayDeque<Range> spare = new ArrayDeque<>();
    /** The scatter/gather entries up to the end of the last claimed range, and the index of that end. */
    private int entries;

    private int end;
    private boolean signalDue;

    Attachments(QueuePairResources queues) {
        this.sends = queues.sends;
        this.queuePair = queues.queuePair;
        this.registrations = queues.context().registrations();
        this.inlineSize = queuePair.inlineSize();
        this.maxEntries = queues.gatherEntries;
        claimed = new Range[maxEntries];
        Arrays.setAll(claimed, i -> new Range());
    }

    boolean isEmpty() {
        return count == 0;
    }

    /** Whether a range that does not adjoin the last would be refused for lack of entries. */
    boolean isFull() {
        return count > 0 && entries + 2 >= maxEntries;
    }

    /** As {@link Link#attach}. It takes no reference, since only the commit shows whether the packet goes inline. */
    boolean add(int at, Block block, int offset, int length) {
        Objects.checkFromIndexSize(offset, length, block.capacity());
        if (count == 0) {
            entries = 0;
            end = sends.start();
        }
        if (at < Math.max(end, sends.start() + CreditFlow.HEADER)) {
            throw new IllegalArgumentException("Attached ranges must lie in the claimed packet, in rising order");
        }
        int needed = entries + (at == end ? 1 : 2);
        // One entry stays free for the bytes that may follow.
        Registration registration = needed < maxEntries && length > 0 ? registrations.of(block.slab) : null;
        if (registration == null || (at + length - sends.start() > inlineSize && !registration.pin())) {
            return false;
        }
        Range range = claimed[count++];
        range.block = block;
        range.registration = registration;
        range.at = at;
        range.offset = block.slabOffset + offset;
        range.length = length;
        entries = needed;
        end = at + length;
        return true;
    }

    /** Forgets the ranges of a claim that was abandoned. */
    void drop() {
        while (count > 0) {
            claimed[--count].clear();
        }
    }

    /** Stages the claimed packet, which has that length with its header. */
    void stage(int length) {
        int start = sends.start();
        if (end > start + length) {
            throw new IllegalStateException("A packet ends before a range that is attached to it");
        }
        boolean inline = length <= inlineSize;
        if (!inline && !acquire()) {
            sends.stage(length, false);
            return;
        }
        Range last = claimed[count - 1];
        int ownEnd = last.at + last.length == start + length ? last.at : start + length;
        sends.stagePrefix(claimed[0].at - start, ownEnd - start, inline);
        for (int i = 0; i < count; i++) {
            Range range = claimed[i];
            Registration registration = requireNonNull(range.registration);
            queuePair.gather(inline ? registration.unregistered : registration.region(), range.offset, range.length);
            int from = range.at + range.length;
            int to = i + 1 < count ? claimed[i + 1].at : start + length;
            if (to > from) {
                sends.gather(from, to - from);
            }
            if (inline) {
                range.clear();
            } else {
                requireNonNull(range.block).retain();
                range.sends = sends.sent();
                held.add(range);
                claimed[i] = spare.isEmpty() ? new Range() : spare.removeLast();
            }
        }
        signalDue |= !inline;
        count = 0;
    }

    /** Pins the ranges, and returns whether any is left. One that was taken for inline, and cannot be pinned, goes into the ring. */
    private boolean acquire() {
        int kept = 0;
        for (int i = 0; i < count; i++) {
            Range range = claimed[i];
            if (requireNonNull(range.registration).acquire()) {
                claimed[i] = claimed[kept];
                claimed[kept++] = range;
            } else {
                sends.memory().put(range.at, requireNonNull(range.block).slab.memory(), range.offset, range.length);
                range.clear();
            }
        }
        count = kept;
        return kept > 0;
    }

    /** Ends a chain that holds blocks with a completion, or an idle link would hold them for ever. */
    void beforePost() {
        if (signalDue) {
            signalDue = false;
            sends.signalLast();
        }
    }

    /** Releases the blocks of the SENDs that have completed. */
    void releaseCompleted() {
        while (!held.isEmpty() && sends.hasCompleted(held.element().sends)) {
            release(held.remove());
        }
    }

    /** Once the queue pair is gone. */
    void releaseAll() {
        drop();
        while (!held.isEmpty()) {
            release(held.remove());
        }
    }

    private void release(Range range) {
        requireNonNull(range.registration).release();
        requireNonNull(range.block).release();
        range.clear();
        spare.add(range);
    }

    private static final class Range {
        @Nullable
        Block block;

        @Nullable
        Registration registration;

        /** Its index in the ring's memory. */
        int at;
        /** Where it starts in its slab. */
        int offset;

        int length;
        /** The count of requests up to its own. */
        int sends;

        void clear() {
            block = null;
            registration = null;
        }
    }
}
