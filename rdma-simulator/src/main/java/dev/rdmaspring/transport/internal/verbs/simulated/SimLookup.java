package dev.rdmaspring.transport.internal.verbs.simulated;

import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.internal.verbs.CmEvent;
import dev.rdmaspring.transport.internal.verbs.Destination;
import dev.rdmaspring.transport.internal.verbs.Errno;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** One end of the question which datagram queue pair serves a port. */
final class SimLookup {
    private static final int REQUEST_DATA = 180;
    private static final int REPLY_DATA = 136;
    private static final byte[] NONE = {};

    private final SimId id;
    private final SimOutbox outbox;
    private @Nullable SimId asker;
    private boolean asked;

    SimLookup(SimId id, SimulatedDevice device, SimulatedDevice target, @Nullable SimId asker) {
        this.id = id;
        this.asker = asker;
        this.outbox = new SimOutbox(device, target, () -> id.raise(CmEvent.Type.UNREACHABLE, -Errno.ETIMEDOUT, NONE));
    }

    boolean ask(byte[] privateData) {
        if (asked || privateData.length > REQUEST_DATA) {
            return false;
        }
        asked = true;
        byte[] data = Arrays.copyOf(privateData, REQUEST_DATA);
        outbox.send(() -> {
            SimId listener = id.listenerAtTarget();
            if (listener == null || listener.type != QpType.UD) {
                id.raise(
                        CmEvent.Type.UNREACHABLE,
                        listener == null ? CmEvent.LOOKUP_NO_LISTENER : CmEvent.LOOKUP_REFUSED,
                        NONE);
            } else {
                id.deliverRequest(listener, data);
            }
        });
        return true;
    }

    /** Answers with a queue pair, or refuses if there is none. */
    boolean answer(@Nullable SimQueuePair queuePair, byte[] privateData) {
        SimId other = asker;
        if (other == null || privateData.length > REPLY_DATA) {
            return false;
        }
        asker = null;
        byte[] data = Arrays.copyOf(privateData, REPLY_DATA);
        outbox.send(() -> {
            if (queuePair == null) {
                other.raise(CmEvent.Type.UNREACHABLE, CmEvent.LOOKUP_REFUSED, data);
            } else {
                other.raise(
                        CmEvent.Type.ESTABLISHED,
                        data,
                        new Destination(other.pathToTarget(), queuePair.number(), queuePair.key));
            }
        });
        return true;
    }

    void abandon() {
        answer(null, NONE);
        outbox.stopResending();
    }
}
