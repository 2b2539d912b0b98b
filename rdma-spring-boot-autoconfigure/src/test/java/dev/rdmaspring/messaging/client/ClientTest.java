package dev.rdmaspring.messaging.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rdmaspring.Apps;
import dev.rdmaspring.messaging.RdmaListener;
import dev.rdmaspring.messaging.RdmaListenerException;
import dev.rdmaspring.messaging.RdmaTemplate;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.Reason;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.messaging.handler.annotation.Headers;
import org.springframework.messaging.handler.annotation.Payload;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

class ClientTest {
    private static final Duration PATIENCE = Duration.ofSeconds(10);
    private static ConfigurableApplicationContext server;
    private static ConfigurableApplicationContext client;
    private static Shop shop;

    record Item(String name) {}

    static class Listeners {
        @RdmaListener(endpoint = "shop", route = "v1.items")
        List<Item> items(Item item) {
            return List.of(item, item);
        }

        @RdmaListener(endpoint = "shop", route = "v1.find")
        Optional<Item> find(String name) {
            return name.isEmpty() ? Optional.empty() : Optional.of(new Item(name));
        }

        @RdmaListener(endpoint = "shop", route = "v1.headers")
        String headers(String payload, @Headers Map<String, Object> headers) {
            return payload + new TreeMap<>(headers);
        }

        @RdmaListener(endpoint = "shop", route = "v1.refuse")
        void refuse() {
            throw new RdmaListenerException("SOLD_OUT", "None left.");
        }

        @RdmaListener(endpoint = "shop", route = "v1.never")
        CompletableFuture<String> never() {
            return new CompletableFuture<String>().completeOnTimeout("", 1, TimeUnit.SECONDS);
        }
    }

    interface Catalogue<T> {
        @RdmaExchange("items")
        List<T> items(T item);
    }

    @RdmaExchange(endpoint = "${where:shop}", route = "${version}", timeout = "20s")
    interface Shop extends Catalogue<Item> {
        @RdmaExchange("find")
        Optional<Item> find(String name);

        @RdmaExchange("find")
        int count(String name);

        @RdmaExchange("find")
        Item at(@RdmaPeerId String peer, String name);

        @RdmaExchange("find")
        Item at(RdmaPeer peer, String name);

        @RdmaExchange("items")
        CompletableFuture<List<Item>> later(Item item);

        @RdmaExchange("items")
        Mono<List<Item>> mono(Item item);

        @RdmaExchange("headers")
        String headers(
                @RdmaKey @Payload String key,
                @Header @Nullable String tenant,
                @Header(name = "n", defaultValue = "${version}") @Nullable Integer limit,
                @Header(required = false) @Nullable String note,
                @Headers Map<String, ?> more);

        @RdmaExchange("refuse")
        void refuse();

        @RdmaExchange(route = "never", timeout = "${patience:30ms}")
        String never();

        default String first(String... names) {
            return find(names[0]).orElseThrow().name();
        }
    }

    @ImportRdmaClients(Shop.class)
    static class Caller {}

    @BeforeAll
    static void start() {
        server = Apps.server(Listeners.class);
        client = Apps.client(server, Caller.class, "version=v1");
        shop = client.getBean(Shop.class);
        shop.find("");
    }

    @AfterAll
    static void stop() {
        client.close();
        server.close();
    }

    @Test
    void resultsTakeTheShapeOfTheReturnType() {
        Item nail = new Item("nail");
        assertThat(shop.items(nail)).containsExactly(nail, nail);
        assertThat(shop.later(nail).join()).containsExactly(nail, nail);
        assertThat(shop.mono(nail).block(PATIENCE)).containsExactly(nail, nail);
        assertThat(shop.find("nail")).contains(nail);
        assertThat(shop.find("")).isEmpty();
        assertThatThrownBy(() -> shop.count(""))
                .hasMessageContaining("gave no value")
                .hasMessageContaining("count(String)");
    }

    @Test
    void parametersBecomeHeadersTheKeyAndThePeer() {
        assertThat(shop.headers("k", "t", null, null, Map.of("x", 1)))
                .isEqualTo("k{n=v1, rdma_key=k, rdma_route=v1.headers, tenant=t, x=1}");
        assertThatThrownBy(() -> shop.headers("k", null, 1, null, Map.of())).hasMessageContaining("header 'tenant' of");
        assertThat(shop.at("server", "a")).isEqualTo(new Item("a"));
        assertThat(shop.at(client.getBean(RdmaEndpoint.class).peers().get(0), "b"))
                .isEqualTo(new Item("b"));
        Elsewhere elsewhere = factory().createClient(Elsewhere.class);
        assertThatThrownBy(() -> elsewhere.find("stranger")).hasMessageContaining("NOT_SENT");
    }

    interface Elsewhere {
        @RdmaExchange(endpoint = "shop", route = "v1.find", timeout = "30")
        void find(@RdmaPeerId String peer);
    }

    @Test
    void aBlockingMethodThrowsTheFailureItself() {
        assertThatThrownBy(shop::refuse)
                .isInstanceOfSatisfying(
                        RdmaSendException.class, e -> assertThat(e.errorCode()).isEqualTo("SOLD_OUT"));
        assertThatThrownBy(shop::never)
                .isInstanceOfSatisfying(
                        RdmaSendException.class, e -> assertThat(e.reason()).isEqualTo(Reason.DEADLINE));
        Thread.currentThread().interrupt();
        assertThatThrownBy(shop::never)
                .isInstanceOfSatisfying(
                        RdmaSendException.class, e -> assertThat(e.reason()).isEqualTo(Reason.CANCELLED));
        assertThat(Thread.interrupted()).isTrue();
    }

    @Test
    void aBlockingMethodRefusesANonBlockingThread() {
        assertThatThrownBy(() -> Mono.fromSupplier(() -> shop.find("a"))
                        .subscribeOn(Schedulers.parallel())
                        .block(PATIENCE))
                .hasMessageContaining("find(String) waits");
    }

    @Test
    void defaultAndObjectMethodsRunLocally() {
        assertThat(shop.first("a", "b")).isEqualTo("a");
        assertThat(shop).hasToString("RDMA client " + Shop.class.getName()).isIn(new HashSet<>(List.of(shop)));
    }

    interface Bare {
        void call();
    }

    interface NoEndpoint {
        @RdmaExchange("r")
        void call();
    }

    interface NoRoute {
        @RdmaExchange(endpoint = "shop")
        void call();
    }

    interface Unknown {
        @RdmaExchange(endpoint = "shpo", route = "r")
        void call();
    }

    interface Unset {
        @RdmaExchange(endpoint = "shop", route = "${unset}")
        void call();
    }

    interface Soon {
        @RdmaExchange(endpoint = "shop", route = "r", timeout = "soon")
        void call();
    }

    interface TwoPayloads {
        @RdmaExchange(endpoint = "shop", route = "r")
        void call(String a, String b);
    }

    interface Vague {
        @RdmaExchange(endpoint = "shop", route = "r")
        Mono<?> call();
    }

    interface Later {
        @RdmaExchange(endpoint = "shop", route = "r")
        void call(Mono<String> payload);
    }

    interface RichKey {
        @RdmaExchange(endpoint = "shop", route = "r")
        void call(@RdmaKey Item key);
    }

    interface Reserved {
        @RdmaExchange(endpoint = "shop", route = "r")
        void call(@Header String id);
    }

    static Stream<Arguments> faults() {
        return Stream.of(
                Arguments.of(Bare.class, "Annotate it"),
                Arguments.of(NoEndpoint.class, "has no endpoint"),
                Arguments.of(NoRoute.class, "has no route"),
                Arguments.of(Unknown.class, "no endpoint 'shpo'"),
                Arguments.of(Unset.class, "${unset}"),
                Arguments.of(Soon.class, "timeout is 'soon'"),
                Arguments.of(TwoPayloads.class, "Two parameters are the payload"),
                Arguments.of(Vague.class, "what to build"),
                Arguments.of(Later.class, "payload is a Mono"),
                Arguments.of(RichKey.class, "travel as text"),
                Arguments.of(Reserved.class, "never travels"));
    }

    @ParameterizedTest
    @MethodSource("faults")
    void aMethodThatCannotWorkIsNamed(Class<?> type, String problem) {
        assertThatThrownBy(() -> factory().createClient(type))
                .isInstanceOf(InvalidRdmaClientException.class)
                .hasMessageContainingAll(type.getName() + ".call(", problem);
    }

    @ImportRdmaClients(Unknown.class)
    static class Mistaken {}

    @Test
    void aFaultStopsStartUpThoughNothingUsesTheClient() {
        Apps.runner()
                .withUserConfiguration(Mistaken.class)
                .run(context -> assertThat(context).getFailure().hasMessageContaining("Unknown.call()"));
    }

    private static RdmaClientFactory factory() {
        return new RdmaClientFactory(client.getBean(RdmaTemplate.class));
    }
}
