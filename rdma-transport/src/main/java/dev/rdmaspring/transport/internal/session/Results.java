package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.message.Inbound;
import dev.rdmaspring.transport.internal.message.Intake;
import dev.rdmaspring.transport.internal.message.Outbound;
import dev.rdmaspring.transport.internal.message.Outbox;
import java.util.Objects;

/** Ends our messages from the peer's replies and outcomes. */
final class Results {
    private final Sender sender;
    private final Outbox outbox;
    private final Intake intake;
    private final CreditPool pool;

    Results(Sender sender, Environment environment, CreditPool pool) {
        this.sender = sender;
        this.outbox = environment.outbox();
        this.intake = environment.intake();
        this.pool = pool;
    }

    void onDone(Frame frame) {
        for (int i = 0, count = rangeOf(frame); i < count; i++) {
            Outbound message = sender.takeAnswered(frame.reference + i);
            if (message != null) {
                outbox.succeed(message, Outbox.NO_VALUE);
            }
        }
    }

    void onUnrun(Frame frame) {
        for (int i = 0, count = rangeOf(frame); i < count; i++) {
            sender.onUnrun(frame.reference + i);
        }
    }

    private static int rangeOf(Frame frame) {
        Violation.unless(frame.size <= Frame.MAX_RANGE, "an outcome covers too many messages");
        return frame.size;
    }

    void onFailed(Frame frame) {
        Violation.unless(
                frame.headersLength <= frame.length && frame.length <= Link.MIN_PACKET,
                "a failure's text has a bad length");
        Outbound message = sender.takeAnswered(frame.reference);
        if (message != null) {
            String code = frame.headersLength == 0 ? null : Text.printable(frame.text(0, frame.headersLength));
            String text = Text.printable(frame.text(frame.headersLength, frame.length - frame.headersLength));
            outbox.fail(
                    message,
                    Outcome.FAILED_REMOTELY,
                    Reasons.of(frame.index),
                    sender.session + " answered: " + text,
                    code,
                    null);
        }
    }

    void onReply(Frame frame) {
        Chunks.checkSizes(frame, sender.session.maxMessageSize);
        Outlet outlet = sender.outlet(frame.index);
        Violation.unless(outlet.partialReply == null, "a reply began inside another of its lane");
        Outbound awaited = sender.awaiting.get(frame.reference);
        if (awaited == null) {
            return;
        }
        Violation.unless(outlet.equals(awaited.holder), "a reply came in another lane than its message");
        if (!pool.reserveReply(frame.size)) {
            Outbound request = Objects.requireNonNull(sender.takeAnswered(frame.reference));
            outbox.fail(
                    request,
                    Outcome.UNKNOWN,
                    Reason.BACK_PRESSURE,
                    "The listener ran, but other replies that are arriving fill max-pending. Raise that, or ask for fewer large replies at once.",
                    null,
                    null);
            return;
        }
        Inbound reply;
        try {
            reply = intake.take(frame.size);
        } catch (OutOfMemoryError e) {
            pool.releaseReply(frame.size);
            sender.takeAnswered(frame.reference);
            outbox.passOn(awaited, outbox.noRoomForReply(awaited.call, e));
            return;
        }
        reply.headersLength = frame.headersLength;
        reply.request = frame.reference;
        outlet.partialReply = reply;
        append(outlet, frame);
    }

    void onMore(Frame frame) {
        append(sender.outlet(frame.index), frame);
    }

    /** With no reply under way, the chunk belongs to one that nobody waits for. */
    private void append(Outlet outlet, Frame frame) {
        Inbound reply = outlet.partialReply;
        if (reply != null && Chunks.append(reply, frame, 0)) {
            outbox.counters.onReceived(reply);
            Outbound request = sender.takeAnswered(reply.request);
            if (request != null) {
                outbox.succeed(request, reply);
            }
            dropReply(outlet);
        }
    }

    private void dropReply(Outlet outlet) {
        Inbound reply = outlet.partialReply;
        if (reply != null) {
            outlet.partialReply = null;
            pool.releaseReply(reply.length);
            intake.release(reply);
        }
    }

    void close() {
        sender.outlets().forEach(this::dropReply);
    }
}
