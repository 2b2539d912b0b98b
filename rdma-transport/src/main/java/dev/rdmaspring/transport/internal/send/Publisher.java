package dev.rdmaspring.transport.internal.send;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaCallback;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.RdmaWriter;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.buffer.Block;
import dev.rdmaspring.transport.internal.buffer.BufferPool;
import dev.rdmaspring.transport.internal.buffer.PooledBuffer;
import dev.rdmaspring.transport.internal.loop.SharedLoop;
import dev.rdmaspring.transport.internal.loop.Source;
import dev.rdmaspring.transport.internal.loop.StackReserve;
import dev.rdmaspring.transport.internal.message.Descriptor;
import dev.rdmaspring.transport.internal.wire.Frame;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The senders' side of an {@link Outbox}: checks a message, charges the budget and appends it to the log. Any thread. */
public final class Publisher {
    private static final StackReserve STACK = new StackReserve(8 << 10);
    private static final int MAX_ROUTE = 255;
    private static final long LONGEST_NANOS = Duration.ofDays(24).toNanos();

    final SendLog log;
    private final Outbox outbox;
    private final EndpointSettings settings;
    private final SharedLoop loop;
    private final Source endpoint;
    private final Budget budget;
    private final long defaultTimeout;

    /** Spares a sender that reuses one call from encoding its headers again. A race only encodes twice. */
    private Prepared lastPrepared = Prepared.PLAIN;

    private volatile @Nullable String refusal;
    private volatile boolean closed;

    Publisher(Outbox outbox, EndpointSettings settings, SharedLoop loop, Source endpoint, Budget budget, SendLog log) {
        this.outbox = outbox;
        this.settings = settings;
        this.loop = loop;
        this.endpoint = endpoint;
        this.budget = budget;
        this.log = log;
        defaultTimeout = settings.requestTimeout().toNanos();
    }

    /** Sends a copy of the array, or else of the buffer's remaining bytes. */
    public void send(
            RdmaCall call, byte @Nullable [] array, @Nullable ByteBuffer buffer, RdmaCallback callback, long token) {
        int size = array != null
                ? array.length
                : Objects.requireNonNull(buffer, "payload").remaining();
        try {
            Prepared prepared = prepare(call, size, callback);
            long deadline = deadlineOf(call);
            AtomicLong account = accountOf(call, prepared);
            long charge = chargeFor(prepared, size);
            boolean lone = charge(call, account, charge, false);
            copyIn(call, prepared, array, buffer, size, account, deadline, callback, token, lone);
        } catch (RdmaSendException refused) {
            outbox.refuse(callback, token, refused);
        }
    }

    /** Sends a buffer, from where it lies if it is large. */
    public void send(RdmaCall call, RdmaBuffer payload, RdmaCallback callback, long token) {
        PooledBuffer buffer = PooledBuffer.of(payload);
        Block block = buffer.retainBlock();
        try {
            if (buffer.size() < Descriptor.LARGE) {
                send(call, null, block.memory.slice(buffer.offset(), buffer.size()), callback, token);
                return;
            }
            Prepared prepared = prepare(call, buffer.size(), callback);
            long deadline = deadlineOf(call);
            AtomicLong account = accountOf(call, prepared);
            Outbound descriptor = outbox.take();
            describe(descriptor, prepared, buffer.size());
            boolean lone = charge(call, account, descriptor.charge, false);
            descriptor.block = block.retain();
            descriptor.offset = buffer.offset();
            descriptor.borrowed = true;
            append(call, descriptor, account, deadline, callback, token, lone);
        } catch (RdmaSendException refused) {
            outbox.refuse(callback, token, refused);
        } finally {
            block.release();
        }
    }

    /** Sends a small message that admitted ones depend on, even if they have left it no room, or the endpoint is stopping. */
    public void sendOverdrawn(RdmaCall call, ByteBuffer buffer, RdmaCallback callback) {
        try {
            Prepared prepared = check(call, buffer.remaining());
            AtomicLong account = accountOf(call, prepared);
            boolean lone = charge(call, account, chargeFor(prepared, buffer.remaining()), true);
            copyIn(call, prepared, null, buffer, buffer.remaining(), account, deadlineOf(call), callback, 0, lone);
        } catch (RdmaSendException refused) {
            outbox.refuse(callback, 0, refused);
        }
    }

    /** Starts a job on the loop. */
    public void send(RdmaCall call, Job job, RdmaCallback callback) {
        try {
            Prepared prepared = prepare(call, 0, callback);
            long deadline = deadlineOf(call);
            AtomicLong account = accountOf(call, prepared);
            Outbound descriptor = outbox.take();
            describe(descriptor, prepared, 0);
            descriptor.job = job;
            descriptor.charge += Math.min(job.weight(), settings.maxMessageSize());
            append(call, descriptor, account, deadline, callback, 0, charge(call, account, descriptor.charge, false));
        } catch (RdmaSendException refused) {
            outbox.refuse(callback, 0, refused);
        }
    }

    public RdmaWriter writer() {
        return new LogWriter(this, outbox);
    }

    static boolean fitsLog(Prepared prepared, int size) {
        return size <= SendLog.MAX_CONTENT - prepared.headers.length;
    }

    static long chargeFor(Prepared prepared, int size) {
        return (long) prepared.headers.length
                + (fitsLog(prepared, size) || size >= Descriptor.LARGE ? size : BufferPool.capacityFor(size))
                + Descriptor.OVERHEAD;
    }

    private static void describe(Outbound descriptor, Prepared prepared, int size) {
        descriptor.head = prepared.headers;
        descriptor.headersLength = prepared.headers.length;
        descriptor.length = prepared.headers.length + size;
        descriptor.keyed = prepared.keyed;
        descriptor.keyHash = prepared.keyHash;
        descriptor.charge = chargeFor(prepared, size);
    }

    /** A descriptor with a block of its own, for a message that has been charged. If this throws, it has been refunded. */
    Outbound takeDescriptor(RdmaCall call, Prepared prepared, int size, AtomicLong account) {
        try {
            Outbound descriptor = outbox.take();
            describe(descriptor, prepared, size);
            descriptor.block = outbox.buffers.take(size);
            return descriptor;
        } catch (RuntimeException | Error e) {
            throw refund(call, account, chargeFor(prepared, size), e);
        }
    }

    /** Appends a message that has been charged. If this throws, it has been refunded. */
    void copyIn(
            RdmaCall call,
            Prepared prepared,
            byte @Nullable [] array,
            @Nullable ByteBuffer buffer,
            int size,
            AtomicLong account,
            long deadline,
            RdmaCallback callback,
            long token,
            boolean lone) {
        if (!fitsLog(prepared, size)) {
            Outbound descriptor = takeDescriptor(call, prepared, size, account);
            descriptor.copied = true;
            try {
                copy(array, buffer, size, descriptor.memory(), 0);
            } catch (RuntimeException | Error e) {
                descriptor.releaseBlock();
                throw refund(call, account, descriptor.charge, e);
            }
            append(call, descriptor, account, deadline, callback, token, lone);
            return;
        }
        announce(callback, lone, false);
        try {
            while (true) {
                LogSegment segment = log.current();
                long claim = segment.claim(Frame.HEADER_SIZE + prepared.headers.length + size);
                if (claim < 0) {
                    advance(call, segment);
                    continue;
                }
                try {
                    ByteBuffer memory = segment.block().memory;
                    copy(array, buffer, size, memory, SendLog.writePrefix(memory, (int) claim, call, prepared, size));
                    if (segment.commit(claim, LogSegment.COPIED, call, account, deadline, callback, token)) {
                        break;
                    }
                } catch (RuntimeException | Error e) {
                    try {
                        if (!segment.settle(LogSegment.slotOf(claim), LogSegment.ABORTED)) {
                            segment.block().release();
                        }
                    } catch (StackOverflowError again) {
                        // With no call, which would overflow once more.
                        segment.slots.states[(int) (claim >>> 32)] = LogSegment.ABORTED;
                    }
                    throw e;
                }
                segment.block().release();
            }
        } catch (RuntimeException | Error e) {
            throw refund(call, account, chargeFor(prepared, size), e);
        }
        signal(callback, lone);
    }

    static void copy(byte @Nullable [] array, @Nullable ByteBuffer buffer, int size, ByteBuffer target, int at) {
        if (array != null) {
            target.put(at, array, 0, size);
        } else if (buffer != null) {
            target.put(at, buffer, buffer.position(), size);
        }
    }

    /** Appends a descriptor that has been charged. If this throws, it has been refunded and its block released. */
    void append(
            RdmaCall call,
            Outbound descriptor,
            AtomicLong account,
            long deadline,
            RdmaCallback callback,
            long token,
            boolean lone) {
        announce(callback, lone, descriptor.borrowed);
        try {
            while (true) {
                LogSegment segment = log.current();
                long claim = segment.claim(0);
                if (claim < 0) {
                    advance(call, segment);
                    continue;
                }
                segment.slots.descriptors[LogSegment.slotOf(claim)] = descriptor;
                if (segment.commit(claim, LogSegment.DESCRIPTOR, call, account, deadline, callback, token)) {
                    break;
                }
                segment.block().release();
            }
        } catch (RuntimeException | Error e) {
            descriptor.releaseBlock();
            throw refund(call, account, descriptor.charge, e);
        }
        signal(callback, lone);
    }

    void advance(RdmaCall call, LogSegment full) {
        if (!log.advance(full)) {
            throw outbox.closedException(call);
        }
    }

    /** Gives back the room of a message that met an obstacle, and returns what to throw. */
    RuntimeException refund(RdmaCall call, AtomicLong account, long charge, Throwable obstacle) {
        budget.refundNow(account, charge);
        if (obstacle instanceof OutOfMemoryError) {
            String why =
                    "Neither direct memory nor the heap has room for it. Raise -XX:MaxDirectMemorySize, or lower max-pending.";
            return new RdmaSendException(Outcome.NOT_SENT, Reason.BACK_PRESSURE, outbox.sentence(call, why), obstacle);
        }
        if (obstacle instanceof Error error) {
            throw error;
        }
        return (RuntimeException) obstacle;
    }

    private static void announce(RdmaCallback callback, boolean lone, boolean borrowed) {
        if (callback instanceof SendFuture<?> future) {
            future.onSubmitting(lone, borrowed);
        }
    }

    void signal(RdmaCallback callback, boolean lone) {
        if (lone && !loop.isOnLoop()) {
            // A lone message leaves at once. Any other waits for the loop, which packs it with its neighbours.
            loop.pollNow(endpoint);
            if (!(callback instanceof SendFuture)) {
                loop.attend();
            }
        } else {
            loop.wake();
        }
    }

    AtomicLong accountOf(RdmaCall call, Prepared prepared) {
        Object destination = call.address() != null
                ? call.address()
                : call.peer() == null && prepared.keyed ? outbox.ownerOfKey(prepared.keyHash) : call.peer();
        return budget.accountOf(call.route(), destination);
    }

    long timeoutOf(RdmaCall call) {
        Duration own = call.timeout();
        Duration limit = call.limit();
        long nanos = own == null ? defaultTimeout : Math.min(LONGEST_NANOS, TimeUnit.NANOSECONDS.convert(own));
        return limit == null ? nanos : Math.min(nanos, TimeUnit.NANOSECONDS.convert(limit));
    }

    long deadlineOf(RdmaCall call) {
        return (loop.isOnLoop() ? loop.now() : loop.readClock()) + timeoutOf(call);
    }

    /** Throws {@link RdmaSendException} if an application's message cannot be taken. */
    Prepared prepare(RdmaCall call, int size, @Nullable RdmaCallback callback) {
        String why = refusal;
        if (why != null && !closed) {
            throw outbox.notSent(call, Reason.CLOSED, why);
        }
        if (callback instanceof SendFuture<?> future && future.couldDeadlock()) {
            throw outbox.notSent(
                    call,
                    Reason.BACK_PRESSURE,
                    "It was sent by code that is chained on a future, while such code blocks all %d threads that complete futures. Chain with thenCompose instead of waiting, or give the code an executor."
                            .formatted(Completions.MAX_RUNNERS));
        }
        if (call.kind() != RdmaCall.Kind.SEND && call.kind() != RdmaCall.Kind.REQUEST) {
            checkKind(call, callback);
        }
        return check(call, size);
    }

    private void checkKind(RdmaCall call, @Nullable RdmaCallback callback) {
        boolean stream = call.kind().isStream();
        String why = null;
        if (settings.framing() == Framing.RAW
                || settings.qpType() == QpType.UC
                || (stream && settings.qpType() == QpType.UD)) {
            why = "Streams need qp-type rc, and topics need rc or ud, with message framing.";
        } else if (stream && !(callback instanceof SendFuture<?> future && future.attachment != null)) {
            why = "Its kind is a stream. Use openStream.";
        } else if (!stream && call.peer() != null) {
            why = "A topic's message goes to its subscribers. Choose no peer.";
        }
        if (why != null) {
            throw outbox.notSent(call, Reason.UNSUPPORTED, why);
        }
    }

    private Prepared check(RdmaCall call, int size) {
        if (closed) {
            throw outbox.closedException(call);
        }
        if (size > settings.maxMessageSize()) {
            throw outbox.notSent(
                    call,
                    Reason.TOO_LARGE,
                    "It has %d bytes, and max-message-size is %d. Raise that on both ends, or split the message."
                            .formatted(size, settings.maxMessageSize()));
        }
        // A character takes three bytes at most, so most routes need no encoding.
        if (call.route().length() > MAX_ROUTE / 3 && call.route().getBytes(StandardCharsets.UTF_8).length > MAX_ROUTE) {
            throw outbox.notSent(call, Reason.TOO_LARGE, "The route is longer than 255 bytes. Shorten it.");
        }
        if (call.address() != null && settings.qpType() != QpType.UD) {
            throw outbox.notSent(
                    call,
                    Reason.UNSUPPORTED,
                    "Only qp-type ud sends to any address. List the address in connect, and choose the peer by its instance id.");
        }
        if (timeoutOf(call) <= 0) {
            throw outbox.notSent(
                    call,
                    Reason.DEADLINE,
                    call.limit() == null
                            ? "Its deadline had already passed. Give it a positive timeout."
                            : "Its deadline had already passed, or that of the call which it was made for.");
        }
        if (call.headers().isEmpty()) {
            return Prepared.PLAIN;
        }
        Prepared prepared = lastPrepared;
        if (!prepared.call.equals(call)) {
            try {
                prepared = Prepared.of(call);
            } catch (IllegalArgumentException e) {
                throw outbox.notSent(call, Reason.TOO_LARGE, String.valueOf(e.getMessage()));
            }
            lastPrepared = prepared;
        }
        return prepared;
    }

    /** Takes room from the budget. Returns the bytes that other messages hold, or -1 if there is none. */
    long tryCharge(AtomicLong account, long bytes) {
        boolean onLoop = loop.isOnLoop();
        if (!onLoop && !STACK.isAvailable()) {
            // Here it costs nothing. Later it could leave a charge that is never refunded.
            throw new StackOverflowError();
        }
        return onLoop && budget.tryReuse(account, bytes) ? bytes : budget.tryCharge(account, bytes);
    }

    /** Takes room from the budget, waiting if need be. Returns whether no other message holds any. */
    boolean charge(RdmaCall call, AtomicLong account, long bytes, boolean mayOverdraw) {
        long others = tryCharge(account, bytes);
        if (others < 0 && mayOverdraw) {
            budget.overdraw(account, bytes);
        } else if (others < 0) {
            awaitRoom(call, account, bytes, loop.isOnLoop() || !call.mayBlock() ? 0 : timeoutOf(call));
        }
        return others == 0;
    }

    private void awaitRoom(RdmaCall call, AtomicLong account, long charge, long timeout) {
        long nanos = Math.min(timeout, settings.maxBlock().toNanos());
        try {
            if (nanos > 0) {
                loop.attend();
                if (budget.awaitCharge(account, charge, nanos)) {
                    return;
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw outbox.notSent(call, Reason.CANCELLED, "The thread was interrupted while it waited for room.");
        }
        if (closed) {
            throw outbox.closedException(call);
        }
        String why = budget.isJammed()
                ? "results that wait for a thread fill max-pending (%d bytes). Look for code chained on the futures that blocks."
                : "earlier messages fill its share of max-pending (%d bytes). Send more slowly, speed up the listener, or raise max-pending or max-block.";
        throw outbox.notSent(
                call,
                Reason.BACK_PRESSURE,
                ("There was no room within %d ms: " + why).formatted(nanos / 1_000_000, settings.maxPending()));
    }

    /** Refuses the application's later messages with this sentence, or with null takes them again. */
    public void refuseWith(@Nullable String why) {
        refusal = why;
    }

    void close() {
        closed = true;
        budget.close();
    }
}
