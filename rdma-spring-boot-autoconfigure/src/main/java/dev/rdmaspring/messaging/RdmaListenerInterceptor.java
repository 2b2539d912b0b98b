package dev.rdmaspring.messaging;

import org.jspecify.annotations.Nullable;

/** A bean that sees each message of every {@link RdmaListener}, and each opening of a stream. Several run in {@code @Order}. */
@FunctionalInterface
public interface RdmaListenerInterceptor {
    /**
     * Runs once for a message, on its listener's thread, after authentication and before the payload is converted. What it throws goes straight
     * to the sender, and the listener does not run.
     */
    void beforeListener(IncomingCall call);

    /**
     * Runs when the call has ended, with its retries, asynchronous result or stream, if {@link #beforeListener} returned. It runs in reverse
     * order, on any thread, and must not block. What it throws is only logged.
     */
    default void afterListener(IncomingCall call, @Nullable Throwable failure) {}
}
