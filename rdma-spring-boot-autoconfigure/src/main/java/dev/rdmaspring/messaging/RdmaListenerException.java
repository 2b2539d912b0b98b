package dev.rdmaspring.messaging;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Thrown by a listener to refuse a message on purpose. Unlike other exceptions' text, its message reaches the caller, who
 * gets the code from {@code RdmaSendException.errorCode()}. The listener's side logs no stack trace.
 */
public class RdmaListenerException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final String errorCode;

    /** Both the code and the message reach the caller. */
    public RdmaListenerException(String errorCode, String message) {
        this(errorCode, message, null);
    }

    /** The code and the message reach the caller; the cause does not. */
    public RdmaListenerException(String errorCode, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.errorCode = Objects.requireNonNull(errorCode, "errorCode");
    }

    /** The application's own name for the error. */
    public String errorCode() {
        return errorCode;
    }
}
