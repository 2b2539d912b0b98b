package dev.rdmaspring.messaging;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.messaging.handler.annotation.MessageExceptionHandler;
import org.springframework.messaging.handler.annotation.support.AnnotationExceptionHandlerMethodResolver;
import org.springframework.util.ClassUtils;
import org.springframework.web.method.ControllerAdviceBean;

/** The {@code @MessageExceptionHandler} methods for one listener: those of its bean, and then those of each advice. */
final class ExceptionHandlers {
    private static final boolean WEB = ClassUtils.isPresent(
            "org.springframework.web.method.ControllerAdviceBean", ExceptionHandlers.class.getClassLoader());

    private final List<Owner> owners;

    /** A bean that has such methods. */
    record Owner(
            Supplier<Object> bean,
            Predicate<Class<?>> appliesTo,
            AnnotationExceptionHandlerMethodResolver resolver,
            Map<Method, ExceptionHandlerMethod> methods) {}

    private ExceptionHandlers(List<Owner> owners) {
        this.owners = owners;
    }

    /** Null if there are none. */
    static @Nullable ExceptionHandlers of(
            ListenerDefinition listener, List<Owner> advice, ConfigurableListableBeanFactory beans) {
        Class<?> type = listener.beanType();
        List<Owner> owners = Stream.concat(
                        Stream.ofNullable(owner(listener::bean, type, any -> true, beans)),
                        advice.stream().filter(each -> each.appliesTo().test(type)))
                .toList();
        return owners.isEmpty() ? null : new ExceptionHandlers(owners);
    }

    /** The {@code @ControllerAdvice} beans that have such methods, in order. */
    static List<Owner> advice(ConfigurableApplicationContext context) {
        return WEB ? Web.advice(context) : List.of();
    }

    private static @Nullable Owner owner(
            Supplier<Object> bean,
            Class<?> type,
            Predicate<Class<?>> appliesTo,
            ConfigurableListableBeanFactory beans) {
        AnnotationExceptionHandlerMethodResolver resolver = new AnnotationExceptionHandlerMethodResolver(type);
        if (!resolver.hasExceptionMappings()) {
            return null;
        }
        Map<Method, ExceptionHandlerMethod> methods =
                MethodIntrospector.selectMethods(type, (MethodIntrospector.MetadataLookup<ExceptionHandlerMethod>)
                        method -> AnnotatedElementUtils.hasAnnotation(method, MessageExceptionHandler.class)
                                ? new ExceptionHandlerMethod(method, type, beans)
                                : null);
        return new Owner(bean, appliesTo, resolver, methods);
    }

    boolean takesMessage() {
        return owners.stream()
                .flatMap(owner -> owner.methods().values().stream())
                .anyMatch(ExceptionHandlerMethod::takesMessage);
    }

    /** Returns the result of the closest method, or null if none fits, and throws what it throws. */
    @Nullable
    Object handle(FollowedCall call, Throwable failure) throws Throwable {
        for (Owner owner : owners) {
            // As in Spring, a method may also be for the direct cause.
            for (Throwable candidate : Stream.of(failure, failure.getCause())
                    .filter(Objects::nonNull)
                    .toList()) {
                Method found = owner.resolver().resolveMethodByExceptionType(candidate.getClass());
                ExceptionHandlerMethod method =
                        found == null ? null : owner.methods().get(found);
                if (method != null) {
                    return method.invoke(owner.bean().get(), call, candidate);
                }
            }
        }
        return null;
    }

    /** Loaded only when Spring Web is present. */
    private static final class Web {
        private static final List<String> OTHER_HANDLERS = List.of(
                "org.springframework.messaging.simp.annotation.support.SimpAnnotationMethodMessageHandler",
                "org.springframework.messaging.rsocket.annotation.support.RSocketMessageHandler");

        private static boolean hasOtherMessaging(ConfigurableApplicationContext context) {
            ClassLoader loader = context.getClassLoader();
            return OTHER_HANDLERS.stream()
                    .filter(name -> ClassUtils.isPresent(name, loader))
                    .map(name -> ClassUtils.resolveClassName(name, loader))
                    .anyMatch(type ->
                            BeanFactoryUtils.beanNamesForTypeIncludingAncestors(context, type, true, false).length > 0);
        }

        static List<Owner> advice(ConfigurableApplicationContext context) {
            List<Owner> owners = new ArrayList<>();
            boolean shared = hasOtherMessaging(context);
            for (ControllerAdviceBean advice : ControllerAdviceBean.findAnnotatedBeans(context)) {
                // Only advice with no selector applies to no type at all. It was written for STOMP or RSocket.
                if (shared && advice.isApplicableToBeanType(null)) {
                    continue;
                }
                Class<?> type = advice.getBeanType();
                try {
                    Owner owner = type == null
                            ? null
                            : owner(
                                    advice::resolveBean,
                                    type,
                                    advice::isApplicableToBeanType,
                                    context.getBeanFactory());
                    if (owner != null) {
                        owners.add(owner);
                    }
                } catch (IllegalArgumentException e) {
                    // It may be meant for STOMP or RSocket, and must not stop such an application.
                    LoggerFactory.getLogger(RdmaListener.class)
                            .warn("RDMA listeners do not use the advice {}. {}", advice, e.getMessage());
                }
            }
            return owners;
        }
    }
}
