package dev.rdmaspring.transport.internal.send;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaCallback;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.buffer.BufferPool;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.loop.SharedLoop;
import dev.rdmaspring.transport.internal.loop.Source;
import dev.rdmaspring.transport.internal.message.Counters;
import dev.rdmaspring.transport.internal.message.Faults;
import dev.rdmaspring.transport.internal.message.OwnedReply;
import dev.rdmaspring.transport.internal.wire.Frame;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The loop's side of sending: takes messages from the log to the carrier, keeps their deadlines and ends each exactly once. Loop only, unless noted. */
public final class Outbox {
    /** The result of a message that ended with no value. */
    public static final RdmaReply NO_VALUE = OwnedReply.NONE;

    public final Budget budget;
    public final Counters counters;
    public final Publisher publisher;

    final SharedLoop loop;
    public final BufferPool buffers;

    /** The bytes of the replies that futures hold and whose decoders have not run. Any thread. */
    final AtomicLong undeliveredBytes;

    private final EndpointSettings settings;
    private final Faults faults;
    private final OutboundPool pool;
    private final LogReader reader;
    private final LogCompactor compactor;

    /** A future joins it once, while its message is still charged. So the budget bounds it. */
    private final Queue<SendFuture<?>> cancelled = new ConcurrentLinkedQueue<>();

    private final ArrayDeque<Runnable> chores = new ArrayDeque<>();
    private volatile @Nullable MessageSink carrier;
    private long nextOrder;
    private boolean closed;

    /** An outbox whose loop finds its messages by polling the endpoint. */
    public Outbox(EndpointSettings settings, SharedLoop loop, Source endpoint, Faults faults, BufferPool buffers) {
        this(settings, loop, endpoint, faults, buffers, new Budget(settings.maxPending()), new AtomicLong());
    }

    private Outbox(
            EndpointSettings settings,
            SharedLoop loop,
            Source endpoint,
            Faults faults,
            BufferPool buffers,
            Budget budget,
            AtomicLong undeliveredBytes) {
        this.settings = settings;
        this.loop = loop;
        this.faults = faults;
        this.buffers = buffers;
        this.budget = budget;
        this.undeliveredBytes = undeliveredBytes;
        counters = new Counters(budget::used);
        pool = new OutboundPool(buffers, message -> abandon(message, Reason.DEADLINE, "Its deadline passed. It was "));
        compactor = new LogCompactor(buffers, counters);
        SendLog log = new SendLog(buffers);
        reader = new LogReader(log, this, loop);
        publisher = new Publisher(this, settings, loop, endpoint, budget, log);
    }

    /** An outbox for another loop of the endpoint, with the same budget and totals. It has only answers and {@link Loan}s, and is not polled. */
    public Outbox branch(SharedLoop other, Source source) {
        Outbox branch = new Outbox(settings, other, source, faults, buffers, budget, undeliveredBytes);
        counters.include(branch.counters);
        return branch;
    }

    /** Names who takes the messages, before the first is sent. */
    public void deliverTo(MessageSink target) {
        carrier = target;
    }

    private MessageSink carrier() {
        return Objects.requireNonNull(carrier);
    }

    /** Any thread. */
    @Nullable
    String ownerOfKey(int keyHash) {
        return carrier().ownerOfKey(keyHash);
    }

    /** Any thread. */
    public long undeliveredBytes() {
        return undeliveredBytes.get();
    }

    /** A descriptor with no content and one reference. Any thread. */
    public Outbound take() {
        Outbound descriptor = pool.take(loop.isOnLoop());
        descriptor.length = 0;
        return descriptor;
    }

    /** A descriptor with one reference, for a control frame or a failure. Any thread. */
    public Outbound take(byte[] head, byte[] body) {
        Outbound descriptor = take(head, body, null, body.length);
        descriptor.copied = false;
        return descriptor;
    }

    /** A descriptor with a copy of the array, or else of the buffer's remaining bytes. Any thread. */
    public Outbound take(byte[] head, byte @Nullable [] array, @Nullable ByteBuffer buffer, int size) {
        Outbound descriptor = pool.take(size, loop.isOnLoop());
        descriptor.head = head;
        descriptor.headersLength = head.length;
        descriptor.length = head.length + size;
        descriptor.copied = true;
        if (size > 0) {
            Publisher.copy(array, buffer, size, descriptor.memory(), 0);
        }
        return descriptor;
    }

    /** Drops one reference. */
    public void release(Outbound descriptor) {
        if (--descriptor.references == 0) {
            descriptor.revoke();
            pool.give(descriptor);
        }
    }

    /** Copies the rest of one message's content to a packet's position, for a link that sends from its own memory. */
    public void copy(Outbound descriptor, int from, ByteBuffer packet) {
        descriptor.copyTo(packet, packet.position(), from, descriptor.length - from);
        packet.position(packet.position() + descriptor.length - from);
        counters.onCopiedOut(descriptor.payloadLength());
    }

    /** Hands the committed messages to the carrier. */
    public int poll() {
        if (closed) {
            return 0;
        }
        int work = reader.poll();
        if (work > 0) {
            compactor.compact(reader.position());
        }
        for (SendFuture<?> future = cancelled.poll(); future != null; future = cancelled.poll(), work++) {
            withdraw(future);
        }
        for (int turns = chores.size(); turns > 0; turns--, work++) {
            chores.remove().run();
        }
        return work;
    }

    /** Runs a chore after this pass's messages have been handed on, so that they can leave together. */
    public void later(Runnable chore) {
        chores.add(chore);
        loop.markReady();
    }

    public boolean hasChores() {
        return !chores.isEmpty();
    }

    /** Frees the room of the messages that have ended. */
    public void settle() {
        budget.publish();
    }

    boolean takesRanges(RdmaCall call) {
        return !call.wantsReply() && carrier().takesRanges(call);
    }

    void admit(Outbound message) {
        message.order = nextOrder;
        nextOrder += message.count;
        message.submittedAt = message.deadline - publisher.timeoutOf(message.call);
        if (message.copied) {
            counters.onCopiedOut(message.payloadLength());
            message.copied = false;
        }
        if (message.segment >= 0) {
            compactor.add(message);
        }
        track(message);
        loop.schedule(message.deadlineTimer, message.deadline);
        if (closed) {
            fail(message, Outcome.NOT_SENT, Reason.CLOSED, "The endpoint is closed.", null, null);
        } else if (message.job == null) {
            carrier().carry(message);
        } else {
            message.job.start(message);
        }
    }

    /** Tells its futures where they are. One that was cancelled before it got here is withdrawn later in this pass. */
    private void track(Outbound message) {
        RdmaCallback[] callbacks = message.callbacks;
        for (int i = 0; i < (callbacks == null ? 1 : message.count); i++) {
            if ((callbacks == null ? message.callback : callbacks[message.first + i]) instanceof SendFuture<?> future
                    && future.track(message)) {
                cancelled.add(future);
            }
        }
    }

    /** Cuts so many messages off the front of a range, and returns them. They stay where the range was, just before the rest. */
    public Outbound splitOff(Outbound range, int count) {
        Outbound part = pool.take(true);
        part.share(range);
        int end = range.offset;
        for (int i = 0; i < count; i++) {
            end += Frame.sizeAt(range.memory(), end - Frame.HEADER_SIZE) + Frame.HEADER_SIZE;
        }
        part.count = count;
        part.length = end - range.offset - count * Frame.HEADER_SIZE;
        part.framed = true;
        part.charge = part.cost();
        part.type = range.type;
        part.index = range.index;
        part.holder = range.holder;
        part.sequence = range.sequence;
        part.callback = range.callback;
        part.token = range.token;
        part.callbacks = range.callbacks;
        part.tokens = range.tokens;
        part.first = range.first;

        range.offset = end;
        range.count -= count;
        range.length -= part.length;
        range.charge -= part.charge;
        range.order += count;
        range.first += count;
        if (range.callbacks != null && range.tokens != null) {
            range.callback = range.callbacks[range.first];
            range.token = range.tokens[range.first];
        } else {
            range.token += count;
        }
        if (range.sequence >= 0) {
            part.sent = part.length;
            range.sent = range.length;
        }
        if (range.queue != null) {
            range.queue.addPart(part, range);
        }
        if (range.segment >= 0) {
            compactor.addPart(part, range);
        }
        if (part.callbacks != null) {
            track(part);
        }
        loop.schedule(part.deadlineTimer, part.deadline);
        if (part.holder != null) {
            part.holder.onSplit(part, range);
        }
        return part;
    }

    /** Ends messages that the carrier has let go of. */
    public void succeed(Outbound message, RdmaReply reply) {
        int count = message.count;
        int first = message.first;
        long token = message.token;
        RdmaCallback[] callbacks = message.callbacks;
        long[] tokens = message.tokens;
        RdmaCallback callback = end(message, true);
        if (callbacks != null && tokens != null) {
            for (int i = first; i < first + count; i++) {
                tellSuccess(callbacks[i], tokens[i], 1, reply);
            }
        } else {
            tellSuccess(callback, token, count, reply);
        }
    }

    private void tellSuccess(RdmaCallback callback, long token, int count, RdmaReply reply) {
        try {
            if (count == 1) {
                callback.onSuccess(token, reply);
            } else {
                callback.onSuccessUpTo(token, token + count - 1, reply);
            }
        } catch (Throwable e) {
            faults.warn(RdmaCallback.class, "A send callback threw.", e);
        }
    }

    /** Ends messages that the carrier has let go of. */
    public void fail(
            Outbound message,
            Outcome outcome,
            Reason reason,
            String why,
            @Nullable String code,
            @Nullable RdmaFailure failure) {
        String text = sentence(message.call, why);
        int count = message.count;
        int first = message.first;
        long token = message.token;
        RdmaCallback[] callbacks = message.callbacks;
        long[] tokens = message.tokens;
        RdmaCallback callback = end(message, false);
        for (int i = 0; i < count; i++) {
            RdmaSendException own = new RdmaSendException(outcome, reason, text, code, failure, null);
            record(own);
            if (callbacks != null && tokens != null) {
                tellFailure(callbacks[first + i], tokens[first + i], own);
            } else {
                tellFailure(callback, token + i, own);
            }
        }
    }

    /** Ends one message with a failure that has been recorded. */
    public void passOn(Outbound message, RdmaSendException error) {
        long token = message.token;
        tellFailure(end(message, false), token, error);
    }

    private RdmaCallback end(Outbound message, boolean succeeded) {
        RdmaCallback callback = Objects.requireNonNull(message.callback);
        message.callback = null;
        message.holder = null;
        loop.cancel(message.deadlineTimer);
        message.revoke();
        if (message.segment >= 0) {
            compactor.remove(message);
        }
        // The replay log may keep the descriptor, but it never sends an ended message again.
        message.releaseBlock();
        if (message.job != null) {
            message.job.onEnded(succeeded);
        } else {
            counters.sendTimes.add(loop.now() - message.submittedAt, message.count);
        }
        if (!message.standsIn) {
            budget.refund(Objects.requireNonNull(message.account), message.charge);
        }
        release(message);
        return callback;
    }

    /** Withdraws a future's message, unless it has ended. Any thread. */
    void cancel(SendFuture<?> future) {
        cancelled.add(future);
        loop.wake();
    }

    private void withdraw(SendFuture<?> future) {
        Outbound message = future.takeForWithdrawal();
        if (message == null) {
            return;
        }
        RdmaCallback[] callbacks = message.callbacks;
        if (callbacks != null) {
            int before = Arrays.asList(callbacks).indexOf(future) - message.first;
            if (before > 0) {
                splitOff(message, before);
            }
        }
        onCancelled(message.count > 1 ? splitOff(message, 1) : message);
    }

    void onCancelled(Outbound message) {
        if (message.loan != null) {
            message.loan.cancel();
        } else {
            abandon(message, Reason.CANCELLED, "The caller cancelled it. It was ");
        }
    }

    private void abandon(Outbound message, Reason reason, String why) {
        Outcome outcome = message.isHandedOver() ? Outcome.UNKNOWN : Outcome.NOT_SENT;
        Outbound.Holder holder = message.holder;
        if (holder == null) {
            message.dequeue();
            MessageSink current = carrier;
            fail(
                    message,
                    outcome,
                    reason == Reason.DEADLINE ? Reason.NO_PEER : reason,
                    why + "waiting for " + (current == null ? "a peer to connect." : current.awaitedBy(message)),
                    null,
                    faults.last());
        } else {
            String place = holder.describe(message);
            holder.withdraw(message);
            fail(message, outcome, reason, why + place, null, null);
        }
    }

    /** Refuses new messages and wakes blocked senders. The carrier ends those that it has. */
    public void close() {
        closed = true;
        publisher.close();
        reader.close();
        dropSpares();
    }

    /** Returns the blocks of its spare descriptors to the transport's pool, now and from now on. */
    public void dropSpares() {
        pool.close();
    }

    /** Any thread. */
    RdmaSendException closedException(RdmaCall call) {
        return notSent(call, Reason.CLOSED, "The endpoint is closed.");
    }

    /** Any thread. */
    RdmaSendException notSent(RdmaCall call, Reason reason, String why) {
        return new RdmaSendException(Outcome.NOT_SENT, reason, sentence(call, why), null);
    }

    /** Records the failure of a call whose reply has arrived and cannot be kept. */
    public RdmaSendException noRoomForReply(RdmaCall call, OutOfMemoryError cause) {
        RdmaSendException failure = new RdmaSendException(
                Outcome.UNKNOWN,
                Reason.BACK_PRESSURE,
                sentence(
                        call,
                        "The listener ran, but there is no memory for its reply. Raise -XX:MaxDirectMemorySize or the heap size, or ask for smaller replies."),
                cause);
        record(failure);
        return failure;
    }

    /** Any thread. */
    public String sentence(RdmaCall call, String why) {
        return (call.route().equals(Outbound.REGIONS_ROUTE)
                        ? "An operation on a region"
                        : (call.kind().isStream() ? "A stream" : "A message")
                                + (call.kind() == RdmaCall.Kind.PUBLISH ? " to topic '" : " to route '")
                                + Text.printable(call.route()) + "'")
                + " on endpoint '" + settings.name() + "' failed. " + why;
    }

    /** Tells a sender, on its own thread, that its message was not taken. */
    void refuse(RdmaCallback callback, long token, RdmaSendException error) {
        record(error);
        if (callback instanceof SendFuture<?> future) {
            future.onRefused(error);
        } else {
            tellFailure(callback, token, error);
        }
    }

    private void tellFailure(RdmaCallback callback, long token, RdmaSendException error) {
        try {
            callback.onFailure(token, error);
        } catch (Throwable e) {
            faults.warn(RdmaCallback.class, "A send callback threw.", e);
        }
    }

    /** Callers drop futures, so every failure is also counted and logged. Any thread. */
    public void record(RdmaSendException error) {
        counters.onFailure(error.outcome());
        if (error.reason() != Reason.CANCELLED) {
            faults.warn(error.reason(), String.valueOf(error.getMessage()), null);
        }
    }
}
