package dev.rdmaspring.messaging;

import dev.rdmaspring.messaging.internal.Payloads;
import dev.rdmaspring.messaging.internal.StreamShape;
import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.TopicPattern;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.core.annotation.AnnotatedMethod;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.util.ClassUtils;

/**
 * One {@link RdmaListener} method, with its attributes resolved.
 *
 * @param bean what to call, which may be a proxy
 * @param method as the class behind any proxy declares it
 * @param route or the pattern of its topics, if it subscribes
 * @param bounded whether the concurrency was set, and so also bounds unfinished results
 * @param batch the most messages for one call, or 0 if the method takes no batches
 */
record ListenerDefinition(
        Object bean,
        Method method,
        String id,
        String endpoint,
        String route,
        boolean subscribes,
        String group,
        int concurrency,
        boolean bounded,
        Dispatch dispatch,
        boolean autoStartup,
        String errorHandler,
        int batch) {

    private static final String STREAM_CONCURRENCY = "256";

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
        String topic = resolver.apply(listener.topic()).strip();
        String group = resolver.apply(listener.group());
        if (!listener.topic().isEmpty()) {
            TopicPattern unused = TopicPattern.of(topic);
            if (!route.isEmpty() || !group.isEmpty()) {
                throw new IllegalArgumentException("It has a topic, and so can have no route or group. Remove that.");
            }
            route = topic;
            id = id.isEmpty()
                    ? endpoint + "." + topic + "." + method.getDeclaringClass().getSimpleName() + "." + method.getName()
                    : id;
        }
        if (concurrency.isBlank()
                && group.isEmpty()
                && inputOf(method, AopProxyUtils.ultimateTargetClass(bean)).blocks()) {
            concurrency = STREAM_CONCURRENCY;
        }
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
                !topic.isEmpty(),
                group,
                concurrency.isBlank() ? 1 : count("concurrency", concurrency),
                !concurrency.isBlank(),
                listener.dispatch(),
                Boolean.parseBoolean(autoStartup),
                resolver.apply(listener.errorHandler()).strip(),
                batch.isBlank() ? 0 : count("batch", batch));
    }

    /** The shape of the stream that it takes, if any. */
    StreamShape input() {
        return inputOf(method, beanType());
    }

    private static StreamShape inputOf(Method method, Class<?> beanType) {
        return Arrays.stream(new AnnotatedMethod(method).getMethodParameters())
                .filter(parameter -> !parameter.hasParameterAnnotation(Header.class))
                .map(parameter -> StreamShape.of(Payloads.resolve(parameter.getGenericParameterType(), beanType)))
                .filter(shape -> shape != StreamShape.NONE)
                .findFirst()
                .orElse(StreamShape.NONE);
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
        return subscribes ? List.of(id) : List.of(endpoint, group, group.isEmpty() ? route : "");
    }
}
