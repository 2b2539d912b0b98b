package dev.rdmaspring.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.rdmaspring.messaging.client.RdmaClientFactory;
import dev.rdmaspring.messaging.client.RdmaExchange;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.Bean;
import org.springframework.core.ParameterizedTypeReference;
import org.springframework.messaging.Message;
import org.springframework.messaging.support.GenericMessage;

class DeclaredTypesTest {
    private static final List<Order> ORDERS = List.of(new Buy(1), new Sell(2));
    private static final List<Tick> TICKS = List.of(new Tick("A"));

    @AutoClose
    private static final ServerAndClient APPS = ServerAndClient.of(Listeners.class);

    @JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind")
    @JsonSubTypes({@JsonSubTypes.Type(value = Buy.class, name = "buy"), @JsonSubTypes.Type(Sell.class)})
    interface Order {}

    @JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "event")
    @JsonSubTypes(@JsonSubTypes.Type(Both.class))
    interface Event {}

    record Buy(int lots) implements Order {}

    record Sell(int lots) implements Order {}

    /** Its own class says "kind", so only a declared type can say "event". */
    record Both(int lots) implements Order, Event {}

    record Tick(String symbol) {}

    record Page<T>(List<T> items) {}

    static class Animal {
        public int legs = 4;
    }

    static class Dog extends Animal {
        public String name = "Rex";
    }

    abstract static class Base<T> {
        @RdmaListener(endpoint = "shop", route = "array")
        String array(T[] values) {
            return values[0].toString();
        }

        @RdmaListener(endpoint = "shop", route = "wildcard")
        String wildcard(List<? extends T> values) {
            return values.get(0).toString();
        }

        @RdmaListener(endpoint = "shop", route = "deep")
        String deep(Message<Map<String, List<? extends T>[]>> values) {
            return values.getPayload().get("a")[0].get(0).toString();
        }
    }

    abstract static class Middle<U> extends Base<U> {}

    static class Handler<T> {
        @RdmaListener(endpoint = "shop", route = "defined")
        String defined(List<T> values) {
            return values.get(0).toString();
        }
    }

    static class Listeners extends Middle<Tick> {
        @Bean
        static Handler<Tick> handler() {
            return new Handler<>();
        }

        @RdmaListener(endpoint = "shop", route = "orders")
        List<Order> orders(List<Order> orders) {
            return orders;
        }

        @RdmaListener(endpoint = "shop", route = "page")
        Object page(Page<Order> page) {
            return page;
        }

        @RdmaListener(endpoint = "shop", route = "echo")
        byte[] echo(byte[] json) {
            return json;
        }
    }

    interface Repository<T> {
        @RdmaExchange(endpoint = "shop", route = "echo")
        T[] all(List<? extends T> values);

        @RdmaExchange(endpoint = "shop", route = "echo")
        Page<T> page(Message<Page<T>> page);
    }

    interface Events extends Repository<Event> {
        @RdmaExchange(endpoint = "shop", route = "echo")
        String animals(List<Animal> animals);
    }

    @Test
    void subtypesKeepTheirIdsInBothDirections() {
        assertThat(APPS.to("orders")
                        .request(ORDERS, new ParameterizedTypeReference<List<Order>>() {})
                        .join())
                .isEqualTo(ORDERS);
        assertThat(APPS.to("page")
                        .request(new Page<>(ORDERS), new ParameterizedTypeReference<Page<Order>>() {})
                        .join())
                .isEqualTo(new Page<>(ORDERS));
    }

    @Test
    void aListenersTypeVariablesAreFilledInAtEveryDepth() {
        for (String route : List.of("array", "wildcard", "defined")) {
            assertThat(APPS.ask(route, TICKS).join()).as(route).isEqualTo("Tick[symbol=A]");
        }
        assertThat(APPS.ask("deep", Map.of("a", List.of(TICKS))).join()).isEqualTo("Tick[symbol=A]");
    }

    @Test
    void aClientWritesAndReadsWhatItDeclares() {
        Events events = new RdmaClientFactory(APPS.rdma()).createClient(Events.class);
        assertThat(events.all(List.of(new Both(1)))).containsExactly(new Both(1));
        Page<Event> page = new Page<>(List.of(new Both(1)));
        assertThat(events.page(new GenericMessage<>(page))).isEqualTo(page);
        assertThat(events.animals(List.of(new Dog()))).isEqualTo("[{\"legs\":4,\"name\":\"Rex\"}]");
    }
}
