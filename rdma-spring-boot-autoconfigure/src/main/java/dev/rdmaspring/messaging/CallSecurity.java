package dev.rdmaspring.messaging;

import java.security.Principal;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.context.ReactiveSecurityContextHolder;
import org.springframework.security.core.context.SecurityContext;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.core.context.SecurityContextHolderStrategy;
import org.springframework.security.core.context.SecurityContextImpl;
import reactor.core.publisher.Mono;

/** Gives a call its {@code Authentication}, on a thread and in Reactor's context. Loaded only when Spring Security is present. */
final class CallSecurity {
    private static final String GLOBAL =
            "org.springframework.security.core.context.GlobalSecurityContextHolderStrategy";

    private final @Nullable SecurityContextHolderStrategy bean;
    private final CallAuthenticator authenticator;

    CallSecurity(BeanFactory beans) {
        bean = beans.getBeanProvider(SecurityContextHolderStrategy.class).getIfUnique();
        authenticator = new CallAuthenticator(beans);
    }

    /** A global context belongs to the whole application, and not to a call. */
    static boolean isGlobal(@Nullable SecurityContextHolderStrategy strategy) {
        return strategy != null && strategy.getClass().getName().equals(GLOBAL);
    }

    /** Null if the call has no credentials. Throws {@link RdmaDeniedException} if they are not accepted. */
    @Nullable
    Principal authenticate(IncomingCall call) {
        Authentication caller = authenticator.authenticate(call);
        if (caller != null && isGlobal(bean != null ? bean : SecurityContextHolder.getContextHolderStrategy())) {
            throw new RdmaDeniedException(
                    RdmaDeniedException.UNAUTHENTICATED,
                    "The listener's application has one security context for all threads, so no call can have its own. Remove MODE_GLOBAL there.");
        }
        return caller;
    }

    void runAs(@Nullable Principal caller, Runnable work) {
        Runnable inner = bean == null ? work : () -> runAs(bean, caller, work);
        runAs(SecurityContextHolder.getContextHolderStrategy(), caller, inner);
    }

    // The earlier context comes back, since one call may complete the future of another on its own thread.
    private static void runAs(SecurityContextHolderStrategy strategy, @Nullable Principal caller, Runnable work) {
        if (isGlobal(strategy)) {
            work.run();
            return;
        }
        SecurityContext earlier = strategy.getContext();
        SecurityContext own = strategy.createEmptyContext();
        own.setAuthentication((Authentication) caller);
        strategy.setContext(own);
        try {
            work.run();
        } finally {
            if (earlier.getAuthentication() == null) {
                strategy.clearContext();
            } else {
                strategy.setContext(earlier);
            }
        }
    }

    Map<Object, Object> reactorContext(Principal caller) {
        return Reactive.entries(new SecurityContextImpl((Authentication) caller));
    }

    /** Loaded only when Reactor is present. */
    private static final class Reactive {
        static Map<Object, Object> entries(SecurityContext context) {
            Map<Object, Object> entries = new HashMap<>();
            ReactiveSecurityContextHolder.withSecurityContext(Mono.just(context))
                    .forEach(entries::put);
            return entries;
        }
    }
}
