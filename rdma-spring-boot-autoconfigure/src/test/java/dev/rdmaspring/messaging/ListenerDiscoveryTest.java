package dev.rdmaspring.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.Apps;
import dev.rdmaspring.transport.Dispatch;
import java.io.InputStream;
import java.util.List;
import java.util.concurrent.Flow;
import org.aopalliance.intercept.MethodInterceptor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.messaging.converter.JacksonJsonMessageConverter;
import org.springframework.messaging.converter.MessageConverter;
import org.springframework.messaging.handler.annotation.Header;
import tools.jackson.databind.PropertyNamingStrategies;
import tools.jackson.databind.json.JsonMapper;

class ListenerDiscoveryTest {
    static class UnknownEndpoint {
        @RdmaListener(endpoint = "shoppe")
        void broken() {}
    }

    static class SameRoute {
        @RdmaListener(endpoint = "shop", route = "a")
        void broken() {}

        @RdmaListener(endpoint = "shop", route = "a", group = "g")
        void other() {}
    }

    static class TwoPayloads {
        @RdmaListener(endpoint = "shop")
        void broken(String one, String two) {}
    }

    static class SplitGroup {
        @RdmaListener(endpoint = "shop", route = "a", group = "g")
        void broken() {}

        @RdmaListener(endpoint = "shop", route = "b", group = "g", concurrency = "2")
        void other() {}
    }

    static class ConcurrentInline {
        @RdmaListener(endpoint = "shop", concurrency = "2", dispatch = Dispatch.INLINE)
        void broken() {}
    }

    static class OptionalPrimitive {
        @RdmaListener(endpoint = "shop")
        void broken(@Header(required = false) int limit) {}
    }

    static class Streaming {
        @RdmaListener(endpoint = "shop", topic = "news")
        Flow.Publisher<String> broken() {
            return subscriber -> {};
        }
    }

    static class InlineReader {
        @RdmaListener(endpoint = "shop", dispatch = Dispatch.INLINE)
        void broken(InputStream content) {}
    }

    static class NoHandler {
        @RdmaListener(endpoint = "shop", errorHandler = "missing")
        void broken() {}
    }

    static class NoList {
        @RdmaListener(endpoint = "shop", batch = "10")
        void broken(String one) {}
    }

    static class OneResult {
        @RdmaListener(endpoint = "shop", batch = "10")
        int broken(List<String> all) {
            return all.size();
        }
    }

    static class BadFlag {
        @RdmaListener(endpoint = "shop", autoStartup = "maybe")
        void broken() {}
    }

    static class NoProperty {
        @RdmaListener(endpoint = "shop", route = "${absent}")
        void broken() {}
    }

    @ParameterizedTest
    @CsvSource({
        "InlineReader, may block",
        "NoHandler, no RdmaErrorHandler bean 'missing'",
        "NoList, takes one parameter",
        "OneResult, a result for each message",
        "BadFlag, Use true or false",
        "NoProperty, absent",
        "UnknownEndpoint, no endpoint 'shoppe'",
        "SameRoute, same endpoint and route",
        "TwoPayloads, two payload parameters",
        "SplitGroup, same concurrency",
        "ConcurrentInline, cannot be concurrent",
        "OptionalPrimitive, optional but primitive",
        "Streaming, and no streams"
    })
    void aListenerThatCannotWorkStopsStartUp(String bean, String problem) throws Exception {
        Apps.runner()
                .withPropertyValues("rdma.endpoints.shop.listen=127.0.0.1:0")
                .withBean(Class.forName(getClass().getName() + "$" + bean))
                .run(context -> assertThat(context).getFailure().hasMessageContainingAll(bean + ".broken", problem));
    }

    record Item(String name) {}

    abstract static class Store<T> {
        @RdmaListener(endpoint = "shop", route = "name", id = "namer")
        public String name(List<T> items) {
            return nameOf(items.get(0));
        }

        abstract String nameOf(T item);
    }

    static class ItemStore extends Store<Item> {
        @Override
        String nameOf(Item item) {
            return item.name();
        }
    }

    static class Proxied {
        @Bean
        ItemStore store() {
            ProxyFactory proxy = new ProxyFactory(new ItemStore());
            proxy.addAdvice((MethodInterceptor) call -> "advised " + call.proceed());
            return (ItemStore) proxy.getProxy();
        }
    }

    @Test
    void anInheritedListenerOfALazyBeanIsCalledThroughItsProxy() {
        try (var server = Apps.server(Proxied.class, "spring.main.lazy-initialization=true");
                var client = Apps.client(server, Apps.NoBeans.class)) {
            assertThat(nameOfANail(client)).isEqualTo("advised nail");
            assertThat(server.getBean(RdmaListenerContainer.class).id()).isEqualTo("namer");
        }
    }

    static class Converting extends ItemStore {
        @Bean
        static MessageConverter rdmaMessageConverter() {
            return new JacksonJsonMessageConverter(
                    JsonMapper.builder().propertyNamingStrategy(PropertyNamingStrategies.UPPER_SNAKE_CASE));
        }
    }

    @Test
    void aMessageConverterBeanReplacesTheMapper() {
        try (var server = Apps.server(Converting.class);
                var client = Apps.client(server, Converting.class)) {
            assertThat(nameOfANail(client)).isEqualTo("nail");
            assertThat(client.getBean(RdmaTemplate.class)
                            .request("shop", "name", "[{\"NAME\":\"bolt\"}]", String.class)
                            .join())
                    .isEqualTo("bolt");
        }
    }

    private static String nameOfANail(ApplicationContext client) {
        return client.getBean(RdmaTemplate.class)
                .request("shop", "name", List.of(new Item("nail")), String.class)
                .join();
    }
}
