package dev.rdmaspring.transport.internal.link.rdma.device;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.internal.link.rdma.diagnosis.Teardown;
import dev.rdmaspring.transport.internal.verbs.QueuePair;
import dev.rdmaspring.transport.internal.verbs.ReceiveQueue;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The buffers of one shared receive queue. They are pinned in segments of one link's {@code buffer-count}. A posted buffer cannot be
 * taken back, so a segment retires by not being posted again.
 */
final class ReceiveSegments {
    private static final int SEGMENT_SHIFT = 16;
    private static final int BUFFER_MASK = (1 << SEGMENT_SHIFT) - 1;
    // The states of a buffer that is not posted.
    private static final long FREE = -1;
    private static final long PARKED = -2;
    private static final String PURPOSE = "a shared receive queue";

    private final DeviceContext context;
    private final ReceiveQueue queue;
    private final long idBase;
    private final int bufferSize;
    private final int stride;
    private final int count;
    private final int bytes;
    private final int mostSegments;

    private final List<Segment> segments = new ArrayList<>();
    private final @Nullable Segment[] slots;
    private int lastSlot;
    private int active;

    /** The ids of the buffers to post. */
    private final int[] free;

    private int freeCount;

    // Buffers are numbered as they are posted, which is the order in which an adapter takes them.
    private long posted;
    private long newestCompleted;
    private long newestAtAudit;

    ReceiveSegments(DeviceContext context, ReceiveQueue queue, int depth, long idBase, QueueSizes sizes) {
        this.context = context;
        this.queue = queue;
        this.idBase = idBase;
        this.bufferSize = sizes.bufferSize();
        this.stride = sizes.stride();
        this.count = sizes.bufferCount();
        this.bytes = QueueSizes.wholePages(sizes.receiveBytes());
        this.mostSegments = depth / count;
        // Slots take turns, so that a late completion finds none rather than another segment.
        this.slots = new Segment[2 * mostSegments];
        this.free = new int[depth];
    }

    int segmentBytes() {
        return bytes;
    }

    /** The segments that are pinned. */
    int size() {
        return segments.size();
    }

    /** Those of them that are not retiring. */
    int active() {
        return active;
    }

    /**
     * Adds the segment without which nothing could arrive.
     *
     * @throws RdmaException if memory is short
     */
    void addFirst() {
        add(context.pin(bytes, PURPOSE, context.domain()::registerLocal));
    }

    /** Makes one more segment active, and returns whether it could. It pins a new one only if that is allowed. */
    boolean grow(boolean mayPin) {
        for (Segment segment : segments) {
            if (segment.retiring && segment.lost == 0) {
                activate(segment);
                return true;
            }
        }
        PinnedBuffer buffers = mayPin && segments.size() < mostSegments ? context.pinOptional(bytes, PURPOSE) : null;
        if (buffers != null) {
            add(buffers);
        }
        return buffers != null;
    }

    private void add(PinnedBuffer buffers) {
        do {
            lastSlot = (lastSlot + 1) % slots.length;
        } while (slots[lastSlot] != null);
        Segment segment = new Segment(lastSlot, buffers, count);
        slots[lastSlot] = segment;
        segments.add(segment);
        context.usage().sharedReceiveBytes.addAndGet(bytes);
        activate(segment);
    }

    private void activate(Segment segment) {
        segment.retiring = false;
        segment.parked = 0;
        active++;
        for (int i = 0; i < count; i++) {
            if (segment.postedAs[i] == PARKED) {
                segment.postedAs[i] = FREE;
                free[freeCount++] = segment.slot << SEGMENT_SHIFT | i;
            }
        }
    }

    /** Retires the newest segments, down to that many. */
    void shrinkTo(int wanted) {
        for (int i = segments.size() - 1; i >= 0 && active > wanted; i--) {
            retire(segments.get(i));
        }
    }

    private void retire(Segment segment) {
        active -= segment.retiring ? 0 : 1;
        segment.retiring = true;
    }

    /**
     * Finds the buffers that later ones had overtaken by the previous audit, which queue pairs took with them when they failed. Such a
     * buffer is never posted again: its segment is replaced and deregistered, so that a wrong guess breaks a link and corrupts nothing.
     */
    void audit(BooleanSupplier replace) {
        for (Segment segment : List.copyOf(segments)) {
            segment.lost = 0;
            for (long number : segment.postedAs) {
                segment.lost += number >= 0 && number < newestAtAudit ? 1 : 0;
            }
            if (segment.lost > 0 && !segment.retiring && (segment.lost == count || replace.getAsBoolean())) {
                retire(segment);
            }
            removeIfIdle(segment);
        }
        newestAtAudit = newestCompleted;
    }

    boolean isPostDue() {
        return freeCount >= count >> 2;
    }

    /** Posts every free buffer, and returns 0 or an errno. */
    int post() {
        while (freeCount > 0) {
            for (int i = Math.min(freeCount, QueuePair.MAX_CHAIN); i > 0; i--) {
                int id = free[--freeCount];
                Segment segment = requireNonNull(slots[id >>> SEGMENT_SHIFT]);
                segment.postedAs[id & BUFFER_MASK] = posted++;
                queue.stageReceive(idBase | id, segment.buffers.region(), offsetOf(id), bufferSize);
            }
            int errno = queue.postReceives();
            if (errno != 0) {
                return errno;
            }
        }
        return 0;
    }

    /** The memory that holds a completed receive, or null if its segment was given up. */
    @Nullable
    ByteBuffer memoryOf(int id) {
        Segment segment = slots[id >>> SEGMENT_SHIFT];
        return segment == null || segment.postedAs[id & BUFFER_MASK] < 0 ? null : segment.memory;
    }

    int offsetOf(int id) {
        return (id & BUFFER_MASK) * stride;
    }

    /** Takes back a receive whose memory has been read. */
    void recycle(int id) {
        Segment segment = slots[id >>> SEGMENT_SHIFT];
        if (segment == null) {
            return;
        }
        int index = id & BUFFER_MASK;
        newestCompleted = Math.max(newestCompleted, segment.postedAs[index]);
        if (segment.retiring) {
            segment.postedAs[index] = PARKED;
            // One that has lost buffers waits for an audit, which counts them afresh.
            if (++segment.parked == count) {
                remove(segment);
            }
        } else {
            segment.postedAs[index] = FREE;
            free[freeCount++] = id;
        }
    }

    private void removeIfIdle(Segment segment) {
        if (segment.retiring && segment.parked + segment.lost == count) {
            remove(segment);
        }
    }

    private void remove(Segment segment) {
        slots[segment.slot] = null;
        segments.remove(segment);
        context.usage().sharedReceiveBytes.addAndGet(-bytes);
        Teardown.attempt(() -> context.unpin(segment.buffers));
    }

    /** After the queue has been destroyed. */
    void close() {
        freeCount = 0;
        List.copyOf(segments).forEach(this::remove);
    }

    private static final class Segment {
        final int slot;
        final PinnedBuffer buffers;
        final ByteBuffer memory;
        /** Each buffer's number while it is posted, and otherwise its state. */
        final long[] postedAs;

        boolean retiring;
        int parked;
        int lost;

        Segment(int slot, PinnedBuffer buffers, int count) {
            this.slot = slot;
            this.buffers = buffers;
            this.memory = buffers.memory().duplicate().order(ByteOrder.LITTLE_ENDIAN);
            this.postedAs = new long[count];
            Arrays.fill(postedAs, PARKED);
        }
    }
}
