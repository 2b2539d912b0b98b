package dev.rdmaspring.messaging;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.util.ClassUtils;

/** Calls the listeners of a bean that is not a singleton, on whichever instance its scope gives for each call. */
final class ScopedListener implements MethodInterceptor {
    private final ConfigurableListableBeanFactory beans;
    /** Its scoped proxy comes first if it has one, since a refresh scope locks there. */
    private final List<String> names;

    private final Class<?> type;
    private final Map<List<Object>, Optional<Method>> invocable = new ConcurrentHashMap<>();

    private ScopedListener(ConfigurableListableBeanFactory beans, String name, Class<?> type) {
        this.beans = beans;
        this.type = type;
        names = ScopedProxyUtils.isScopedTarget(name)
                ? List.of(ScopedProxyUtils.getOriginalBeanName(name), name)
                : List.of(name);
    }

    /** An object that stands for the bean of this name and class. */
    static Object proxy(ConfigurableListableBeanFactory beans, String name, Class<?> type) {
        ProxyFactory proxy = new ProxyFactory();
        proxy.setTargetClass(type);
        if (type.isInterface() || Modifier.isFinal(type.getModifiers())) {
            proxy.setInterfaces(ClassUtils.getAllInterfacesForClass(type));
            if (proxy.getProxiedInterfaces().length == 0) {
                throw new InvalidRdmaListenerException(
                        type,
                        "Bean '%s' is not a singleton, so it is called through a proxy. Remove final from its class."
                                .formatted(name));
            }
        } else {
            proxy.setProxyTargetClass(true);
        }
        proxy.addAdvice(new ScopedListener(beans, name, type));
        return proxy.getProxy(beans.getBeanClassLoader());
    }

    @Override
    public @Nullable Object invoke(MethodInvocation call) throws Throwable {
        Method method = call.getMethod();
        for (String name : names) {
            Object bean = beans.getBean(name);
            Optional<Method> found = method.getDeclaringClass().isInstance(bean)
                    ? Optional.of(method)
                    : invocable.computeIfAbsent(
                            List.of(method, bean.getClass()), unused -> inInterfaces(method, bean.getClass()));
            if (found.isPresent()) {
                return AopUtils.invokeJoinpointUsingReflection(bean, found.get(), call.getArguments());
            }
        }
        throw new IllegalStateException(
                "Bean '%s' is now a proxy or a class that lacks %s. Declare the method in an interface of the bean."
                        .formatted(names.get(0), ListenerDefinition.describe(method)));
    }

    /** The interface method that it implements, perhaps through a bridge. A JDK proxy has no other. */
    private Optional<Method> inInterfaces(Method method, Class<?> beanClass) {
        return Arrays.stream(ClassUtils.getAllInterfacesForClass(beanClass))
                .flatMap(each -> Arrays.stream(each.getMethods()))
                .filter(each -> each.getName().equals(method.getName())
                        && AopUtils.getMostSpecificMethod(each, type).equals(method))
                .findFirst();
    }
}
