package dev.rdmaspring.transport.internal.message;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaCallback;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.loop.SharedLoop;
import dev.rdmaspring.transport.internal.loop.Source;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Takes messages from any thread, bounds their memory, keeps their deadlines and ends each exactly once. */
public final class Outbox {
    /** The result of a message that ended with no value. */
    public static final RdmaReply NO_VALUE = OwnedReply.NONE;

    private static final int MAX_ROUTE = 255;
    private static final long LONGEST_NANOS = Duration.ofDays(24).toNanos();

    public final Budget budget;
    public final Counters counters;
    private final EndpointSettings settings;
    final SharedLoop loop;
    private final Source endpoint;
    private final Faults faults;
    private final ParcelPool<Outbound> pool;
    private final Mailbox<Outbound> submitted = new Mailbox<>();
    /** Those from the loop itself. They are older than any in the mailbox. */
    private final ParcelQueue<Outbound> ownSubmitted = new ParcelQueue<>();
    /** Emptied in each pass, and a message joins it once, while it is still charged. So the budget bounds it. */
    private final AtomicReference<@Nullable Cancellation> cancelled = new AtomicReference<>();

    private final Consumer<Outbound> admit = this::admit;
    private final ArrayDeque<Runnable> chores = new ArrayDeque<>();
    private final long defaultTimeout;
    private Consumer<Outbound> carrier = message -> {};
    private Function<Outbound, String> awaited = message -> "a peer to connect.";
    private IntFunction<@Nullable String> keyOwner = keyHash -> null;
    /** Spares a sender that reuses one call from encoding its headers again. A race only encodes twice. */
    private Prepared lastPrepared;

    private long nextOrder;
    private volatile boolean closed;

    /** An outbox whose loop finds its messages by polling the endpoint. */
    public Outbox(EndpointSettings settings, SharedLoop loop, Source endpoint, Faults faults) {
        this(settings, loop, endpoint, faults, new Budget(settings.maxPending()));
    }

    private Outbox(EndpointSettings settings, SharedLoop loop, Source endpoint, Faults faults, Budget budget) {
        this.settings = settings;
        this.loop = loop;
        this.endpoint = endpoint;
        this.faults = faults;
        this.budget = budget;
        counters = new Counters(budget);
        pool = new ParcelPool<>(settings.bufferSize(), capacity -> new Outbound(capacity, this::onDeadline));
        defaultTimeout = settings.requestTimeout().toNanos();
        lastPrepared = Prepared.PLAIN;
    }

    /** An outbox for another loop of the endpoint, with the same budget and totals. It has only answers and {@link Loan}s, and is not polled. */
    public Outbox branch(SharedLoop other, Source source) {
        Outbox branch = new Outbox(settings, other, source, faults, budget);
        counters.include(branch.counters);
        return branch;
    }

    /** Names who takes the messages, before the first is sent. */
    public void deliverTo(Carrier target) {
        carrier = target::carry;
        keyOwner = target::ownerOfKey;
        awaited = target::awaitedBy;
    }

    /** Sends the array, or else the buffer. Any thread. */
    public void submit(
            RdmaCall call, byte @Nullable [] array, @Nullable ByteBuffer buffer, RdmaCallback callback, long token) {
        submit(call, array, buffer, callback, token, null, false);
    }

    /** Sends a small message that admitted ones depend on, even if they have left it no room. Any thread. */
    public void submitOverdrawn(RdmaCall call, ByteBuffer buffer, RdmaCallback callback) {
        submit(call, null, buffer, callback, 0, null, true);
    }

    /** Starts a job on the loop. Any thread. */
    public void submit(RdmaCall call, Job job, RdmaCallback callback) {
        submit(call, Headers.NONE, null, callback, 0, job, false);
    }

    private void submit(
            RdmaCall call,
            byte @Nullable [] array,
            @Nullable ByteBuffer buffer,
            RdmaCallback callback,
            long token,
            @Nullable Job job,
            boolean mayOverdraw) {
        int size = array != null
                ? array.length
                : Objects.requireNonNull(buffer, "payload").remaining();
        boolean onLoop = loop.isOnLoop();
        long timeout = timeoutOf(call);
        long deadline = (onLoop ? loop.now() : loop.readClock()) + timeout;
        SendFuture<?> future = callback instanceof SendFuture<?> own ? own : null;
        Outbound message;
        boolean lone;
        try {
            Prepared prepared = prepare(call, size, timeout);
            if (future != null && future.couldDeadlock()) {
                throw refusal(
                        call,
                        Reason.BACK_PRESSURE,
                        "It was sent by code that is chained on a future, while such code blocks all %d threads that complete futures. Chain with thenCompose instead of waiting, or give the code an executor."
                                .formatted(Completions.MAX_RUNNERS));
            }
            int length = prepared.headers.length + size;
            long charge = (long) pool.capacityFor(length)
                    + Parcel.OVERHEAD
                    + (job == null ? 0 : Math.min(job.weight(), settings.maxMessageSize()));
            AtomicLong account = budget.accountOf(call.route(), destinationOf(call, prepared));
            long others = onLoop && budget.tryReuse(account, charge) ? charge : budget.tryCharge(account, charge);
            if (others < 0 && mayOverdraw) {
                budget.overdraw(account, charge);
            } else if (others < 0) {
                awaitRoom(call, account, charge, onLoop || !call.mayBlock() ? 0 : timeout);
            }
            lone = others == 0;
            try {
                message = take(length, onLoop);
                message.fill(prepared.headers, array, buffer);
            } catch (OutOfMemoryError e) {
                budget.refundNow(account, charge);
                throw new RdmaSendException(
                        Outcome.NOT_SENT,
                        Reason.BACK_PRESSURE,
                        sentence(
                                call,
                                "The heap has no room for a copy of its %d bytes. Raise the heap size, or lower max-pending."
                                        .formatted(size)),
                        e);
            } catch (RuntimeException | Error e) {
                budget.refundNow(account, charge);
                throw e;
            }
            message.account = account;
            message.charge = charge;
            message.keyed = prepared.keyed;
            message.keyHash = prepared.keyHash;
        } catch (RdmaSendException refusal) {
            tell(callback, token, refusal);
            return;
        }
        message.call = call;
        message.deadline = deadline;
        message.submittedAt = deadline - timeout;
        message.callback = callback;
        message.job = job;
        message.token = token;

        if (future != null) {
            future.track(message, lone);
        }
        if (onLoop && submitted.isEmpty()) {
            ownSubmitted.addLast(message);
            loop.wake();
            return;
        }
        submitted.post(message);
        if (closed) {
            refuseSubmitted();
        } else if (lone && !onLoop) {
            // A lone message leaves at once. Any other waits for the loop, which packs it with its neighbours.
            loop.pollNow(endpoint);
            if (future == null) {
                loop.attend();
            }
        } else {
            loop.wake();
        }
    }

    private @Nullable Object destinationOf(RdmaCall call, Prepared prepared) {
        if (call.address() != null) {
            return call.address();
        }
        return call.peer() == null && prepared.keyed ? keyOwner.apply(prepared.keyHash) : call.peer();
    }

    private long timeoutOf(RdmaCall call) {
        Duration own = call.timeout();
        return own == null ? defaultTimeout : Math.min(LONGEST_NANOS, TimeUnit.NANOSECONDS.convert(own));
    }

    private Prepared prepare(RdmaCall call, int size, long timeout) {
        if (closed) {
            throw closedException(call);
        }
        if (size > settings.maxMessageSize()) {
            throw refusal(
                    call,
                    Reason.TOO_LARGE,
                    "It has %d bytes, and max-message-size is %d. Raise that on both ends, or split the message."
                            .formatted(size, settings.maxMessageSize()));
        }
        // A character takes three bytes at most, so most routes need no encoding.
        if (call.route().length() > MAX_ROUTE / 3 && call.route().getBytes(StandardCharsets.UTF_8).length > MAX_ROUTE) {
            throw refusal(call, Reason.TOO_LARGE, "The route is longer than 255 bytes. Shorten it.");
        }
        if (call.address() != null && settings.qpType() != QpType.UD) {
            throw refusal(
                    call,
                    Reason.UNSUPPORTED,
                    "Only qp-type ud sends to any address. List the address in connect, and choose the peer by its instance id.");
        }
        if (timeout <= 0) {
            throw refusal(call, Reason.DEADLINE, "Its deadline had already passed. Give it a positive timeout.");
        }
        if (call.headers().isEmpty()) {
            return Prepared.PLAIN;
        }
        Prepared prepared = lastPrepared;
        if (!prepared.call.equals(call)) {
            try {
                prepared = Prepared.of(call);
            } catch (IllegalArgumentException e) {
                throw refusal(call, Reason.TOO_LARGE, String.valueOf(e.getMessage()));
            }
            lastPrepared = prepared;
        }
        return prepared;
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
            throw refusal(call, Reason.CANCELLED, "The thread was interrupted while it waited for room.");
        }
        if (closed) {
            throw closedException(call);
        }
        String why = budget.isJammed()
                ? "results that wait for a thread fill max-pending (%d bytes). Look for code chained on the futures that blocks."
                : "earlier messages fill its share of max-pending (%d bytes). Send more slowly, speed up the listener, or raise max-pending or max-block.";
        throw refusal(
                call,
                Reason.BACK_PRESSURE,
                ("There was no room within %d ms: " + why).formatted(nanos / 1_000_000, settings.maxPending()));
    }

    /** An empty parcel with one reference, for a reply or control frame. Any thread. */
    public Outbound take(int length) {
        return take(length, loop.isOnLoop());
    }

    private Outbound take(int length, boolean onLoop) {
        Outbound parcel = pool.take(length, onLoop);
        parcel.references = 1;
        return parcel;
    }

    void trimSpares() {
        pool.trim();
    }

    /** Drops one reference. Loop only. */
    public void release(Outbound parcel) {
        if (--parcel.references == 0 && !parcel.standsIn) {
            pool.give(parcel);
        }
    }

    /** Hands the submitted messages to the carrier. Loop only. */
    public int poll() {
        if (closed) {
            return 0;
        }
        // Taken first, so that each of these messages has been admitted by the time it is withdrawn.
        Cancellation next = cancelled.get() == null ? null : cancelled.getAndSet(null);
        int work = 0;
        // A message that fails at once may be sent again from its callback, and then waits for the next pass.
        for (Outbound last = ownSubmitted.last(), message = null; message != last; work++) {
            message = Objects.requireNonNull(ownSubmitted.first());
            message.dequeue();
            admit(message);
        }
        work += submitted.drain(ownSubmitted.isEmpty() ? admit : ownSubmitted::addLast);
        for (; next != null; next = next.earlier, work++) {
            if (next.callback.equals(next.message.callback)) {
                onCancelled(next.message);
            }
        }
        for (int turns = chores.size(); turns > 0; turns--, work++) {
            chores.remove().run();
        }
        return work;
    }

    /** Runs a chore after this pass's messages have been handed on, so that they can leave together. Loop only. */
    public void later(Runnable chore) {
        chores.add(chore);
    }

    public boolean hasChores() {
        return !chores.isEmpty();
    }

    /** Frees the room of the messages that have ended. Loop only. */
    public void settle() {
        budget.publish();
    }

    public boolean hasSubmitted() {
        return !submitted.isEmpty() || !ownSubmitted.isEmpty();
    }

    private void admit(Outbound message) {
        message.order = nextOrder++;
        loop.schedule(message.deadlineTimer, message.deadline);
        if (message.job == null) {
            carrier.accept(message);
        } else {
            message.job.start(message);
        }
    }

    /** Ends a message that the carrier has let go of. Loop only. */
    public void succeed(Outbound message, RdmaReply reply) {
        long token = message.token;
        RdmaCallback callback = end(message, true);
        try {
            callback.onSuccess(token, reply);
        } catch (Throwable e) {
            faults.warn(RdmaCallback.class, "A send callback threw.", e);
        }
    }

    /** Ends a message that the carrier has let go of. Loop only. */
    public void fail(
            Outbound message,
            Outcome outcome,
            Reason reason,
            String why,
            @Nullable String code,
            @Nullable RdmaFailure failure) {
        RdmaSendException error =
                new RdmaSendException(outcome, reason, sentence(message.call, why), code, failure, null);
        long token = message.token;
        tell(end(message, false), token, error);
    }

    private RdmaCallback end(Outbound message, boolean succeeded) {
        RdmaCallback callback = Objects.requireNonNull(message.callback);
        message.callback = null;
        message.holder = null;
        loop.cancel(message.deadlineTimer);
        if (message.job != null) {
            message.job.onEnded(succeeded);
        } else {
            counters.sendTimes.add(loop.now() - message.submittedAt);
        }
        if (!message.standsIn) {
            budget.refund(Objects.requireNonNull(message.account), message.charge);
        }
        release(message);
        return callback;
    }

    /** Ends a message with a failure that has been recorded. Loop only. */
    public void passOn(Outbound message, RdmaSendException error) {
        long token = message.token;
        callBack(end(message, false), token, error);
    }

    void onCancelled(Outbound message) {
        if (message.loan != null) {
            message.loan.cancel();
        } else {
            abandon(message, Reason.CANCELLED, "The caller cancelled it. It was ");
        }
    }

    void onDeadline(Outbound message) {
        abandon(message, Reason.DEADLINE, "Its deadline passed. It was ");
    }

    /** Withdraws the message if it still belongs to this callback. Any thread. */
    void cancel(Outbound message, RdmaCallback callback) {
        cancelled.updateAndGet(earlier -> new Cancellation(message, callback, earlier));
        loop.wake();
    }

    private void abandon(Outbound message, Reason reason, String why) {
        Outcome outcome = message.isHandedOver() ? Outcome.UNKNOWN : Outcome.NOT_SENT;
        Outbound.Holder holder = message.holder;
        if (holder == null) {
            message.dequeue();
            fail(
                    message,
                    outcome,
                    reason == Reason.DEADLINE ? Reason.NO_PEER : reason,
                    why + "waiting for " + awaited.apply(message),
                    null,
                    faults.last());
        } else {
            String place = holder.describe(message);
            holder.withdraw(message);
            fail(message, outcome, reason, why + place, null, null);
        }
    }

    /** Refuses new messages and wakes blocked senders. The carrier ends those that it has. Loop only. */
    public void close() {
        closed = true;
        budget.close();
        for (Outbound message = ownSubmitted.first(); message != null; message = ownSubmitted.first()) {
            message.dequeue();
            refuse(message);
        }
        refuseSubmitted();
    }

    /** Runs on any thread: a sender that raced with the close cannot count on the loop any more. */
    private void refuseSubmitted() {
        submitted.drain(this::refuse);
    }

    private void refuse(Outbound message) {
        budget.refundNow(Objects.requireNonNull(message.account), message.charge);
        tell(Objects.requireNonNull(message.callback), message.token, closedException(message.call));
    }

    private RdmaSendException closedException(RdmaCall call) {
        return refusal(call, Reason.CLOSED, "The endpoint is closed.");
    }

    private RdmaSendException refusal(RdmaCall call, Reason reason, String why) {
        return new RdmaSendException(Outcome.NOT_SENT, reason, sentence(call, why), null);
    }

    /** Records the failure of a call whose reply has arrived and cannot be kept. */
    public RdmaSendException noRoomForReply(RdmaCall call, OutOfMemoryError cause) {
        RdmaSendException failure = new RdmaSendException(
                Outcome.UNKNOWN,
                Reason.BACK_PRESSURE,
                sentence(
                        call,
                        "The listener ran, but the heap has no room for its reply. Raise the heap size, or ask for smaller replies."),
                cause);
        record(failure);
        return failure;
    }

    String sentence(RdmaCall call, String why) {
        return (call.route().equals(Route.REGIONS)
                        ? "An operation on a region"
                        : "A message to route '" + Text.printable(call.route()) + "'")
                + " on endpoint '" + settings.name() + "' failed. " + why;
    }

    private void tell(RdmaCallback callback, long token, RdmaSendException error) {
        record(error);
        callBack(callback, token, error);
    }

    private void callBack(RdmaCallback callback, long token, RdmaSendException error) {
        try {
            callback.onFailure(token, error);
        } catch (Throwable e) {
            faults.warn(RdmaCallback.class, "A send callback threw.", e);
        }
    }

    /** Callers drop futures, so every failure is also counted and logged. */
    void record(RdmaSendException error) {
        counters.onFailure(error.outcome());
        if (error.reason() != Reason.CANCELLED) {
            faults.warn(error.reason(), String.valueOf(error.getMessage()), null);
        }
    }

    private record Cancellation(
            Outbound message,
            RdmaCallback callback,
            @Nullable Cancellation earlier) {}
}
