package dev.rdmaspring.benchmarks;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.Polling;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaTransport;
import dev.rdmaspring.transport.TransportSettings;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Where the two ends are: on the lab's two devices, on the host's loopback or in its shared memory, or on the simulated provider. */
record Site(Provider provider, String client, String server) {
    static final String LAB = "lab";
    static final String SHM = "shm";

    static final Site VERBS = new Site(Provider.VERBS, "192.0.2.1", "192.0.2.2");
    static final Site LOOPBACK = new Site(Provider.SOCKET, "127.0.0.1", "127.0.0.1");
    static final Site SHARED = new Site(Provider.AUTO, "127.0.0.1", "127.0.0.1");
    static final Site SIMULATED = new Site(Provider.SIMULATED, "192.0.2.100", "192.0.2.100");

    static Site of(String[] arguments) {
        return List.of(arguments).contains(LAB) ? VERBS : List.of(arguments).contains(SHM) ? SHARED : LOOPBACK;
    }

    /** A client that named its own address would stay out of shared memory. */
    boolean namesClient() {
        return !equals(SHARED);
    }

    /** Fails unless a client of this site is connected by what the site stands for. */
    private void check(RdmaEndpoint endpoint) {
        if (equals(SHARED) && endpoint.counters().connections(Provider.SHM) != 1) {
            throw new IllegalStateException("The connection is not in shared memory: "
                    + endpoint.status().connections());
        }
    }

    /** The same commands, each followed by that check. */
    Map<String, LongFunction<Map<String, Double>>> checked(
            RdmaEndpoint endpoint, Map<String, LongFunction<Map<String, Double>>> commands) {
        Map<String, LongFunction<Map<String, Double>>> checked = new HashMap<>();
        commands.forEach((name, command) -> checked.put(name, seconds -> {
            Map<String, Double> figures = command.apply(seconds);
            check(endpoint);
            return figures;
        }));
        return checked;
    }

    /** Keeps the engine's log out of the figures, in a process that Spring does not configure. */
    static void logErrorsOnly() {
        if (LoggerFactory.getLogger(Logger.ROOT_LOGGER_NAME) instanceof ch.qos.logback.classic.Logger root) {
            root.setLevel(ch.qos.logback.classic.Level.ERROR);
        }
    }

    RdmaTransport transport(Polling polling) {
        logErrorsOnly();
        return RdmaTransport.create(
                TransportSettings.builder().provider(provider).polling(polling).build());
    }

    EndpointSettings.Builder listening() {
        return EndpointSettings.builder("benchmark").listen(new InetSocketAddress(server, 0));
    }

    EndpointSettings.Builder dialling(String name, String port) {
        return EndpointSettings.builder(name)
                .localAddress(namesClient() ? new InetSocketAddress(client, 0) : null)
                .connect(List.of(new InetSocketAddress(server, Integer.parseInt(port))));
    }

    /** Gives the endpoint an {@code INLINE} lane, starts it, and returns its port. */
    static double serve(RdmaEndpoint endpoint, Tally tally) {
        return serve(endpoint, tally, Dispatch.INLINE);
    }

    static int serve(RdmaEndpoint endpoint, Tally tally, Dispatch dispatch) {
        endpoint.lane(LaneSettings.builder("benchmark")
                .dispatch(dispatch)
                .route("bytes", delivery -> tally.check(Numbered.view(delivery.payloadBytes())))
                .route("buffer", delivery -> tally.check(delivery.buffer().memory()))
                .route("unread", delivery -> tally.countUnread(delivery.buffer().size()))
                .route("sink", delivery -> tally.check(delivery.payload()))
                .route("gather", delivery -> tally.checkInAnyOrder(delivery.payload()))
                .route("echo", delivery -> {
                    ByteBuffer payload = delivery.payload();
                    tally.check(payload);
                    delivery.reply(payload, Map.of());
                })
                .build());
        endpoint.start();
        return requireNonNull(endpoint.localAddress()).getPort();
    }
}
