package dev.rdmaspring.transport.internal.plain;

import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.dispatch.Inbound;
import dev.rdmaspring.transport.internal.message.DescriptorQueue;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.send.Outbox;
import dev.rdmaspring.transport.internal.session.Environment;

/** Ends the messages that a carrier with no session can never send. */
final class Refusals {
    private static final String BAD_IMMEDIATE = "Its header " + RdmaCall.IMMEDIATE_HEADER + " is not a 32-bit number.";

    private Refusals() {}

    /** Returns whether it refused the message. */
    static boolean refuseRaw(Outbox outbox, Outbound message) {
        if (message.call.wantsReply()) {
            refuse(
                    outbox,
                    message,
                    Reason.UNSUPPORTED,
                    "A raw peer's answer cannot be matched to a request. Use send, and take the answer in a listener.");
        } else if (!Immediates.isValid(message)) {
            refuse(outbox, message, Reason.CONVERSION, BAD_IMMEDIATE);
        } else {
            return false;
        }
        return true;
    }

    /** Whether a raw listener's result is a value that fits. Otherwise it is released, and logged if it was a value. */
    static boolean isSendable(Environment environment, Inbound message, int limit) {
        Outbound answer = message.answer;
        if (answer == null) {
            return false;
        }
        boolean fits = answer.payloadLength() <= limit;
        if (message.result == Inbound.Result.VALUE) {
            if (fits && Immediates.isValid(answer)) {
                return true;
            }
            environment
                    .faults()
                    .warn(
                            Refusals.class,
                            "A listener's reply was not sent. "
                                    + (fits
                                            ? BAD_IMMEDIATE
                                            : "It has %d bytes, and the limit is %d."
                                                    .formatted(answer.payloadLength(), limit)),
                            null);
        }
        environment.outbox().release(answer);
        return false;
    }

    static void refuse(Outbox outbox, Outbound message, Reason reason, String why) {
        outbox.fail(message, Outcome.NOT_SENT, reason, why, null, null);
    }

    static void refuseAll(Outbox outbox, DescriptorQueue<Outbound> queue) {
        for (Outbound message = queue.first(); message != null; message = queue.first()) {
            message.dequeue();
            refuse(outbox, message, Reason.CLOSED, "The endpoint closed before it was sent.");
        }
    }
}
