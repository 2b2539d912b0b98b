package dev.rdmaspring.messaging;

import static dev.rdmaspring.messaging.ServerAndClient.assertUnconverted;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.Apps;
import dev.rdmaspring.messaging.client.RdmaClientFactory;
import dev.rdmaspring.messaging.client.RdmaExchange;
import dev.rdmaspring.transport.RdmaCall;
import java.io.ByteArrayInputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.boot.jackson.autoconfigure.JsonMapperBuilderCustomizer;
import org.springframework.context.annotation.Bean;
import org.springframework.core.ParameterizedTypeReference;
import org.springframework.messaging.Message;
import org.springframework.messaging.converter.JacksonJsonMessageConverter;
import org.springframework.messaging.converter.MessageConverter;
import org.springframework.messaging.converter.StringMessageConverter;
import org.springframework.messaging.handler.annotation.Headers;
import org.springframework.messaging.handler.annotation.Payload;
import org.springframework.messaging.support.MessageBuilder;
import reactor.core.publisher.Mono;
import tools.jackson.databind.cfg.EnumFeature;
import tools.jackson.databind.json.JsonMapper;

class PayloadValuesTest {
    private static final UUID ID = new UUID(1, 2);
    private static final byte[] EMPTY = {};

    @AutoClose
    private static final ServerAndClient APPS = ServerAndClient.of(Listeners.class);

    enum Side {
        BUY,
        SELL
    }

    record Price(long cents) {}

    static class Listeners {
        @RdmaListener(endpoint = "shop", route = "price")
        long price(Price price) {
            return price.cents();
        }

        @RdmaListener(endpoint = "shop", route = "side")
        Side side(Side side) {
            return side;
        }

        @RdmaListener(endpoint = "shop", route = "text")
        String text(String text) {
            return text;
        }

        @RdmaListener(endpoint = "shop", route = "id")
        UUID id(UUID id) {
            return id;
        }

        @RdmaListener(endpoint = "shop", route = "names")
        String names(@Headers Map<String, Object> headers) {
            return headers.keySet().toString();
        }

        @RdmaListener(endpoint = "shop", route = "relay")
        Message<byte[]> relay(Message<byte[]> message) {
            return message;
        }

        @RdmaListener(endpoint = "shop", route = "requote")
        Message<String> requote(Message<byte[]> message) {
            return MessageBuilder.createMessage("\"other\"", message.getHeaders());
        }

        @RdmaListener(endpoint = "shop", route = "nested")
        Map<String, Object> nested() {
            return Map.of("later", List.of(Mono.just(1)));
        }

        @RdmaListener(endpoint = "shop", route = "maybe")
        String maybe(@Payload(required = false) Price price) {
            return String.valueOf(price);
        }

        @RdmaListener(endpoint = "shop", route = "nullable")
        String nullable(@Nullable String text) {
            return "<" + text + ">";
        }

        @RdmaListener(endpoint = "shop", route = "optional")
        String optional(Optional<Price> price) {
            return price.toString();
        }

        @RdmaListener(endpoint = "shop", route = "optional-text")
        String optionalText(Optional<String> text) {
            return text.toString();
        }
    }

    @Test
    void lossyCoercionFailsAndTheApplicationsMapperIsUnchanged() {
        assertUnconverted(APPS.ask("price", Map.of("cents", 12.99)), "12.99");
        assertUnconverted(APPS.ask("price", "{\"cents\":null}"));
        assertUnconverted(APPS.ask("price", "{\"cents\":1}x"));
        assertUnconverted(APPS.ask("side", 1));
        assertUnconverted(APPS.to("text").request("12.99", Long.class));

        JsonMapper mapper = APPS.server().getBean(JsonMapper.class);
        for (JsonMapper own : List.of(mapper, mapper.rebuild().build())) {
            assertThat(own.readValue("12.99", long.class)).isEqualTo(12);
            assertThat(own.readValue("1", Side.class)).isEqualTo(Side.SELL);
            assertThat(own.readValue("2", boolean.class)).isTrue();
        }
    }

    static class Lenient extends Listeners {
        @Bean
        static JsonMapperBuilderCustomizer indexes() {
            return builder -> builder.disable(EnumFeature.FAIL_ON_NUMBERS_FOR_ENUMS);
        }
    }

    @Test
    void coercionThatTheApplicationAskedForStays() {
        try (var apps = ServerAndClient.of(Lenient.class, "spring.jackson.deserialization.accept-float-as-int=true")) {
            assertThat(apps.ask("price", Map.of("cents", 12.99)).join()).isEqualTo("12");
            assertThat(apps.ask("side", 1).join()).isEqualTo("SELL");
        }
    }

    @Test
    @SuppressWarnings("UnnecessaryStringBuilder") // It is a value whose JSON is a string with escapes.
    void aValueAndItsTextAreInterchangeable() {
        List<Object> values = List.of(
                ID,
                Side.SELL,
                LocalDate.of(2030, 2, 3),
                URI.create("urn:a:b"),
                '7',
                new StringBuilder("a\"\\\n\u0001é"));
        for (Object value : values) {
            assertThat(APPS.ask("text", value).join()).isEqualTo(value.toString());
            assertThat(APPS.to("text")
                            .request(value.toString(), value.getClass())
                            .join())
                    .isInstanceOf(value.getClass())
                    .hasToString(value.toString());
        }
        assertThat(APPS.ask("id", ID.toString()).join()).isEqualTo(ID.toString());
        assertUnconverted(APPS.ask("id", "no id"));
        assertUnconverted(APPS.ask("text", Optional.empty()), "null");
    }

    @Test
    void textKeepsItsOwnQuotesWhereverItsHeadersCameFrom() {
        assertThat(APPS.ask("text", "\"a\"").join()).isEqualTo("\"a\"");
        assertThat(APPS.ask("text", "null").join()).isEqualTo("null");
        assertThat(APPS.ask("relay", ID).join()).isEqualTo(ID.toString());
        assertThat(APPS.ask("requote", ID).join()).isEqualTo("\"other\"");
        assertThat(APPS.ask("names", ID).join()).isEqualTo("[rdma_route]");
    }

    @Test
    void theBytesAreThoseThatAPeerOfWireVersionOneReadsAndWrites() {
        assertThat(APPS.to("relay").request(ID, byte[].class).join()).asString().isEqualTo("\"" + ID + "\"");
        var endpoint = APPS.client().getBean(RdmaEndpoints.class).get("shop");
        assertThat(endpoint.send(
                                RdmaCall.request("optional-text"),
                                "\"a\"".getBytes(StandardCharsets.UTF_8),
                                reply -> new String(reply.payloadBytes(), StandardCharsets.UTF_8))
                        .join())
                .isEqualTo("Optional[a]");
    }

    @Test
    void noCharacterIsReplaced() {
        assertUnconverted(APPS.ask("text", new byte[] {'a', (byte) 0xFF}), "UTF-8");
        assertUnconverted(APPS.ask("relay", new byte[] {(byte) 0xC3}), "UTF-8");
        assertUnconverted(APPS.ask("text", "a\uD83D"), "surrogate");
        assertThat(APPS.ask("text", "\uFFFD\uD83D\uDE00").join()).isEqualTo("\uFFFD\uD83D\uDE00");
    }

    @Test
    void aStreamOrAPendingValueIsNeverTakenForText() {
        var stream = APPS.ask("text", new ByteArrayInputStream(new byte[3]));
        assertUnconverted(stream, "the listener takes one message");
        assertUnconverted(APPS.ask("nested", ""), "Mono");
    }

    @RdmaExchange(endpoint = "shop")
    interface Client {
        @RdmaExchange("maybe")
        String maybe(@Payload(required = false) Price price);

        @RdmaExchange("optional")
        String optional(Optional<Price> price);
    }

    @Test
    void anEmptyPayloadIsNoValueWhereTheListenerAllowsIt() {
        assertThat(APPS.ask("maybe", EMPTY).join()).isEqualTo("null");
        assertThat(APPS.ask("optional", EMPTY).join()).isEqualTo("Optional.empty");
        assertThat(APPS.ask("nullable", "").join()).isEqualTo("<>");
        assertUnconverted(APPS.ask("price", EMPTY));

        Client client = new RdmaClientFactory(APPS.rdma()).createClient(Client.class);
        assertThat(client.maybe(null)).isEqualTo("null");
        assertThat(client.optional(Optional.empty())).isEqualTo("Optional.empty");
        assertThat(client.optional(Optional.of(new Price(3)))).isEqualTo("Optional[Price[cents=3]]");
    }

    @Test
    void anOptionalStringIsTheTextThatWasSent() {
        for (String text : List.of("a", "\"a\"", "null")) {
            assertThat(APPS.ask("optional-text", text).join()).isEqualTo("Optional[" + text + "]");
            assertThat(APPS.ask("optional-text", Optional.of(text)).join()).isEqualTo("Optional[" + text + "]");
        }
        assertThat(APPS.ask("optional-text", Optional.of("")).join()).isEqualTo("Optional[]");
        assertThat(APPS.ask("optional-text", Optional.empty()).join()).isEqualTo("Optional.empty");
        assertThat(APPS.to("text")
                        .request("", new ParameterizedTypeReference<Optional<String>>() {})
                        .join())
                .contains("");
    }

    static class OtherStarter extends Listeners {
        @Bean
        static MessageConverter stompConverter() {
            return new StringMessageConverter();
        }
    }

    @Test
    void aConverterThatIsNotNamedForUsIsIgnored() {
        try (var apps = ServerAndClient.of(OtherStarter.class)) {
            assertThat(apps.ask("price", new Price(3)).join()).isEqualTo("3");
        }
    }

    static class OwnConverter {
        @Bean
        static MessageConverter rdmaMessageConverter() {
            return new JacksonJsonMessageConverter();
        }
    }

    @Test
    void aConverterThatWritesJsonSendsNeitherQuotesNorAMono() {
        try (var client = Apps.client(APPS.server(), OwnConverter.class, "rdma.instance-id=converting")) {
            RdmaTemplate rdma = client.getBean(RdmaTemplate.class);
            assertThat(rdma.request("shop", "text", ID, String.class).join()).isEqualTo(ID.toString());
            assertUnconverted(rdma.send("shop", "text", Mono.just(1)), "Mono");
        }
    }
}
