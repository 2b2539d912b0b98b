package dev.rdmaspring.transport.internal.send;

import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaCallback;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.RdmaWriter;
import dev.rdmaspring.transport.internal.wire.Frame;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Lets one thread fill its payloads in place: in the log, or in a block of their own if they are too long for that. */
final class LogWriter implements RdmaWriter {
    private final Publisher publisher;
    private final Outbox outbox;

    // The open claim, or the last one.
    private boolean open;
    private RdmaCall call = RdmaCall.send("");
    private Prepared prepared = Prepared.PLAIN;
    private AtomicLong account = new AtomicLong();
    private long deadline;

    /** Whether the claim had to wait for room, which counts against its deadline. */
    private boolean timed;

    private boolean lone;
    private int size;
    private int payloadAt;
    private long claim;
    private @Nullable Outbound descriptor;
    private @Nullable LogSegment segment;
    private ByteBuffer view = ByteBuffer.allocate(0);

    // The last commit. The slot is -1 if the next message cannot follow it.
    private int lastSlot = -1;
    private @Nullable RdmaCallback lastCallback;
    private long lastToken;

    LogWriter(Publisher publisher, Outbox outbox) {
        this.publisher = publisher;
        this.outbox = outbox;
    }

    @Override
    public ByteBuffer claim(RdmaCall wanted, int length) {
        if (open || length < 0) {
            throw open
                    ? new IllegalStateException("The last claim is still open. Commit or abort it first.")
                    : new IllegalArgumentException("A payload cannot have " + length + " bytes.");
        }
        try {
            remember(wanted, publisher.prepare(wanted, length, null));
            size = length;
            charge(Publisher.chargeFor(prepared, size));
            ByteBuffer payload = Publisher.fitsLog(prepared, size) ? claimInLog() : claimBlock();
            open = true;
            return payload;
        } catch (RdmaSendException refused) {
            outbox.record(refused);
            throw refused;
        }
    }

    /** The collector's barrier makes storing a reference dearer than reading it, and a stream repeats them. */
    @SuppressWarnings("ReferenceEquality")
    private void remember(RdmaCall wanted, Prepared headers) {
        if (call != wanted) {
            call = wanted;
            prepared = headers;
            lastSlot = -1;
        }
        AtomicLong charged = publisher.accountOf(wanted, headers);
        if (account != charged) {
            account = charged;
            lastSlot = -1;
        }
    }

    private void charge(long bytes) {
        long others = publisher.tryCharge(account, bytes);
        lone = others == 0;
        timed = others < 0;
        if (timed) {
            deadline = publisher.deadlineOf(call);
            lone = publisher.charge(call, account, bytes, false);
        }
    }

    private long deadline() {
        return timed ? deadline : publisher.deadlineOf(call);
    }

    private ByteBuffer claimBlock() {
        Outbound taken = publisher.takeDescriptor(call, prepared, size, account);
        descriptor = taken;
        return taken.memory().slice(0, size).order(ByteOrder.LITTLE_ENDIAN);
    }

    private ByteBuffer claimInLog() {
        try {
            while (true) {
                LogSegment current = publisher.log.current();
                claim = current.claim(Frame.HEADER_SIZE + prepared.headers.length + size);
                if (claim < 0) {
                    publisher.advance(call, current);
                    continue;
                }
                if (!current.equals(segment)) {
                    view = current.block().memory.duplicate();
                    segment = current;
                    lastSlot = -1;
                }
                payloadAt = SendLog.writePrefix(current.block().memory, (int) claim, call, prepared, size);
                return view.order(ByteOrder.LITTLE_ENDIAN)
                        .limit(payloadAt + size)
                        .position(payloadAt);
            }
        } catch (RuntimeException | Error e) {
            throw publisher.refund(call, account, Publisher.chargeFor(prepared, size), e);
        }
    }

    @Override
    public void commit(RdmaCallback callback, long token) {
        Objects.requireNonNull(callback, "callback");
        if (!open) {
            throw new IllegalStateException("Nothing is claimed. Call claim first.");
        }
        open = false;
        Outbound own = descriptor;
        try {
            if (own != null) {
                descriptor = null;
                publisher.append(call, own, account, deadline(), callback, token, lone);
            } else {
                commitInLog(Objects.requireNonNull(segment), callback, token);
            }
        } catch (RdmaSendException refused) {
            outbox.refuse(callback, token, refused);
        }
    }

    @SuppressWarnings("ReferenceEquality")
    private void commitInLog(LogSegment claimed, RdmaCallback callback, long token) {
        int slot = LogSegment.slotOf(claim);
        boolean follows = !timed
                && !lone
                && lastSlot >= 0
                && slot == lastSlot + 1
                && callback == lastCallback
                && token == lastToken + 1;
        if (follows
                ? claimed.commitFollower(claim)
                : claimed.commit(claim, LogSegment.WRITTEN, call, account, deadline(), callback, token)) {
            lastSlot = slot;
            lastToken = token;
            if (lastCallback != callback) {
                lastCallback = callback;
            }
            publisher.signal(callback, lone);
            return;
        }
        try {
            ByteBuffer payload = claimed.block().memory.slice(payloadAt, size);
            publisher.copyIn(call, prepared, null, payload, size, account, deadline(), callback, token, lone);
        } finally {
            claimed.block().release();
        }
    }

    @Override
    public void abort() {
        if (!open) {
            return;
        }
        open = false;
        LogSegment claimed = segment;
        if (descriptor != null) {
            descriptor.releaseBlock();
            descriptor = null;
        } else if (claimed != null && !claimed.settle(LogSegment.slotOf(claim), LogSegment.ABORTED)) {
            claimed.block().release();
        }
        outbox.budget.refundNow(account, Publisher.chargeFor(prepared, size));
        outbox.loop.wake();
    }
}
