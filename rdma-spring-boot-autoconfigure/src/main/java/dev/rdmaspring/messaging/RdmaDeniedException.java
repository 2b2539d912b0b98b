package dev.rdmaspring.messaging;

/**
 * Denies a call, which then fails with reason {@code DENIED}. A listener or an interceptor of either side may throw it. No error handler or
 * exception handler sees it, so it is never retried.
 */
public class RdmaDeniedException extends RdmaListenerException {
    /** The error code of a call with no identity, or with credentials that were not accepted. */
    public static final String UNAUTHENTICATED = "UNAUTHENTICATED";

    /** The error code of a call that its identity may not make. */
    public static final String FORBIDDEN = "FORBIDDEN";

    private static final long serialVersionUID = 1;

    /** With the code {@link #FORBIDDEN}. The message reaches the caller. */
    public RdmaDeniedException(String message) {
        this(FORBIDDEN, message);
    }

    /** Both the code and the message reach the caller. */
    public RdmaDeniedException(String errorCode, String message) {
        super(errorCode, message);
    }
}
