package dev.rdmaspring.benchmarks;

import io.netty.handler.ssl.ClientAuth;
import io.netty.handler.ssl.IdentityCipherSuiteFilter;
import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslHandler;
import io.rsocket.transport.netty.client.TcpClientTransport;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.messaging.handler.annotation.MessageMapping;
import org.springframework.messaging.rsocket.RSocketRequester;
import org.springframework.stereotype.Controller;
import org.springframework.util.MimeTypeUtils;
import reactor.core.publisher.Flux;
import reactor.netty.tcp.TcpClient;

/** An end of a {@link Pair} that uses Spring RSocket over TCP. It takes {@link Tls#OPTION}. */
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
        Tls tls = Tls.of(args);
        if (tls != null && role.listens()) {
            application
                    .properties(tls.bundle())
                    .properties(Tls.limits())
                    .properties(
                            "spring.rsocket.server.ssl.bundle=" + Tls.BUNDLE,
                            "spring.rsocket.server.ssl.client-auth=need");
        }
        try (var context = application.run()) {
            Applications.serve(
                    context,
                    role,
                    () -> context.getEnvironment().getRequiredProperty("local.rsocket.server.port", Integer.class),
                    () -> calls(context.getBean(RSocketRequester.Builder.class), client(role.callPort(), tls)),
                    () -> {
                        // Spring Boot's server does not give its sessions, so the client checks for both.
                        if (tls != null && role.calls()) {
                            tls.checkSession();
                        }
                    });
        }
    }

    private static TcpClient client(int port, @Nullable Tls tls) {
        TcpClient client = TcpClient.create().host("127.0.0.1").port(port);
        if (tls == null) {
            return client;
        }
        SslContext context = new JdkSslContext(
                tls.context(),
                true,
                List.of(Tls.CIPHER),
                IdentityCipherSuiteFilter.INSTANCE,
                null,
                ClientAuth.NONE,
                new String[] {Tls.PROTOCOL},
                false);
        return client.secure(spec -> spec.sslContext(context))
                .doOnConnected(connection -> tls.negotiated(connection
                        .channel()
                        .pipeline()
                        .get(SslHandler.class)
                        .engine()
                        .getSession()));
    }

    private static Map<String, LongFunction<Map<String, Double>>> calls(
            RSocketRequester.Builder builder, TcpClient client) {
        RSocketRequester requester = builder
                // The processes are stopped between turns.
                .rsocketConnector(connector -> connector.keepAlive(Duration.ofSeconds(20), Duration.ofHours(1)))
                .dataMimeType(MimeTypeUtils.APPLICATION_OCTET_STREAM)
                .transport(TcpClientTransport.create(client));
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
