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
    private boolean lone;
    private int size;
    private int payloadAt;
    private long claim;
    private @Nullable Outbound descriptor;
    private @Nullable LogSegment segment;
    private ByteBuffer view = ByteBuffer.allocate(0);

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
            deadline = publisher.deadlineOf(call);
            lone = publisher.charge(call, account, Publisher.chargeFor(prepared, size), false);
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
        }
        AtomicLong charged = publisher.accountOf(wanted, headers);
        if (account != charged) {
            account = charged;
        }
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
                publisher.append(call, own, account, deadline, callback, token, lone);
            } else {
                commitInLog(Objects.requireNonNull(segment), callback, token);
            }
        } catch (RdmaSendException refused) {
            outbox.refuse(callback, token, refused);
        }
    }

    private void commitInLog(LogSegment claimed, RdmaCallback callback, long token) {
        if (claimed.commit(claim, LogSegment.WRITTEN, call, account, deadline, callback, token)) {
            publisher.signal(callback, lone);
            return;
        }
        try {
            ByteBuffer payload = claimed.block().memory.slice(payloadAt, size);
            publisher.copyIn(call, prepared, null, payload, size, account, deadline, callback, token, lone);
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
