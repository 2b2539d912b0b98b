package dev.rdmaspring.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.Apps;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaPayload;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.Reason;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.annotation.Bean;
import org.springframework.core.ResolvableType;
import tools.jackson.databind.json.JsonMapper;

class JsonDepthTest {
    private static final int LIMIT = 500;
    private static final int BEYOND_ANY_STACK = 200_000;

    record Node(Node next) {
        static final String OPENING = "{\"next\":";

        static Node chain(int depth) {
            Node node = null;
            for (int i = 0; i < depth; i++) {
                node = new Node(node);
            }
            return node;
        }

        static String json(int depth) {
            return OPENING.repeat(depth) + "null" + "}".repeat(depth);
        }
    }

    static class Listeners {
        @RdmaListener(endpoint = "shop", route = "echo")
        Node echo(Node node) {
            return node;
        }

        @RdmaListener(endpoint = "shop", route = "chain")
        Node chain(int depth) {
            return Node.chain(depth);
        }

        @RdmaListener(endpoint = "shop", route = "json")
        String json(int depth) {
            return Node.json(depth);
        }
    }

    /** Converts nodes by recursion with no limit, as a user's codec might. */
    static class Recursive implements PayloadCodec {
        private final PayloadCodec json = new JacksonPayloadCodec(JsonMapper.shared());

        @Override
        public Encoded encode(Object payload, Map<String, String> headers) {
            return payload instanceof Node node
                    ? new Encoded(Node.json(depthOf(node)).getBytes(StandardCharsets.UTF_8), headers)
                    : json.encode(payload, headers);
        }

        @Override
        public Function<RdmaPayload, Object> decoder(ResolvableType type) {
            return type.toClass() == Node.class ? payload -> read(payload.payloadBytes(), 0) : json.decoder(type);
        }

        private static int depthOf(Node node) {
            return node == null ? 0 : 1 + depthOf(node.next());
        }

        private static Node read(byte[] text, int at) {
            return text[at] == '{' ? new Node(read(text, at + Node.OPENING.length())) : null;
        }
    }

    static class Unlimited extends Listeners {
        @Bean
        PayloadCodec codec() {
            return new Recursive();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void tooDeepIsRefusedAtEachOfTheFourConversions(boolean ownCodec) {
        Class<?> beans = ownCodec ? Unlimited.class : Listeners.class;
        int depth = ownCodec ? BEYOND_ANY_STACK : LIMIT + 1;
        try (var server = Apps.server(beans, "rdma.endpoints.shop.include-error-message=true");
                var client = Apps.client(server, beans)) {
            RdmaTemplate rdma = client.getBean(RdmaTemplate.class);

            assertTooDeep(rdma.send("shop", "echo", Node.chain(depth)), Outcome.NOT_SENT);
            assertTooDeep(rdma.send("shop", "echo", Node.json(depth)), Outcome.FAILED_REMOTELY);
            assertTooDeep(rdma.request("shop", "chain", depth, Node.class), Outcome.FAILED_REMOTELY);
            assertTooDeep(rdma.request("shop", "json", depth, Node.class), Outcome.UNKNOWN);
            assertThat(rdma.request("shop", "echo", Node.chain(LIMIT), String.class)
                            .join())
                    .isEqualTo(Node.json(LIMIT));
        }
    }

    private static void assertTooDeep(CompletableFuture<?> future, Outcome outcome) {
        RdmaSendException failure = Apps.failureOf(future);
        assertThat(failure).hasMessageContaining("nesting depth");
        assertThat(failure.getMessage()).hasSizeLessThan(2000);
        assertThat(failure.reason()).isEqualTo(Reason.CONVERSION);
        assertThat(failure.outcome()).isEqualTo(outcome);
    }
}
