package dev.rdmaspring.transport.internal.stream;

import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.internal.channel.Channel;
import dev.rdmaspring.transport.internal.message.OwnedReply;
import dev.rdmaspring.transport.internal.send.Outbox;
import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The items that have arrived at one end, until its consumer takes them. The loop and one consumer share it with no lock. */
final class StreamReader {
    // Handles and not atomic objects, since an endpoint may have tens of thousands of streams.
    private static final VarHandle CONSUMER = ConstantBootstraps.fieldVarHandle(
            MethodHandles.lookup(), "consumer", VarHandle.class, StreamReader.class, Runnable.class);
    private static final VarHandle END = ConstantBootstraps.fieldVarHandle(
            MethodHandles.lookup(), "end", VarHandle.class, StreamReader.class, Object.class);

    private static final Object COMPLETE = new Object();

    /** A batch as a {@code byte[]}, or one item as an {@code OwnedReply}, and the cost of all up to its end. */
    private record Arrival(Object content, long costUpToHere) {}

    final Item item;

    /** How many items the consumer has asked for in all. */
    final AtomicLong demand = new AtomicLong();

    /** The cost of all that the consumer has taken. */
    volatile long consumed;

    /** Whether the consumer has taken everything, and wants more. */
    volatile boolean waiting;

    // What the loop wants to hear of.
    volatile long reportAt;
    volatile boolean reportsWaiting;

    private final Channel channel;
    private final Queue<Arrival> arrivals = new ConcurrentLinkedQueue<>();
    private volatile @Nullable Runnable consumer;

    /** {@link #COMPLETE} or a failure. */
    private volatile @Nullable Object end;

    /** Set when items have been dropped, so that it takes the place of the end. */
    private volatile @Nullable Supplier<RdmaSendException> dropped;

    private volatile boolean finished;

    StreamReader(Channel channel, Outbox outbox) {
        this.channel = channel;
        item = new Item(outbox);
    }

    /** Names the one consumer, by what tells it of news. That must not block. */
    void begin(Runnable onNews, long initialDemand) {
        if (!CONSUMER.compareAndSet(this, null, onNews)) {
            throw new IllegalStateException("A stream can be read only once. Open another, or share what is read.");
        }
        request(initialDemand);
    }

    boolean hasBegun() {
        return consumer != null;
    }

    void request(long count) {
        demand.accumulateAndGet(count, (sum, more) -> sum + more < 0 ? Long.MAX_VALUE : sum + more);
        channel.schedule();
    }

    void add(Object content, long costUpToHere) {
        arrivals.add(new Arrival(content, costUpToHere));
        if (dropped != null) {
            dropArrivals();
        } else if (waiting) {
            waiting = false;
            tell();
        }
    }

    /** Ends it after the items that it has. Only the first call counts. */
    void end(@Nullable RdmaSendException failure) {
        if (END.compareAndSet(this, null, failure == null ? COMPLETE : failure)) {
            tell();
        }
    }

    /** Whether the other end has sent all that it will. */
    boolean hasEnded() {
        return end != null;
    }

    /** Ends it at once, and drops the items that it has. Any thread. */
    void drop(Supplier<RdmaSendException> why) {
        if (dropped == null) {
            dropped = why;
            dropArrivals();
            tell();
        }
    }

    boolean isDropped() {
        return dropped != null;
    }

    private void dropArrivals() {
        for (Arrival arrival = arrivals.poll(); arrival != null; arrival = arrivals.poll()) {
            release(arrival);
        }
    }

    private static void release(Arrival arrival) {
        if (arrival.content instanceof OwnedReply large) {
            large.release();
        }
    }

    private void tell() {
        Runnable onNews = consumer;
        if (onNews != null) {
            onNews.run();
        }
    }

    /** Moves {@link #item} to the next one, which the caller releases. If there is none, the consumer is told when there is. */
    boolean advance() {
        if (dropped != null) {
            return false;
        }
        if (item.hasNextInBatch()) {
            item.moveToNextInBatch();
            return true;
        }
        Arrival next = arrivals.poll();
        if (next == null) {
            waiting = true;
            next = arrivals.poll();
            if (next == null) {
                if (reportsWaiting) {
                    channel.schedule();
                }
                return false;
            }
        }
        // The one before it may have been dropped meanwhile.
        if (dropped != null) {
            release(next);
            return false;
        }
        if (waiting) {
            waiting = false;
        }
        if (next.content instanceof byte[] batch) {
            item.moveTo(batch);
        } else {
            item.moveTo((OwnedReply) next.content);
        }
        consumed = next.costUpToHere;
        if (next.costUpToHere >= reportAt) {
            channel.schedule();
        }
        return true;
    }

    /** Whether no item will ever come. For the consumer, which then asks for the {@link #failure()}. */
    boolean isExhausted() {
        // The end is read first, since it is set after the last item.
        return (hasEnded() && !item.hasNextInBatch() && arrivals.isEmpty()) || dropped != null;
    }

    /** Null if every item has been read, and the other end has completed. */
    @Nullable
    RdmaSendException failure() {
        Supplier<RdmaSendException> why = dropped;
        return why != null ? why.get() : end instanceof RdmaSendException failure ? failure : null;
    }

    /** The consumer has acted on the end. */
    void finish() {
        finished = true;
        channel.schedule();
    }

    boolean isFinished() {
        return finished || dropped != null;
    }
}
