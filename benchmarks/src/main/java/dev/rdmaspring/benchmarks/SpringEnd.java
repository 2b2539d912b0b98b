package dev.rdmaspring.benchmarks;

import dev.rdmaspring.messaging.RdmaEndpoints;
import dev.rdmaspring.messaging.RdmaListener;
import dev.rdmaspring.messaging.RdmaTemplate;
import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaEndpoint;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;
import org.springframework.boot.builder.SpringApplicationBuilder;

/** An end of a {@link Pair} that uses the starter. With the option "inline", it is tuned for latency. It takes {@link Tls#OPTION}. */
public final class SpringEnd {
    private static final int MIB = 1 << 20;
    private static final int LARGE_IN_FLIGHT = 8;

    static class Listener {
        private final Tally tally;

        Listener(Tally tally) {
            this.tally = tally;
        }

        @RdmaListener(endpoint = "benchmark", route = "echo")
        byte[] echo(byte[] payload) {
            tally.check(Numbered.view(payload));
            return payload;
        }

        @RdmaListener(endpoint = "benchmark", route = "inline", dispatch = Dispatch.INLINE)
        byte[] inline(byte[] payload) {
            return echo(payload);
        }

        @RdmaListener(endpoint = "benchmark", route = "sink")
        void sink(byte[] payload) {
            tally.check(Numbered.view(payload));
        }

        @RdmaListener(endpoint = "benchmark", route = "buffer")
        void buffer(RdmaBuffer payload) {
            tally.check(payload.memory());
        }
    }

    private SpringEnd() {}

    public static void main(String[] args) throws IOException {
        Site site = Site.of(args);
        Role role = Role.of(args);
        boolean inline = List.of(args).contains("inline");
        SpringApplicationBuilder application =
                Applications.with("rdma.provider=" + site.provider(), "rdma.polling=" + (inline ? "busy" : "adaptive"));
        if (role.listens()) {
            application
                    .properties("rdma.endpoints.benchmark.listen=" + site.server() + ":" + role.listenPort())
                    .sources(Tally.class, Listener.class);
        }
        if (role.calls()) {
            application.properties(
                    "rdma.endpoints.peer.local-address=" + (site.namesClient() ? site.client() : ""),
                    "rdma.endpoints.peer.connect=" + site.server() + ":" + role.callPort());
        }
        Tls tls = Tls.of(args);
        if (tls != null) {
            application.properties(tls.bundle()).properties(Tls.limits());
            if (role.listens()) {
                application.properties("rdma.endpoints.benchmark.ssl.bundle=" + Tls.BUNDLE);
            }
            if (role.calls()) {
                application.properties("rdma.endpoints.peer.ssl.bundle=" + Tls.BUNDLE);
            }
        }
        try (var context = application.run()) {
            Applications.serve(
                    context,
                    role,
                    () -> context.getEnvironment().getRequiredProperty("local.rdma.benchmark.port", Integer.class),
                    () -> {
                        RdmaEndpoint peer = context.getBean(RdmaEndpoints.class).get("peer");
                        return site.checked(
                                peer, calls(context.getBean(RdmaTemplate.class), peer, inline ? "inline" : "echo"));
                    },
                    () -> {
                        if (tls != null) {
                            context.getBean(RdmaEndpoints.class).all().forEach(Tls::check);
                        }
                    });
        }
    }

    private static Map<String, LongFunction<Map<String, Double>>> calls(
            RdmaTemplate template, RdmaEndpoint peer, String route) {
        Map<String, LongFunction<Map<String, Double>>> commands = new HashMap<>(Applications.requests(
                request ->
                        template.request("peer", route, request, byte[].class).join(),
                request -> template.request("peer", route, request, byte[].class)));
        commands.put("stream", new Pipeline(Pipeline.SENDS, request -> template.send("peer", "sink", request))::run);
        commands.put(
                "buffers",
                seconds -> BufferStream.rate(
                        new BufferStream(
                                peer,
                                (call, buffer) -> template.send("peer", call.route(), buffer),
                                MIB,
                                LARGE_IN_FLIGHT,
                                CompletableFuture::join),
                        MIB,
                        seconds));
        commands.put("arrays", seconds -> arrays(template, seconds));
        return commands;
    }

    /** The rate is in MiB a second. */
    private static Map<String, Double> arrays(RdmaTemplate template, long seconds) {
        byte[] bytes = new byte[MIB];
        ByteBuffer payload = Numbered.view(bytes);
        ArrayDeque<CompletableFuture<Void>> inFlight = new ArrayDeque<>();
        long start = System.nanoTime();
        long sent = 0;
        while (System.nanoTime() - start < TimeUnit.SECONDS.toNanos(seconds)) {
            if (inFlight.size() == LARGE_IN_FLIGHT) {
                inFlight.remove().join();
            }
            Numbered.fillPages(payload, sent++);
            inFlight.add(template.send("peer", "sink", bytes));
        }
        inFlight.forEach(CompletableFuture::join);
        return Map.of("messages", (double) sent, "rate", sent * 1e9 / (System.nanoTime() - start));
    }
}
