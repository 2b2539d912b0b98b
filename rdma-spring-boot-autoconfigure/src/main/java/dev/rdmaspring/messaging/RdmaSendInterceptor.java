package dev.rdmaspring.messaging;

import org.jspecify.annotations.Nullable;

/** A bean that sees each call of the template and of client interfaces, once for each peer in a call to several. Several run in {@code @Order}. */
@FunctionalInterface
public interface RdmaSendInterceptor {
    /** Runs on the sending thread, and may change the headers. If it throws, the call fails as {@code NOT_SENT} with reason {@code DENIED}. */
    void beforeSend(OutgoingCall call);

    /**
     * Runs when the call or its stream has ended, if {@link #beforeSend} returned. It runs in reverse order, on any thread, and must not block.
     * What it throws is only logged.
     */
    default void afterSend(OutgoingCall call, @Nullable Throwable failure) {}
}
