package dev.rdmaspring.benchmarks;

import dev.rdmaspring.messaging.RdmaListener;
import dev.rdmaspring.messaging.RdmaTemplate;
import dev.rdmaspring.messaging.RdmaTopic;
import java.io.IOException;
import java.util.Map;
import java.util.function.LongFunction;
import org.springframework.boot.builder.SpringApplicationBuilder;

/** An end of a {@link Pair}: an application that publishes to a topic, or one with an endpoint for each of so many subscribers. */
public final class TopicEnd {
    static class Publisher {
        private final Tally tally;
        private final RdmaTemplate rdma;

        Publisher(Tally tally, RdmaTemplate rdma) {
            this.tally = tally;
            this.rdma = rdma;
        }

        /** A message that failed would show at the subscribers, so no future is kept. */
        @RdmaListener(endpoint = "benchmark", route = "publish")
        @SuppressWarnings("FutureReturnValueIgnored")
        void publish(byte[] request) {
            RdmaTopic topic = rdma.topic("benchmark", "numbers");
            Audience.publish(request, tally, message -> topic.publish(message));
        }

        @RdmaListener(endpoint = "benchmark", route = "ready")
        void ready() {}
    }

    private TopicEnd() {}

    public static void main(String[] args) throws IOException {
        Role role = Role.of(args);
        int subscribers = Integer.parseInt(args[2]);
        SpringApplicationBuilder application = Applications.with("rdma.provider=socket");
        if (role.listens()) {
            application
                    .properties("rdma.endpoints.benchmark.listen=127.0.0.1:0")
                    .sources(Tally.class, Publisher.class);
        }
        for (int i = 0; i < subscribers && role.calls(); i++) {
            application.properties("rdma.endpoints.peer" + i + ".connect=127.0.0.1:" + role.callPort());
        }
        try (var context = application.run()) {
            Applications.serve(
                    context,
                    role,
                    () -> context.getEnvironment().getRequiredProperty("local.rdma.benchmark.port", Integer.class),
                    () -> subscribe(context.getBean(RdmaTemplate.class), subscribers));
        }
    }

    private static Map<String, LongFunction<Map<String, Double>>> subscribe(RdmaTemplate rdma, int count) {
        Audience audience = new Audience(count);
        for (int i = 0; i < count; i++) {
            rdma.subscribe("peer" + i, "numbers", byte[].class, audience.newSubscriber());
            rdma.send("peer" + i, "ready", new byte[0]).join();
        }
        return Map.of(
                "publish",
                seconds -> audience.listen(() ->
                        rdma.send("peer0", "publish", Items.request(seconds)).join()));
    }
}
