package dev.rdmaspring.messaging;

import dev.rdmaspring.transport.Dispatch;
import java.lang.reflect.Method;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.util.ClassUtils;

/**
 * One {@link RdmaListener} method, with its attributes resolved.
 *
 * @param bean what to call, which may be a proxy
 * @param method as the class behind any proxy declares it
 * @param bounded whether the concurrency was set, and so also bounds unfinished results
 * @param batch the most messages for one call, or 0 if the method takes no batches
 */
record ListenerDefinition(
        Object bean,
        Method method,
        String id,
        String endpoint,
        String route,
        String group,
        int concurrency,
        boolean bounded,
        Dispatch dispatch,
        boolean autoStartup,
        String errorHandler,
        int batch) {

    static ListenerDefinition of(
            Object bean,
            Method method,
            RdmaListener listener,
            UnaryOperator<String> resolver,
            @Nullable String onEndpoint) {
        String endpoint = onEndpoint != null ? onEndpoint : resolver.apply(listener.endpoint());
        String route = resolver.apply(listener.route());
        String id = resolver.apply(listener.id());
        String concurrency = resolver.apply(listener.concurrency());
        String batch = resolver.apply(listener.batch());
        String autoStartup = resolver.apply(listener.autoStartup()).strip();
        if (!autoStartup.matches("(?i)true|false")) {
            throw new IllegalArgumentException("Its autoStartup is '%s'. Use true or false.".formatted(autoStartup));
        }
        return new ListenerDefinition(
                bean,
                method,
                id.isEmpty() ? endpoint + "." + (route.isEmpty() ? "*" : route) : id,
                endpoint,
                route,
                resolver.apply(listener.group()),
                concurrency.isBlank() ? 1 : count("concurrency", concurrency),
                !concurrency.isBlank(),
                listener.dispatch(),
                Boolean.parseBoolean(autoStartup),
                resolver.apply(listener.errorHandler()).strip(),
                batch.isBlank() ? 0 : count("batch", batch));
    }

    private static int count(String attribute, String text) {
        int count = text.strip().matches("[0-9]{1,9}") ? Integer.parseInt(text.strip()) : 0;
        if (count == 0) {
            throw new IllegalArgumentException(
                    "Its %s is '%s'. Use a whole number above 0.".formatted(attribute, text));
        }
        return count;
    }

    static String describe(Method method) {
        return method.getDeclaringClass().getName() + "." + method.getName();
    }

    Class<?> beanType() {
        Class<?> type = ClassUtils.getUserClass(AopProxyUtils.ultimateTargetClass(bean));
        // A proxy whose target comes and goes may know it only by an interface.
        return method.getDeclaringClass().isAssignableFrom(type) ? type : method.getDeclaringClass();
    }

    /** Equal for the listeners that share a lane. */
    List<String> laneKey() {
        return List.of(endpoint, group, group.isEmpty() ? route : "");
    }
}
