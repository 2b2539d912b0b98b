package dev.rdmaspring.messaging;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rdmaspring.Apps;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.aopalliance.intercept.MethodInterceptor;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.framework.autoproxy.BeanNameAutoProxyCreator;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.ObjectFactory;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.config.CustomScopeConfigurer;
import org.springframework.boot.LazyInitializationBeanFactoryPostProcessor;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;
import org.springframework.context.annotation.Scope;
import org.springframework.context.annotation.ScopedProxyMode;

/** Each way in which a bean can be defined, made and proxied. */
class ListenerBeansTest {
    private static final AtomicInteger INSTANCES = new AtomicInteger();

    record Item(String name) {}

    interface Namer<T> {
        String name(T item);
    }

    /** Its listener is behind a bridge method, and only its class shows that it has one. */
    static class ItemNamer implements Namer<Item> {
        private final int number = INSTANCES.incrementAndGet();

        @Override
        @RdmaListener(endpoint = "shop", route = "name")
        public String name(Item item) {
            return item.name() + " " + number;
        }
    }

    interface Listening<T> {
        @RdmaListener(endpoint = "shop", route = "name")
        String name(T item);
    }

    record ListeningNamer(int number) implements Listening<Item> {
        @Override
        public String name(Item item) {
            return item.name() + " " + number;
        }
    }

    static class NamerFactory implements FactoryBean<Namer<Item>> {
        @Override
        public Namer<Item> getObject() {
            return new ItemNamer();
        }

        @Override
        public Class<?> getObjectType() {
            return Namer.class;
        }
    }

    static class LazyByInterface {
        @Bean
        @Lazy
        Namer<Item> namer() {
            return new ItemNamer();
        }
    }

    static class ByInterface {
        @Bean
        Namer<Item> namer() {
            return new ItemNamer();
        }
    }

    static class Factory {
        @Bean
        NamerFactory namer() {
            return new NamerFactory();
        }
    }

    static class LazyFactory {
        @Bean
        @Lazy
        FactoryBean<Namer<Item>> namer() {
            return new NamerFactory();
        }
    }

    static class UsedFactory extends Factory {
        @Bean
        Object user(Namer<Item> namer) {
            return List.of(namer);
        }
    }

    static class LazyWithListenerInInterface {
        @Bean
        @Lazy
        Listening<Item> namer() {
            return new ListeningNamer(INSTANCES.incrementAndGet());
        }
    }

    static class ListeningFactory extends NamerFactory {
        @RdmaListener(endpoint = "shop", route = "name")
        String name(Item item) {
            return item.name() + " 1";
        }
    }

    @BeforeEach
    void countAgain() {
        INSTANCES.set(0);
    }

    @ParameterizedTest
    @ValueSource(classes = {LazyByInterface.class, Factory.class, LazyFactory.class})
    void aListenerThatOnlyItsClassShowsIsRegisteredWhenItsBeanIsMade(Class<?> beans) {
        application(beans).run(context -> {
            assertThat(INSTANCES).hasValue(0);
            context.getBean("namer");
            context.getBean("namer");

            assertThat(ask(context)).isEqualTo("nail 1");
            assertThat(context.getBean(RdmaListenerRegistry.class).containers()).hasSize(1);
        });
    }

    @ParameterizedTest
    @ValueSource(
            classes = {ByInterface.class, UsedFactory.class, LazyWithListenerInInterface.class, ListeningFactory.class})
    void aListenerThatStartUpCanKnowIsThereFromTheStart(Class<?> beans) {
        application(beans).run(context -> assertThat(ask(context)).isEqualTo("nail 1"));
    }

    @Test
    void lazyInitializationLosesNoListener() {
        application(ByInterface.class)
                .withInitializer(context ->
                        context.addBeanFactoryPostProcessor(new LazyInitializationBeanFactoryPostProcessor()))
                .run(context -> {
                    assertThat(INSTANCES).hasValue(0);
                    context.getBean("namer");
                    assertThat(ask(context)).isEqualTo("nail 1");
                });
    }

    static class Prototype {
        @Bean
        @Scope("prototype")
        ItemNamer namer() {
            return new ItemNamer();
        }
    }

    static class PrototypeByInterface {
        @Bean
        @Scope("prototype")
        Namer<Item> namer() {
            return new ItemNamer();
        }
    }

    static class PrototypeByListeningInterface {
        @Bean
        @Scope("prototype")
        Listening<Item> namer() {
            return new ListeningNamer(INSTANCES.incrementAndGet());
        }
    }

    static class PrototypeFactory {
        @Bean
        NamerFactory namer() {
            return new NamerFactory() {
                @Override
                public boolean isSingleton() {
                    return false;
                }
            };
        }
    }

    @ParameterizedTest
    @ValueSource(
            classes = {
                Prototype.class,
                PrototypeByInterface.class,
                PrototypeByListeningInterface.class,
                PrototypeFactory.class
            })
    void aPrototypeIsMadeForEachCall(Class<?> beans) {
        application(beans).run(context -> {
            context.getBean("namer");
            int made = INSTANCES.get();

            assertThat(List.of(ask(context), ask(context))).containsExactly("nail " + (made + 1), "nail " + (made + 2));
        });
    }

    /** Keeps each bean until it is cleared, as a refresh scope does. */
    static class Refreshable implements org.springframework.beans.factory.config.Scope {
        final Map<String, Object> beans = new ConcurrentHashMap<>();

        @Override
        public Object get(String name, ObjectFactory<?> factory) {
            return beans.computeIfAbsent(name, unused -> factory.getObject());
        }

        @Override
        public Object remove(String name) {
            return beans.remove(name);
        }

        @Override
        public void registerDestructionCallback(String name, Runnable callback) {}
    }

    static class ClassProxy {
        @Bean
        @Scope(value = "refresh", proxyMode = ScopedProxyMode.TARGET_CLASS)
        ItemNamer namer() {
            return new ItemNamer();
        }
    }

    static class InterfaceProxy {
        @Bean
        @Scope(value = "refresh", proxyMode = ScopedProxyMode.INTERFACES)
        ItemNamer namer() {
            return new ItemNamer();
        }
    }

    static class ScopedByInterface {
        @Bean
        @Scope(value = "refresh", proxyMode = ScopedProxyMode.TARGET_CLASS)
        Namer<Item> namer() {
            return new ItemNamer();
        }
    }

    static class NoProxy {
        @Bean
        @Scope("refresh")
        ItemNamer namer() {
            return new ItemNamer();
        }
    }

    @ParameterizedTest
    @ValueSource(classes = {ClassProxy.class, InterfaceProxy.class, ScopedByInterface.class, NoProxy.class})
    void aScopedListenerRunsOnTheInstanceThatItsScopeHasNow(Class<?> beans) {
        Refreshable scope = new Refreshable();
        CustomScopeConfigurer scopes = new CustomScopeConfigurer();
        scopes.addScope("refresh", scope);
        application(beans).withBean(CustomScopeConfigurer.class, () -> scopes).run(context -> {
            assertThat(context.getBean("namer").toString()).contains("ItemNamer");
            assertThat(List.of(ask(context), ask(context))).containsOnly("nail 1");

            scope.beans.clear();

            assertThat(List.of(ask(context), ask(context))).containsOnly("nail 2");
            assertThat(context.getBean(RdmaListenerRegistry.class).containers()).hasSize(1);
        });
    }

    static class Circular {
        static class Cyclic extends ItemNamer {
            @Autowired
            Friend friend;
        }

        static class Friend {
            @Autowired
            Namer<Item> namer;
        }

        @Bean
        @Lazy
        Namer<Item> namer() {
            return new Cyclic();
        }

        @Bean
        @Lazy
        Friend friend() {
            return new Friend();
        }
    }

    @ParameterizedTest
    @ValueSource(
            classes = {
                LazyByInterface.class,
                LazyFactory.class,
                Prototype.class,
                PrototypeByInterface.class,
                Circular.class
            })
    void aLateOrScopedListenerIsCalledThroughEitherKindOfProxy(Class<?> beans) {
        for (boolean byClass : List.of(true, false)) {
            BeanNameAutoProxyCreator proxies = new BeanNameAutoProxyCreator();
            proxies.setBeanNames("namer");
            proxies.setInterceptorNames("advice");
            proxies.setProxyTargetClass(byClass);
            application(beans)
                    .withAllowCircularReferences(true)
                    .withBean(BeanNameAutoProxyCreator.class, () -> proxies)
                    .withBean("advice", MethodInterceptor.class, () -> call -> "advised " + call.proceed())
                    .run(context -> {
                        context.getBean("namer");
                        assertThat(ask(context)).startsWith("advised nail");
                    });
        }
    }

    static class Twin extends ByInterface {
        @Bean
        @Lazy
        Object twin() {
            return new ItemNamer();
        }
    }

    @Test
    void aLateListenerThatCannotWorkFailsItsBeanEachTime() {
        application(Twin.class).run(context -> {
            for (int attempt = 0; attempt < 2; attempt++) {
                assertThatThrownBy(() -> context.getBean("twin"))
                        .rootCause()
                        .isInstanceOf(InvalidRdmaListenerException.class)
                        .hasMessageContaining("same endpoint and route");
            }
        });
    }

    static class FinalMethod {
        @RdmaListener(endpoint = "shop")
        final void broken() {}
    }

    @Test
    void aFinalListenerThatItsProxyCannotReachStopsStartUp() {
        application(Apps.NoBeans.class)
                .withBean("broken", FinalMethod.class, FinalMethod::new, bean -> bean.setScope("prototype"))
                .run(context -> assertThat(context).getFailure().hasMessageContainingAll("broken", "Remove final"));
    }

    private static ApplicationContextRunner application(Class<?> beans) {
        return Apps.runner().withUserConfiguration(beans).withPropertyValues("rdma.endpoints.shop.listen=127.0.0.1:0");
    }

    private static String ask(ApplicationContext context) throws Exception {
        RdmaEndpoints endpoints = context.getBean(RdmaEndpoints.class);
        if (endpoints.all().size() == 1) {
            InetSocketAddress address = endpoints.get("shop").localAddress();
            endpoints.add("self", settings -> settings.connect(List.of(address)));
        }
        return context.getBean(RdmaTemplate.class)
                .request("self", "name", new Item("nail"), String.class)
                .get(10, TimeUnit.SECONDS);
    }
}
