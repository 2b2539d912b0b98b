package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.dispatch.Dispatcher;
import dev.rdmaspring.transport.internal.dispatch.Inbound;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.message.DescriptorMap;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.send.Outbox;
import dev.rdmaspring.transport.internal.wire.Frame;
import dev.rdmaspring.transport.internal.wire.Reasons;
import dev.rdmaspring.transport.internal.wire.Violation;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Ends our messages from the peer's replies and outcomes. */
final class Results {
    private final Sender sender;
    private final Outbox outbox;
    private final Dispatcher dispatcher;
    private final CreditPool pool;
    private final Consumer<Outbound> succeed;
    private final ReceiveWindow.Account account = new ReceiveWindow.Account();

    /** The replies that are not whole yet, by the number of their first frame. */
    private final DescriptorMap<Inbound> arriving = new DescriptorMap<>();

    Results(Sender sender, Environment environment, CreditPool pool) {
        this.sender = sender;
        this.outbox = environment.outbox();
        this.dispatcher = environment.dispatcher();
        this.pool = pool;
        succeed = message -> outbox.succeed(message, Outbox.NO_VALUE);
    }

    /** Gives a lane that the peer has announced its credit for replies. */
    void open(OutboundLane outboundLane) {
        if (outboundLane.replyWindow == null && sender.session.hasReplyCredit) {
            outboundLane.replyWindow =
                    new ReceiveWindow(outboundLane.lane | Frame.REPLIES, pool, account, sender.answers, () -> 0);
            outboundLane.replyWindow.topUp();
        }
    }

    ReceiveWindow window(int lane) {
        ReceiveWindow window = sender.outboundLane(lane).replyWindow;
        if (window == null) {
            throw new Violation("a frame names a lane that was not announced");
        }
        return window;
    }

    void onDone(Frame frame) {
        sender.takeAnswered(frame.reference, rangeOf(frame), succeed);
    }

    void onUnrun(Frame frame) {
        sender.takeAnswered(frame.reference, rangeOf(frame), sender::onUnrun);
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

    void onReply(Frame frame, long sequence) {
        Chunks.checkSizes(frame, sender.session.maxMessageSize);
        OutboundLane outboundLane = sender.outboundLane(frame.index);
        Violation.unless(
                sender.session.hasRendezvous || outboundLane.partialReply == null,
                "a reply began inside another of its lane");
        Outbound awaited = sender.awaiting.get(frame.reference);
        Violation.unless(
                awaited == null || outboundLane.equals(sender.routes.laneOf(awaited)),
                "a reply came in another lane than its message");
        int cost = OutboundLane.costOf(frame.size);
        if (outboundLane.replyWindow != null) {
            outboundLane.replyWindow.spend(cost);
        } else if (!pool.reserve(cost)) {
            refuse(frame.reference);
            return;
        }
        Inbound reply = dispatcher.take();
        reply.length = frame.size;
        reply.sequence = sequence;
        reply.request = frame.reference;
        reply.lane = outboundLane.lane;
        try {
            if (awaited != null) {
                Chunks.begin(reply, frame, 0);
                if (!reply.isWhole()) {
                    arriving.put(reply);
                    outboundLane.partialReply = reply;
                    return;
                }
                deliver(reply);
            }
        } catch (OutOfMemoryError e) {
            Outbound request = sender.takeAnswered(frame.reference);
            if (request != null) {
                outbox.passOn(request, outbox.noRoomForReply(request.call, e));
            }
        } catch (Violation e) {
            discard(reply);
            throw e;
        }
        discard(reply);
    }

    private void refuse(long sequence) {
        Outbound request = sender.takeAnswered(sequence);
        if (request != null) {
            outbox.fail(
                    request,
                    Outcome.UNKNOWN,
                    Reason.BACK_PRESSURE,
                    "The listener ran, but other replies that are arriving fill max-pending. Raise that, or upgrade the peer.",
                    null,
                    null);
        }
    }

    /** With no reply under way, the chunk belongs to one that nobody waits for. */
    void onMore(Frame frame) {
        OutboundLane outboundLane = sender.outboundLane(frame.index);
        Inbound reply = sender.session.hasRendezvous ? arriving.get(frame.reference) : outboundLane.partialReply;
        if (reply != null) {
            Chunks.append(reply, frame, 0);
            onProgress(reply);
        }
    }

    /** The reply with this number, if it lacks some of its content. */
    @Nullable
    Inbound incomplete(long sequence) {
        return arriving.get(sequence);
    }

    void onProgress(Inbound reply) {
        if (reply.isWhole()) {
            arriving.remove(reply.sequence);
            deliver(reply);
            discard(reply);
        }
    }

    private void deliver(Inbound reply) {
        outbox.counters.onReceived(reply);
        Outbound request = sender.takeAnswered(reply.request);
        if (request != null) {
            outbox.succeed(request, reply);
        }
    }

    private void discard(Inbound reply) {
        OutboundLane outboundLane = sender.outboundLane(reply.lane);
        if (reply.equals(outboundLane.partialReply)) {
            outboundLane.partialReply = null;
        }
        ReceiveWindow window = outboundLane.replyWindow;
        if (window == null) {
            pool.release(reply.cost());
        } else {
            window.free(reply.cost());
            // Otherwise the grant goes with the next request, and needs no packet of its own.
            if (!sender.awaiting.isEmpty()) {
                window.topUp();
            }
        }
        dispatcher.release(reply);
    }

    void setAway(boolean away) {
        long[] costs = new long[sender.outboundLanes().size()];
        arriving.values().forEach(reply -> costs[reply.lane] += reply.cost());
        for (OutboundLane outboundLane : sender.outboundLanes()) {
            if (outboundLane.replyWindow != null) {
                outboundLane.replyWindow.setAway(away, costs[outboundLane.lane]);
            }
        }
    }

    void close() {
        for (OutboundLane outboundLane : sender.outboundLanes()) {
            if (outboundLane.replyWindow != null) {
                outboundLane.replyWindow.close();
            }
        }
        for (Inbound reply : arriving.values()) {
            arriving.remove(reply.sequence);
            discard(reply);
        }
    }
}
