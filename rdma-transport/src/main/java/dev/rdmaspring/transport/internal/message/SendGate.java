package dev.rdmaspring.transport.internal.message;

import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaCallback;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.Reason;
import org.jspecify.annotations.Nullable;

/** Refuses new messages while an endpoint finishes those that it has, or is stopped. Thread-safe. */
public final class SendGate {
    private final Outbox outbox;
    private final Faults faults;
    private volatile @Nullable String refusal;

    /** An open gate in front of this outbox. */
    public SendGate(Outbox outbox, Faults faults) {
        this.outbox = outbox;
        this.faults = faults;
    }

    /** Refuses each later message with this sentence. */
    public void close(String why) {
        refusal = why;
    }

    public void open() {
        refusal = null;
    }

    /** Whether the message may go to the outbox. If not, its callback has been told. */
    public boolean admits(RdmaCall call, RdmaCallback callback, long token) {
        String why = refusal;
        if (why != null) {
            refuse(call, why, callback, token);
        }
        return why == null;
    }

    private void refuse(RdmaCall call, String why, RdmaCallback callback, long token) {
        RdmaSendException error =
                new RdmaSendException(Outcome.NOT_SENT, Reason.CLOSED, outbox.sentence(call, why), null);
        outbox.record(error);
        try {
            callback.onFailure(token, error);
        } catch (Throwable e) {
            faults.warn(RdmaCallback.class, "A send callback threw.", e);
        }
    }
}
