package dev.rdmaspring.benchmarks;

import dev.rdmaspring.messaging.RdmaListener;
import dev.rdmaspring.messaging.RdmaTemplate;
import dev.rdmaspring.transport.Dispatch;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import org.springframework.boot.builder.SpringApplicationBuilder;

/** An end of a {@link Pair} that uses the starter. With the option "inline", it is tuned for latency. */
public final class SpringEnd {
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
                    "rdma.endpoints.peer.local-address=" + site.client(),
                    "rdma.endpoints.peer.connect=" + site.server() + ":" + role.callPort());
        }
        try (var context = application.run()) {
            Applications.serve(
                    context,
                    role,
                    () -> context.getEnvironment().getRequiredProperty("local.rdma.benchmark.port", Integer.class),
                    () -> calls(context.getBean(RdmaTemplate.class), inline ? "inline" : "echo"));
        }
    }

    private static Map<String, LongFunction<Map<String, Double>>> calls(RdmaTemplate template, String route) {
        Map<String, LongFunction<Map<String, Double>>> commands = new HashMap<>(Applications.requests(
                request ->
                        template.request("peer", route, request, byte[].class).join(),
                request -> template.request("peer", route, request, byte[].class)));
        commands.put("stream", new Pipeline(Pipeline.SENDS, request -> template.send("peer", "sink", request))::run);
        return commands;
    }
}
