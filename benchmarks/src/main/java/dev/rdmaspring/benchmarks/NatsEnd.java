package dev.rdmaspring.benchmarks;

import io.nats.client.Connection;
import io.nats.client.Nats;
import io.nats.client.Options;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;

/** As {@link TopicEnd}, with jnats. The publisher's process starts {@code nats-server}, which is idle while it is stopped. */
public final class NatsEnd {
    private NatsEnd() {}

    public static void main(String[] args) throws IOException, InterruptedException, TimeoutException {
        if (args[0].equals("server")) {
            publish();
            return;
        }
        int count = Integer.parseInt(args[2]);
        Audience audience = new Audience(count);
        List<Connection> connections = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            Connection connection = connect(Integer.parseInt(args[1]));
            Consumer<byte[]> subscriber = audience.newSubscriber();
            // With its default limits, a subscriber that falls behind would drop messages.
            connection
                    .createDispatcher(message -> subscriber.accept(message.getData()))
                    .subscribe("numbers")
                    .setPendingLimits(0, 0);
            connection.flush(Duration.ofSeconds(10));
            connections.add(connection);
        }
        Commands.serve(
                Map.of(),
                Map.of(
                        "publish",
                        seconds ->
                                audience.listen(() -> connections.get(0).publish("publish", Items.request(seconds)))));
        System.exit(0);
    }

    private static void publish() throws IOException, InterruptedException, TimeoutException {
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        Process server = new ProcessBuilder("nats-server", "-a", "127.0.0.1", "-p", "" + port)
                .redirectErrorStream(true)
                .start();
        try {
            if (server.inputReader().lines().noneMatch(line -> line.contains("Server is ready"))) {
                throw new IOException("nats-server ended before it was ready.");
            }
            Connection connection = connect(port);
            Tally tally = new Tally();
            connection
                    .createDispatcher(request -> Audience.publish(
                            request.getData(), tally, message -> connection.publish("numbers", message)))
                    .subscribe("publish");
            connection.flush(Duration.ofSeconds(10));
            Commands.serve(Map.of("port", (double) port), Map.of("tally", unused -> tally.take()));
        } finally {
            server.destroyForcibly();
        }
        System.exit(0);
    }

    private static Connection connect(int port) throws IOException, InterruptedException {
        return Nats.connect(Options.builder()
                .server("nats://127.0.0.1:" + port)
                .noReconnect()
                .build());
    }
}
