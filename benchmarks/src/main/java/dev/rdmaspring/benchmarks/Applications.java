package dev.rdmaspring.benchmarks;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.IntSupplier;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import org.springframework.boot.Banner;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

/** Starts every Spring end alike: auto-configured, with Actuator and without a web server. */
final class Applications {
    @EnableAutoConfiguration
    static class Plain {}

    private Applications() {}

    static SpringApplicationBuilder with(String... properties) {
        return new SpringApplicationBuilder(Plain.class)
                .web(WebApplicationType.NONE)
                .bannerMode(Banner.Mode.OFF)
                .properties("logging.level.root=warn", "spring.grpc.server.enabled=false")
                .properties(properties);
    }

    /** The commands of an end that makes requests. */
    static Map<String, LongFunction<Map<String, Double>>> requests(
            RoundTrips.Echo echo, Function<byte[], CompletableFuture<?>> call) {
        RoundTrips trips = new RoundTrips(echo);
        return Map.of(
                "roundTrip",
                trips::backToBack,
                "paced",
                trips::paced,
                "pipelined",
                new Pipeline(Pipeline.REQUESTS, call)::run);
    }

    /** Serves the commands of the role. An end that listens has a {@link Tally} bean. */
    static void serve(
            ConfigurableApplicationContext context,
            Role role,
            IntSupplier port,
            Supplier<Map<String, LongFunction<Map<String, Double>>>> calls)
            throws IOException {
        serve(context, role, port, calls, () -> {});
    }

    /** The same, with a check of the connection after each command that has seen messages. */
    static void serve(
            ConfigurableApplicationContext context,
            Role role,
            IntSupplier port,
            Supplier<Map<String, LongFunction<Map<String, Double>>>> calls,
            Runnable check)
            throws IOException {
        Map<String, LongFunction<Map<String, Double>>> commands = new HashMap<>(role.calls() ? calls.get() : Map.of());
        if (role.listens()) {
            Tally tally = context.getBean(Tally.class);
            commands.put("tally", unused -> tally.take());
        }
        commands.replaceAll((name, command) -> seconds -> {
            Map<String, Double> figures = command.apply(seconds);
            if (figures.getOrDefault("messages", 0.0) > 0) {
                check.run();
            }
            return figures;
        });
        Commands.serve(role.listens() ? Map.of("port", (double) port.getAsInt()) : Map.of(), commands);
    }
}
