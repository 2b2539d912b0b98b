package dev.rdmaspring.messaging.internal;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.config.BeanPostProcessor;

/**
 * Sees each bean as it is made. A definition may name only an interface, and a bean factory does not say what class a
 * factory bean's product or a scoped bean turned out to have.
 */
public final class CreatedBeans implements BeanPostProcessor {
    private final Map<String, Class<?>> classes = new ConcurrentHashMap<>();
    private volatile @Nullable BiConsumer<String, Object> observer;

    @Override
    public Object postProcessAfterInitialization(Object bean, String beanName) {
        String name = bean instanceof FactoryBean<?> ? BeanFactory.FACTORY_BEAN_PREFIX + beanName : beanName;
        BiConsumer<String, Object> current = observer;
        if (current == null) {
            classes.put(name, AopProxyUtils.ultimateTargetClass(bean));
        } else {
            current.accept(name, bean);
        }
        return bean;
    }

    /** The classes, behind any proxies, of the beans that were made before there was an observer. */
    public Map<String, Class<?>> classes() {
        return Map.copyOf(classes);
    }

    /** Tells the observer of each later bean, on the thread that makes it. What the observer throws fails that bean. */
    public void observe(BiConsumer<String, Object> observer) {
        this.observer = observer;
    }
}
