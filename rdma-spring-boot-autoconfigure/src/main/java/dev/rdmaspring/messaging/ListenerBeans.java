package dev.rdmaspring.messaging;

import dev.rdmaspring.messaging.internal.CreatedBeans;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.ScopeNotActiveException;

/** Finds the beans of one context that have listeners: at start-up those whose class is known, and later any other as it is made. */
final class ListenerBeans {
    private final ConfigurableListableBeanFactory beans;
    private final ListenerScanner scanner;
    /** Each bean's name with each class of it that has been scanned, since a scoped bean is made again and again. */
    private final Set<List<Object>> scanned = ConcurrentHashMap.newKeySet();
    /** Each bean's name with the endpoint and route of each of its listeners. */
    private final Set<List<String>> routes = ConcurrentHashMap.newKeySet();

    ListenerBeans(ConfigurableListableBeanFactory beans, ListenerScanner scanner) {
        this.beans = beans;
        this.scanner = scanner;
    }

    /** Registers all that are known now at once, so that a group may span beans, and then those of each new bean. */
    void register(Consumer<List<ListenerDefinition>> atStartUp, Consumer<List<ListenerDefinition>> later) {
        CreatedBeans created = beans.getBeansOfType(CreatedBeans.class, false, false).values().stream()
                .findAny()
                .orElseGet(CreatedBeans::new);
        // This moves it behind every other post-processor, where it sees beans with all their proxies.
        beans.addBeanPostProcessor(created);
        List<ListenerDefinition> known = new ArrayList<>();
        for (String name : beans.getBeanNamesForType(Object.class)) {
            known.addAll(declaredBy(name, declaredClass(name)));
        }
        known.addAll(createdSoFar(created));
        atStartUp.accept(ListenerScanner.sorted(known));

        created.observe((name, bean) -> onCreated(name, bean, later));
        // Registering makes beans too, such as error handlers.
        later.accept(createdSoFar(created));
    }

    private List<ListenerDefinition> createdSoFar(CreatedBeans created) {
        List<ListenerDefinition> found = new ArrayList<>();
        Map<String, Class<?>> seen = new LinkedHashMap<>();
        while (seen.size() < created.classes().size()) {
            seen.putAll(created.classes());
            seen.forEach((name, type) -> found.addAll(declaredBy(name, type)));
        }
        return found;
    }

    private @Nullable Class<?> declaredClass(String name) {
        Class<?> type = AutoProxyUtils.determineTargetClass(beans, name);
        Object instance = beans.getSingleton(name);
        // A proxy made by hand leaves no note of its target in the bean definition.
        return type != null && type.isInstance(instance) ? AopProxyUtils.ultimateTargetClass(instance) : type;
    }

    private List<ListenerDefinition> declaredBy(String name, @Nullable Class<?> type) {
        if (type == null || !isCandidate(name, type)) {
            return List.of();
        }
        if (beans.isSingleton(name)) {
            Object bean = beans.getBean(name);
            return define(name, bean, AopProxyUtils.ultimateTargetClass(bean));
        }
        return defineScoped(name, Modifier.isAbstract(type.getModifiers()) ? classOfAnInstance(name, type) : type);
    }

    /** Only the class says what the type variables of a generic interface are. */
    private Class<?> classOfAnInstance(String name, Class<?> declared) {
        try {
            return AopProxyUtils.ultimateTargetClass(beans.getBean(name));
        } catch (ScopeNotActiveException e) {
            return declared;
        }
    }

    private void onCreated(String name, Object bean, Consumer<List<ListenerDefinition>> registry) {
        Class<?> type = AopProxyUtils.ultimateTargetClass(bean);
        if (!isCandidate(name, type)) {
            return;
        }
        List<ListenerDefinition> found = List.of();
        try {
            found = beans.isSingleton(name) ? define(name, exposed(name, bean), type) : defineScoped(name, type);
            registry.accept(found);
        } catch (RuntimeException e) {
            // The next attempt to make the bean must not succeed without its listeners.
            scanned.remove(List.of(name, type));
            found.forEach(listener -> routes.remove(routeOf(name, listener)));
            throw e;
        }
    }

    /** A bean in a circular reference got its proxy early, and post-processors see it bare. */
    private Object exposed(String name, Object bean) {
        boolean proxiedEarly = !AopUtils.isAopProxy(bean)
                && beans.containsBeanDefinition(name)
                && beans.getMergedBeanDefinition(name).hasAttribute(AutoProxyUtils.ORIGINAL_TARGET_CLASS_ATTRIBUTE);
        return proxiedEarly ? Objects.requireNonNullElse(beans.getSingleton(name), bean) : bean;
    }

    /** A scoped proxy is left out, because its target stands for it. So are objects that were only autowired. */
    private boolean isCandidate(String name, Class<?> type) {
        return scanner.hasListeners(type)
                && !scanned.contains(List.of(name, type))
                && beans.containsLocalBean(name)
                && !beans.containsBeanDefinition(
                        ScopedProxyUtils.getTargetBeanName(BeanFactoryUtils.transformedBeanName(name)));
    }

    private List<ListenerDefinition> defineScoped(String name, Class<?> type) {
        return define(name, ScopedListener.proxy(beans, name, type), type);
    }

    private List<ListenerDefinition> define(String name, Object bean, Class<?> type) {
        if (!scanned.add(List.of(name, type))) {
            return List.of();
        }
        // Another class of the same bean may have had these routes, and each call finds the current instance.
        List<ListenerDefinition> found = scanner.scan(bean, type, null).stream()
                .filter(listener -> !routes.contains(routeOf(name, listener)))
                .toList();
        found.forEach(listener -> routes.add(routeOf(name, listener)));
        return found;
    }

    private static List<String> routeOf(String name, ListenerDefinition listener) {
        return List.of(name, listener.endpoint(), listener.route());
    }
}
