package dev.rdmaspring.benchmarks;

import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.function.LongFunction;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.messaging.handler.annotation.MessageMapping;
import org.springframework.messaging.rsocket.RSocketRequester;
import org.springframework.stereotype.Controller;
import org.springframework.util.MimeTypeUtils;
import reactor.core.publisher.Flux;

/** An end of a {@link Pair} that uses Spring RSocket over TCP. */
public final class RSocketEnd {
    @Controller
    static class Listener {
        private final Tally tally;

        Listener(Tally tally) {
            this.tally = tally;
        }

        @MessageMapping("echo")
        byte[] echo(byte[] payload) {
            tally.check(Numbered.view(payload));
            return payload;
        }

        @MessageMapping("items")
        Flux<byte[]> items(byte[] request) {
            return Items.flux(request, tally);
        }
    }

    private RSocketEnd() {}

    public static void main(String[] args) throws IOException {
        Role role = Role.of(args);
        SpringApplicationBuilder application = Applications.with("rdma.enabled=false");
        if (role.listens()) {
            application
                    .properties(
                            "spring.rsocket.server.address=127.0.0.1",
                            "spring.rsocket.server.port=" + role.listenPort())
                    .sources(Tally.class, Listener.class);
        }
        try (var context = application.run()) {
            Applications.serve(
                    context,
                    role,
                    () -> context.getEnvironment().getRequiredProperty("local.rsocket.server.port", Integer.class),
                    () -> calls(context.getBean(RSocketRequester.Builder.class), role.callPort()));
        }
    }

    private static Map<String, LongFunction<Map<String, Double>>> calls(RSocketRequester.Builder builder, int port) {
        RSocketRequester requester = builder
                // The processes are stopped between turns.
                .rsocketConnector(connector -> connector.keepAlive(Duration.ofSeconds(20), Duration.ofHours(1)))
                .dataMimeType(MimeTypeUtils.APPLICATION_OCTET_STREAM)
                .tcp("127.0.0.1", port);
        Map<String, LongFunction<Map<String, Double>>> commands = new HashMap<>(Applications.requests(
                request -> requester
                        .route("echo")
                        .data(request)
                        .retrieveMono(byte[].class)
                        .block(),
                request -> requester
                        .route("echo")
                        .data(request)
                        .retrieveMono(byte[].class)
                        .toFuture()));
        commands.put(
                "items",
                seconds -> Items.read(
                        requester.route("items").data(Items.request(seconds)).retrieveFlux(byte[].class)));
        return commands;
    }
}
