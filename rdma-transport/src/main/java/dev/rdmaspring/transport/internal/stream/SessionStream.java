package dev.rdmaspring.transport.internal.stream;

import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaPayload;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.RdmaStream;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.buffer.PooledBuffer;
import dev.rdmaspring.transport.internal.channel.Channel;
import dev.rdmaspring.transport.internal.channel.ReceiveCredit;
import dev.rdmaspring.transport.internal.channel.SendCredit;
import dev.rdmaspring.transport.internal.dispatch.Inbound;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.message.Descriptor;
import dev.rdmaspring.transport.internal.message.OwnedReply;
import dev.rdmaspring.transport.internal.wire.ChannelFrame;
import dev.rdmaspring.transport.internal.wire.Frame;
import dev.rdmaspring.transport.internal.wire.Headers;
import dev.rdmaspring.transport.internal.wire.Violation;
import java.io.InputStream;
import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What both ends of a stream do. Applications' threads fill the {@link StreamWriter} and empty the {@link StreamReader}, and the loop does
 * the rest in {@link #poll()}.
 */
abstract class SessionStream extends Channel implements RdmaStream {
    // Handles and not atomic objects, since an endpoint may have tens of thousands of streams.
    private static final VarHandle ENDING = ConstantBootstraps.fieldVarHandle(
            MethodHandles.lookup(), "ending", VarHandle.class, SessionStream.class, Ending.class);
    private static final VarHandle OVER = ConstantBootstraps.fieldVarHandle(
            MethodHandles.lookup(), "over", VarHandle.class, SessionStream.class, boolean.class);

    /** How far a writer may be ahead of the loop, whatever credit it has. */
    private static final int WRITE_AHEAD = 2 << 20;

    /** The reasons that a {@code CANCEL} gives, in the order of their numbers from 1. */
    private static final List<Reason> CANCELS = List.of(Reason.DEADLINE, Reason.BACK_PRESSURE);

    final Streams streams;
    final StreamWriter writer;
    final StreamReader reader;

    /** Whether the application writes items, as opposed to one reply. */
    volatile boolean streaming;

    /** Whether its items are to be read by a subscriber. */
    volatile boolean hasPublisher;

    volatile boolean replied;

    /** Whether a subscriber reads. */
    volatile boolean subscribed;

    private volatile @Nullable Ending ending;
    private volatile boolean over;

    /** Has the failure, or null, as its value. Only code of ours is chained on it. */
    private final CompletableFuture<@Nullable RdmaSendException> ended = new CompletableFuture<>();

    /** Whether a source writes, and does its own waiting. */
    private volatile boolean hasSource;

    /** Why this end has given up, for the loop to pass on. */
    private volatile @Nullable Reason cancelled;

    // The loop's.
    private final SendCredit sendCredit = new SendCredit(this);
    private @Nullable ReceiveCredit receiveCredit;
    private @Nullable Batch unsent;
    private long unsentBytes;
    private long peerDemand = -1;
    private long delivered;
    private boolean sentEnding;
    private boolean sentStop;
    private boolean detached;

    SessionStream(Streams streams) {
        this.streams = streams;
        writer = new StreamWriter(this, streams.outbox.buffers);
        reader = new StreamReader(this, streams.outbox);
        streams.outbox.counters.openStreams.incrementAndGet();
    }

    /** The sentence of one of its failures. */
    abstract String sentence(String why);

    /** Whether the application may write items. */
    abstract boolean mayWrite();

    /** The consumer has stopped reading, and its items have been dropped. Any thread. */
    abstract void onReaderClosed();

    /** It has ended, with the failure unless both ends have finished. Once, on any thread. */
    abstract void onOver(@Nullable RdmaSendException failure);

    /** What to tell the other end of its ending, now that all items before that have gone. Null if it must wait. */
    abstract @Nullable Ending endingToSend(Ending own);

    /** Its consumer could not take an item. Any thread. */
    void onReadFailed(Reason reason, String summary, Throwable cause) {}

    /** Whether the other end has asked for a reply in advance, so that one needs no wait. */
    abstract boolean repliesAtOnce();

    abstract void onEndingSent(Ending own);

    /** The other end has finished its writing. */
    abstract void onEnding(Ending other);

    /** Ends it if its endpoint is stopping and does not wait for it. */
    abstract void checkDrain();

    final RdmaSendException failure(Outcome outcome, Reason reason, String why, @Nullable Throwable cause) {
        return new RdmaSendException(outcome, reason, sentence(why), cause);
    }

    final RdmaSendException failureOf(Ending other) {
        return new RdmaSendException(
                Outcome.FAILED_REMOTELY,
                Objects.requireNonNull(other.reason()),
                sentence(session() + " ended it: " + other.text()),
                other.errorCode(),
                null,
                null);
    }

    final Supplier<RdmaSendException> cancellation(String why) {
        return () -> failure(Outcome.UNKNOWN, Reason.CANCELLED, why, null);
    }

    public final boolean isOver() {
        return over;
    }

    final @Nullable Ending ending() {
        return ending;
    }

    final void end(@Nullable RdmaSendException failure) {
        if (OVER.compareAndSet(this, false, true)) {
            streams.outbox.counters.openStreams.decrementAndGet();
            writer.stop(failure != null ? () -> failure : cancellation("It has ended."));
            onOver(failure);
            ended.complete(failure);
        }
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored")
    public final void onEnd(Consumer<@Nullable RdmaSendException> action) {
        ended.thenAccept(failure -> streams.executor.execute(() -> action.accept(failure)));
    }

    /** Gives up at once, and tells the other end. Any thread. */
    final void cancel(Reason reason, String why, @Nullable Throwable cause) {
        if (!isOver()) {
            RdmaSendException failure = failure(Outcome.UNKNOWN, reason, why, cause);
            cancelled = reason;
            reader.drop(() -> failure);
            end(failure);
            schedule();
        }
    }

    // Reading.

    @Override
    public final <T> Stream<T> items(Function<? super RdmaPayload, ? extends T> decoder) {
        return ItemSpliterator.streamOf(this, decoder);
    }

    @Override
    public final <T> Flow.Publisher<T> publisher(Function<? super RdmaPayload, ? extends T> decoder) {
        hasPublisher = true;
        return subscriber -> new ItemSubscription<T>(this, decoder, subscriber).start();
    }

    @Override
    public final <T> CompletableFuture<@Nullable T> result(Function<? super RdmaPayload, ? extends T> decoder) {
        ResultSubscriber<T> subscriber = new ResultSubscriber<>(this);
        // A decoder may give null for a reply, which an item cannot be.
        this.<Optional<T>>publisher(payload -> Optional.ofNullable(decoder.apply(payload)))
                .subscribe(subscriber);
        return subscriber.result;
    }

    @Override
    public final InputStream inputStream() {
        return new ItemInputStream(this);
    }

    /** Builds the value of the reader's item, and releases that. If it throws, the reading has ended. */
    final <T> T decode(Function<? super RdmaPayload, ? extends T> decoder) {
        try {
            return Objects.requireNonNull(decoder.apply(reader.item), "An item of a stream cannot be null");
        } catch (Throwable e) {
            String why = "An item could not be converted: " + Text.printable(String.valueOf(e.getMessage()));
            RdmaSendException failure = failure(Outcome.UNKNOWN, Reason.CONVERSION, why, e);
            onReadFailed(Reason.CONVERSION, "An item does not convert:", e);
            reader.drop(() -> failure);
            onReaderClosed();
            throw failure;
        } finally {
            reader.item.release();
        }
    }

    final void closeReader() {
        reader.drop(cancellation("Its reader was closed."));
        onReaderClosed();
    }

    // Writing.

    @Override
    public final void write(ByteBuffer item, Map<String, String> headers) {
        writer.append(awaitTurn(item.remaining(), headers), null, item, item.remaining());
    }

    @Override
    public final void write(byte[] item, Map<String, String> headers) {
        writer.append(awaitTurn(item.length, headers), item, null, item.length);
    }

    @Override
    public final void write(RdmaBuffer item, Map<String, String> headers) {
        PooledBuffer buffer = PooledBuffer.of(item);
        append(awaitTurn(buffer.size(), headers), buffer);
    }

    private void append(byte[] head, PooledBuffer buffer) {
        if (buffer.size() < Descriptor.LARGE) {
            writer.append(head, null, buffer.memory(), buffer.size());
        } else {
            writer.append(head, buffer.retainBlock(), buffer.offset(), buffer.size(), true, 0);
        }
    }

    /** Returns the item's encoded headers. */
    private byte[] awaitTurn(int size, Map<String, String> headers) {
        if (!hasSource) {
            beginStreaming();
            awaitReady();
        }
        byte[] head = check(size, headers);
        if (head == null) {
            throw failure(
                    Outcome.NOT_SENT,
                    Reason.TOO_LARGE,
                    Objects.requireNonNull(ending()).text(),
                    null);
        }
        return head;
    }

    /** Throws {@link RdmaSendException} if it never will be. */
    final void awaitReady() {
        while (!writer.isReady() && writer.stopped() == null) {
            Thread self = Thread.currentThread();
            writer.notifyOnChange(() -> LockSupport.unpark(self));
            if (!writer.isReady() && writer.stopped() == null && !streams.park(this)) {
                cancel(Reason.CANCELLED, "The thread was interrupted while it waited to write.", null);
            }
        }
        Supplier<RdmaSendException> stopped = writer.stopped();
        if (stopped != null) {
            throw stopped.get();
        }
    }

    private void beginStreaming() {
        if (!mayWrite()) {
            throw new IllegalStateException("The kind of the call has no stream in this direction.");
        }
        if (ending() != null && !isOver()) {
            throw new IllegalStateException("This end of the stream has completed or failed, and can write no more.");
        }
        if (!streaming) {
            streaming = true;
            schedule();
        }
    }

    /** Returns the encoded headers, or null if it has failed the stream, which would otherwise go on with an item missing. */
    private byte @Nullable [] check(int size, Map<String, String> headers) {
        try {
            if (size <= maxItemSize()) {
                return Headers.encode(headers);
            }
            fail(
                    Reason.TOO_LARGE,
                    null,
                    "An item has %d bytes, and the limit is %d. Raise max-message-size on both ends."
                            .formatted(size, maxItemSize()));
        } catch (IllegalArgumentException e) {
            fail(Reason.TOO_LARGE, null, "An item cannot be sent. " + e.getMessage());
        }
        return null;
    }

    /** The smaller limit of the two ends. */
    abstract int maxItemSize();

    @Override
    public final <T> void writeAll(Flow.Publisher<? extends T> items, Encoder<T> encoder) {
        beginSource();
        new ItemSubscriber<T>(this, items, encoder).start();
    }

    @Override
    public final <T> void writeAll(Stream<? extends T> items, Encoder<T> encoder) {
        beginSource();
        new PipelineSource<T>(this, items, encoder).start();
    }

    @Override
    public final void writeAll(ReadableByteChannel content) {
        beginSource();
        new ChannelSource(this, content).start();
    }

    private void beginSource() {
        if (hasSource) {
            throw new IllegalStateException("The stream has a source already. Join the two into one.");
        }
        beginStreaming();
        hasSource = true;
    }

    /** Writes one of a source's items. Returns false if it has failed the stream instead. */
    final <T> boolean encode(T item, Encoder<T> encoder) {
        try {
            encoder.encode(item, this);
            return true;
        } catch (Throwable e) {
            fail(Reason.CONVERSION, "An item does not convert:", e);
            return false;
        }
    }

    @Override
    public final void reply(ByteBuffer value, Map<String, String> headers) {
        reply(value.remaining(), headers, head -> writer.append(head, null, value, value.remaining()));
    }

    @Override
    public final void reply(byte[] value, Map<String, String> headers) {
        reply(value.length, headers, head -> writer.append(head, value, null, value.length));
    }

    @Override
    public final void reply(RdmaBuffer value, Map<String, String> headers) {
        reply(value.size(), headers, head -> append(head, PooledBuffer.of(value)));
    }

    private void reply(int size, Map<String, String> headers, Consumer<byte[]> append) {
        byte[] head = ending() != null ? null : repliesAtOnce() ? check(size, headers) : awaitTurn(size, headers);
        if (head != null) {
            append.accept(head);
            replied = true;
            complete();
        }
    }

    @Override
    public final void complete() {
        finishWriting(Ending.COMPLETE, null);
    }

    @Override
    public final void fail(Reason reason, @Nullable String errorCode, String message) {
        finishWriting(new Ending(reason, errorCode, message), null);
    }

    /** Only the first call counts. Any thread. */
    final void finishWriting(Ending own, @Nullable Throwable cause) {
        if (ENDING.compareAndSet(this, null, own)) {
            onWritingFinished(own, cause);
            schedule();
        }
    }

    abstract void onWritingFinished(Ending own, @Nullable Throwable cause);

    @Override
    public final RdmaStream acceptStream() {
        return this;
    }

    // On the loop.

    @Override
    protected final void poll() {
        Reason given = cancelled;
        if (given != null && !detached) {
            sendControl(ChannelFrame.CANCEL, CANCELS.indexOf(given) + 1);
            leave();
        }
        if (!detached) {
            send();
        }
        if (!detached) {
            checkDrain();
        }
        receive();
    }

    private void send() {
        // Read first, since it is set after the last item.
        Ending own = ending();
        Batch taken = writer.take();
        long before = unsentBytes;
        for (Batch batch = taken; batch != null; batch = batch.next) {
            unsentBytes += batch.cost();
        }
        unsent = Batch.join(unsent, taken);
        Batch first = unsent;
        for (Batch batch = unsent; batch != null && sendCredit.trySpend(batch.cost()); batch = unsent) {
            unsent = batch.removeFirst();
            unsentBytes -= batch.cost();
            session().outbox().counters.onSent(batch.items, batch.payloadBytes);
            session().outbox().counters.onCopiedOut(batch.copiedBytes);
            sendData(batch.kind, batch.head, batch.block, batch.offset, batch.length, batch.borrowed);
        }
        if (before > 0 || unsentBytes > 0) {
            session().shared.onUnsent(this, unsentBytes - before, unsent != null, !Objects.equals(unsent, first));
        }
        writer.reviewHoldBack(session().shared);
        if (peerDemand >= 0) {
            writer.allow(peerDemand, sendCredit.writableUpTo(WRITE_AHEAD));
        }
        // A cancel empties the writer too, so that is looked at after it.
        if (own != null && !sentEnding && unsent == null && writer.isEmpty() && cancelled == null) {
            Ending due = endingToSend(own);
            if (due != null) {
                sendEnding(due);
            }
        }
    }

    final void sendEnding(Ending own) {
        sentEnding = true;
        if (own.reason() == null) {
            sendData(ChannelFrame.END, Headers.NONE);
        } else {
            sendData(ChannelFrame.ERROR, own.encode());
        }
        onEndingSent(own);
    }

    private void receive() {
        ReceiveCredit credit = receiveCredit;
        if (reader.isDropped()) {
            if (!detached && !sentStop && !reader.hasEnded()) {
                sentStop = true;
                sendControl(ChannelFrame.STOP, 0);
            }
            if (credit != null) {
                credit.close(delivered);
                credit.onConsumed(delivered);
            }
            return;
        }
        if (reader.hasBegun() && (credit != null || (!detached && !reader.hasEnded()))) {
            credit = receiveCredit();
            // Published before the consumer's state is read, so that one of the two sees the other's change.
            reader.reportsWaiting = credit.awaitsConsumer();
            boolean waiting = reader.waiting;
            long consumed = reader.consumed;
            credit.onConsumed(consumed);
            credit.review(waiting, true, reader.demand.get());
            reader.reportAt = reader.hasEnded() ? 0 : consumed + credit.step();
            if (reader.consumed != consumed) {
                schedule();
            }
        }
    }

    private ReceiveCredit receiveCredit() {
        if (receiveCredit == null) {
            receiveCredit = new ReceiveCredit(this);
        }
        return receiveCredit;
    }

    /** Leaves its session. What has arrived can still be read. */
    final void leave() {
        detached = true;
        detach();
        sendCredit.close();
        dropUnsent();
        closeCredit();
    }

    private void dropUnsent() {
        Batch.releaseAll(unsent);
        unsent = null;
        session().shared.onUnsent(this, -unsentBytes, false, true);
        unsentBytes = 0;
    }

    private void closeCredit() {
        if (receiveCredit != null) {
            receiveCredit.close(delivered);
        }
        schedule();
    }

    /** The other end or the session has ended it. */
    final void abort(RdmaSendException failure) {
        reader.end(failure);
        leave();
        end(failure);
    }

    @Override
    protected final void onControl(Frame frame) {
        switch (frame.index) {
            case ChannelFrame.CREDIT -> peerDemand = Math.max(peerDemand, sendCredit.onCredit(frame));
            case ChannelFrame.WANT, ChannelFrame.RETURN -> {
                if (!reader.isDropped() && !reader.hasEnded()) {
                    receiveCredit().onControl(frame);
                }
            }
            case ChannelFrame.STOP -> {
                writer.stop(cancellation(session() + " has stopped reading."));
                dropUnsent();
            }
            case ChannelFrame.CANCEL -> {
                RdmaSendException failure = switch (frame.size) {
                    case 1 -> failure(Outcome.UNKNOWN, Reason.DEADLINE, "Its caller's deadline passed.", null);
                    case 2 ->
                        failure(
                                Outcome.UNKNOWN,
                                Reason.BACK_PRESSURE,
                                session()
                                        + " has no memory for its items. Read streams sooner, or raise its max-pending.",
                                null);
                    default -> cancellation(session() + " cancelled it.").get();
                };
                reader.drop(() -> failure);
                abort(failure);
            }
            default -> throw new Violation("a stream's frame has an unknown kind");
        }
        schedule();
    }

    @Override
    protected final boolean admit(long cost) {
        if (reader.isDropped()) {
            return false;
        }
        ReceiveCredit credit = receiveCredit;
        Violation.unless(credit != null && !reader.hasEnded(), "it sent data without credit");
        Objects.requireNonNull(credit).spend(cost);
        return true;
    }

    @Override
    protected final void onData(int kind, Inbound data) {
        if (kind == ChannelFrame.ITEMS || kind == ChannelFrame.ITEM) {
            Violation.unless(!reader.hasEnded(), "it sent an item after the end of its stream");
            deliver(kind, data);
        } else if (kind == ChannelFrame.END) {
            reader.end(null);
            closeCredit();
            onEnding(Ending.COMPLETE);
        } else {
            Violation.unless(kind == ChannelFrame.ERROR, "a stream's frame has an unknown kind");
            onEnding(Ending.decode(data.payload()));
        }
    }

    private void deliver(int kind, Inbound data) {
        int items = 1;
        int size = data.size();
        Object content;
        if (kind == ChannelFrame.ITEMS) {
            Violation.unless(size < Descriptor.LARGE, "a stream's batch is too large");
            byte[] batch = data.payloadBytes();
            items = Item.count(batch, maxItemSize());
            size -= items * ChannelFrame.ITEM_PREFIX;
            content = batch;
        } else {
            Violation.unless(size <= maxItemSize(), "a stream's item is over max-message-size");
            content = OwnedReply.of(data);
        }
        session().outbox().counters.onReceived(items, size);
        delivered += data.length + ChannelFrame.OVERHEAD;
        reader.add(content, delivered);
    }

    @Override
    protected final void onNoMemory() {
        cancel(
                Reason.BACK_PRESSURE,
                "There is no memory for its items. Too many streams are stalled for max-pending, or the JVM is short of it.",
                null);
    }

    @Override
    protected final void onSessionEnded(Reason reason, RdmaFailure cause) {
        abort(new RdmaSendException(
                Outcome.UNKNOWN, reason, sentence("The session with " + session() + " ended."), null, cause, null));
    }
}
