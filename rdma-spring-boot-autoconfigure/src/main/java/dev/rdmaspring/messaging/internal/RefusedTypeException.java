package dev.rdmaspring.messaging.internal;

import org.springframework.messaging.converter.MessageConversionException;

/** A value whose type cannot travel. The text names only types, so a peer may be told it. */
public final class RefusedTypeException extends MessageConversionException {
    private static final long serialVersionUID = 1;

    public RefusedTypeException(String refusal) {
        super(refusal);
    }
}
