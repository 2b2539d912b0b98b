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

    /** Reactor's context of the subscriber for whom this thread is making a call, or null. */
    @Nullable
    Object subscriberContext;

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

    /** The call, with no more time than this thread's listener has left. For a stream, that bounds the opening. */
    static RdmaCall apply(RdmaCall call) {
        Duration left = timeLeftFor(call);
        return left != null && isShorter(left, call.limit()) ? call.within(left) : call;
    }

    /** The same for a stream that ends in one result, whose whole life is bounded. */
    static RdmaCall applyToWhole(RdmaCall call) {
        Duration left = timeLeftFor(call);
        return left != null && isShorter(left, call.timeout()) ? call.withTimeout(left) : call;
    }

    private static boolean isShorter(Duration left, @Nullable Duration own) {
        return left.compareTo(own == null ? NONE : own) < 0;
    }

    /** Null if the call inherits nothing. Nobody waits for a topic's message, so that never does. */
    private static @Nullable Duration timeLeftFor(RdmaCall call) {
        Object served = ofThisThread().served;
        if (served == null || NONE.equals(call.limit()) || call.kind() == RdmaCall.Kind.PUBLISH) {
            return null;
        }
        return served instanceof RdmaDelivery delivery ? delivery.timeLeft() : ((RdmaCaller) served).timeLeft();
    }
}
