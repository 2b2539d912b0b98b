package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.internal.dispatch.Inbound;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.message.Counters;
import dev.rdmaspring.transport.internal.message.Descriptor;
import dev.rdmaspring.transport.internal.wire.Frame;

/**
 * Neighbouring one-way messages of a packet that an inline listener finishes at once. One descriptor serves them in turn, and their credit,
 * counts and outcomes are settled together. The first arrives, and the last finishes, as any other message does.
 */
final class InlineRun {
    /** Whether the message that is being delivered is that of the session's current frame. */
    boolean isAllowed;

    private final SessionState session;
    private final Frame frame;
    private final Answers answers;
    private final Loop loop;
    private final Counters counters;

    // The cost of all its messages but the first, and of all but the last.
    private long arrived;
    private long finished;

    InlineRun(SessionState session, Frame frame, Answers answers, Environment environment) {
        this.session = session;
        this.frame = frame;
        this.answers = answers;
        this.loop = environment.loop();
        this.counters = environment.outbox().counters;
    }

    /** Makes a finished message the next one, unless that is of another kind or breaks a rule. */
    boolean advance(Inbound message, ReceiveWindow window) {
        if (!isAllowed
                || !frame.readNextPlainMessage(
                        Math.min(session.maxMessageSize, window.credit() - arrived - Descriptor.OVERHEAD))) {
            return false;
        }
        finished += message.cost();
        message.reuse(frame.buffer, frame.body, frame.size);
        message.sequence = session.received++;
        message.deadline = loop.now() + frame.nanosLeft();
        arrived += message.cost();
        return true;
    }

    void end(Inbound last, int earlier, ReceiveWindow window) {
        window.spendAndFree(arrived, finished);
        counters.onReceived(earlier, arrived - (long) earlier * Descriptor.OVERHEAD);
        arrived = 0;
        finished = 0;
        answers.range(Frame.DONE, last.sequence - earlier, earlier);
    }
}
