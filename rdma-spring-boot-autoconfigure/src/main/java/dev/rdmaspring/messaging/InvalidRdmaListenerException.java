package dev.rdmaspring.messaging;

import java.lang.reflect.Method;
import org.jspecify.annotations.Nullable;

/** Stops start-up, or the making of a later bean, because an {@link RdmaListener} method cannot work. */
public final class InvalidRdmaListenerException extends RuntimeException {
    private static final long serialVersionUID = 1;

    InvalidRdmaListenerException(Method method, @Nullable String problem, @Nullable Throwable cause) {
        super("@RdmaListener %s cannot work. %s".formatted(ListenerDefinition.describe(method), problem), cause);
    }

    InvalidRdmaListenerException(Class<?> type, String problem) {
        super("The @RdmaListener methods of %s cannot work. %s".formatted(type.getName(), problem));
    }
}
