package dev.rdmaspring.test;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.messaging.RdmaEndpoints;
import dev.rdmaspring.messaging.RdmaListener;
import dev.rdmaspring.transport.EndpointCounters;
import dev.rdmaspring.transport.RdmaBuffer;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.messaging.Message;

class BufferCopiesTest {
    private static final int SIZE = 1 << 20;

    @SimulatedRdma
    @EnableAutoConfiguration
    static class Echo {
        @RdmaListener(endpoint = "orders", route = "echo")
        Message<RdmaBuffer> echo(Message<RdmaBuffer> message) {
            return message;
        }
    }

    @Test
    void onVerbsNeitherEndCopiesABufferWithAHeader() {
        try (var context = new SpringApplicationBuilder(Echo.class)
                .registerShutdownHook(false)
                .run()) {
            StubPeer customer = context.getBean(SimulatedFabric.class).stubPeer("orders");
            try (RdmaBuffer payload = customer.endpoint().allocate(SIZE);
                    RdmaBuffer reply = customer.to("echo")
                            .header("tenant", "acme")
                            .request(payload, RdmaBuffer.class)
                            .join()) {
                assertThat(reply.memory().mismatch(payload.memory())).isEqualTo(-1);
            }

            EndpointCounters listening =
                    context.getBean(RdmaEndpoints.class).get("orders").counters();
            assertThat(Stream.of(customer.endpoint().counters(), listening))
                    .map(counters -> List.of(counters.bytesCopiedOut(), counters.bytesCopiedIn()))
                    .containsOnly(List.of(0L, 0L));
        }
    }
}
