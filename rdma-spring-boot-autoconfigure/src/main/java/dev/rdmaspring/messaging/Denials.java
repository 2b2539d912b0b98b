package dev.rdmaspring.messaging;

import org.jspecify.annotations.Nullable;
import org.springframework.security.access.AccessDeniedException;
import org.springframework.security.core.AuthenticationException;
import org.springframework.util.ClassUtils;

/** Recognises the failures that deny a call. */
final class Denials {
    static final boolean SECURITY = ClassUtils.isPresent(
            "org.springframework.security.core.context.SecurityContextHolder", Denials.class.getClassLoader());

    private static final int MAX_CAUSES = 16;

    private Denials() {}

    static RdmaDeniedException noIdentity() {
        return new RdmaDeniedException(
                RdmaDeniedException.UNAUTHENTICATED,
                "The call has no identity that the listener accepts. Connect with a client certificate, or send a bearer token.");
    }

    /** What to tell the sender if this or one of its causes is a denial, or else null. */
    static @Nullable RdmaDeniedException in(Throwable failure) {
        try {
            Throwable next = failure;
            for (int i = 0; next != null && i < MAX_CAUSES; i++, next = next.getCause()) {
                if (next instanceof RdmaListenerException deliberate) {
                    return deliberate instanceof RdmaDeniedException denied ? denied : null;
                }
                RdmaDeniedException denied = SECURITY ? Security.translate(next) : null;
                if (denied != null) {
                    return denied;
                }
            }
            return null;
        } catch (RuntimeException | Error e) {
            return null; // An exception's own methods may throw.
        }
    }

    /** Loaded only when Spring Security is present. Its exceptions' text may quote credentials, so none is passed on. */
    private static final class Security {
        static @Nullable RdmaDeniedException translate(Throwable failure) {
            if (failure instanceof AccessDeniedException) {
                return new RdmaDeniedException("Access is denied. Call with an identity that the listener allows.");
            }
            return failure instanceof AuthenticationException ? noIdentity() : null;
        }
    }
}
