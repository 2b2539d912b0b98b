package dev.rdmaspring.messaging;

import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaCaller;
import dev.rdmaspring.transport.RdmaDelivery;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Keeps the calls that a listener makes from outlasting the call that it serves. */
final class InheritedDeadline {
    /** Under which Reactor's context has the {@link RdmaCaller}. */
    static final String KEY = "rdma.caller";

    /** No message has a deadline as far off as this, so a call that is limited to it is not limited. */
    static final Duration NONE = Duration.ofDays(25);

    private static final ThreadLocal<InheritedDeadline> CURRENT = ThreadLocal.withInitial(InheritedDeadline::new);

    /** An {@link RdmaDelivery}, an {@link RdmaCaller}, or null outside a listener. */
    private @Nullable Object served;

    static InheritedDeadline ofThisThread() {
        return CURRENT.get();
    }

    /** Names what this thread serves from now on, and returns what to name again afterwards. */
    @Nullable
    Object swap(@Nullable Object next) {
        Object earlier = served;
        served = next;
        return earlier;
    }

    /** The call, with no more time than this thread's listener has left. Nobody waits for a topic's message, so that keeps its own. */
    static RdmaCall apply(RdmaCall call) {
        Object served = ofThisThread().served;
        if (served == null || call.limit() != null || call.kind() == RdmaCall.Kind.PUBLISH) {
            return call;
        }
        Duration left =
                served instanceof RdmaDelivery delivery ? delivery.timeLeft() : ((RdmaCaller) served).timeLeft();
        return left.compareTo(NONE) < 0 ? call.within(left) : call;
    }
}
