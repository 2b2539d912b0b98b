package dev.rdmaspring.messaging;

import org.jspecify.annotations.Nullable;
import org.slf4j.MDC;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.context.i18n.LocaleContextHolder;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.core.context.SecurityContextHolderStrategy;
import org.springframework.util.ClassUtils;
import org.springframework.web.context.request.RequestContextHolder;

/**
 * Empties the thread-locals in which Spring and SLF4J keep who is calling. Listeners share their threads with each other
 * and with the callbacks of futures. So all are emptied before a call and after it.
 */
final class ThreadState {
    private static final boolean WEB = isPresent("org.springframework.web.context.request.RequestContextHolder");

    private final @Nullable Security security;

    ThreadState(BeanFactory beans) {
        security = Denials.SECURITY ? new Security(beans) : null;
    }

    private static boolean isPresent(String className) {
        return ClassUtils.isPresent(className, ThreadState.class.getClassLoader());
    }

    void clear() {
        // Logback takes far longer to clear nothing than to say that it has nothing.
        if (MDC.getCopyOfContextMap() != null) {
            MDC.clear();
        }
        LocaleContextHolder.resetLocaleContext();
        if (WEB) {
            RequestContextHolder.resetRequestAttributes();
        }

        if (security != null) {
            security.clear();
        }
    }

    Runnable around(Runnable work) {
        return () -> {
            clear();
            try {
                work.run();
            } finally {
                clear();
            }
        };
    }

    /** Loaded only when Spring Security is present. */
    private static final class Security {
        private final @Nullable SecurityContextHolderStrategy bean;

        Security(BeanFactory beans) {
            bean = beans.getBeanProvider(SecurityContextHolderStrategy.class).getIfUnique();
        }

        void clear() {
            clear(SecurityContextHolder.getContextHolderStrategy());
            if (bean != null) {
                clear(bean);
            }
        }

        private static void clear(SecurityContextHolderStrategy strategy) {
            if (!CallSecurity.isGlobal(strategy)) {
                strategy.clearContext();
            }
        }
    }
}
