package dev.rdmaspring.messaging;

import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaDelivery;
import dev.rdmaspring.transport.RdmaEndpoint;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Follows each message through the template and the listeners. A bean of this type replaces the tracing through
 * Micrometer. Without one, a message pays for none of this.
 */
public interface RdmaTracing {

    /**
     * Surrounds one send or request.
     *
     * @param sender sends with the given call, to which headers may have been added
     * @return the sender's own future, so that cancelling it still withdraws the message
     */
    <T> CompletableFuture<T> send(
            RdmaEndpoint endpoint, RdmaCall call, Function<RdmaCall, CompletableFuture<T>> sender);

    /** Begins a listener's work on a message, which is borrowed until this returns. */
    Span receive(String endpoint, String listener, RdmaDelivery delivery);

    /** A listener's work on one message, with its retries and its asynchronous result. */
    interface Span {
        /** Runs a part of that work on this thread. */
        void within(Runnable work);

        /** The entries for Reactor's context of a {@code Mono} that the listener returns, so that its calls continue the trace. */
        default Map<String, Object> reactorContext() {
            return Map.of();
        }

        /** Called once, on any thread. */
        void end(@Nullable Throwable failure);
    }
}
