package dev.rdmaspring.benchmarks;

import dev.rdmaspring.transport.Access;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Polling;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaTransport;
import dev.rdmaspring.transport.RegionSettings;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongFunction;
import java.util.function.UnaryOperator;
import org.springframework.util.function.SingletonSupplier;

/** An end of a {@link Pair} that uses the engine, with busy polling unless told otherwise. */
public final class EngineEnd {
    /** The option that allows messages and backlogs of ten times the usual size. */
    static final String ROOMY = "roomy";

    /** The option that leaves polling at its default, for a workload whose own thread needs a core. */
    static final String ADAPTIVE = "adaptive";

    private static final int MIB = 1 << 20;

    private EngineEnd() {}

    public static void main(String[] args) throws IOException {
        Site site = Site.of(args);
        boolean roomy = List.of(args).contains(ROOMY);
        UnaryOperator<EndpointSettings.Builder> sized =
                settings -> roomy ? settings.maxMessageSize(160 * MIB).maxPending(1400L * MIB) : settings;
        try (RdmaTransport transport =
                site.transport(List.of(args).contains(ADAPTIVE) ? Polling.ADAPTIVE : Polling.BUSY)) {
            if (args[0].equals("server")) {
                Tally tally = new Tally();
                RegionSettings region = new RegionSettings("board", MIB, Set.of(Access.READ, Access.WRITE));
                double port = Site.serve(
                        transport.endpoint(sized.apply(site.listening())
                                .regions(List.of(region))
                                .build()),
                        tally);
                Commands.serve(Map.of("port", port), Map.of("tally", unused -> tally.take()));
                return;
            }
            RdmaEndpoint endpoint = transport.endpoint(
                    sized.apply(site.dialling("packed", args[1])).build());
            endpoint.start();
            Workload workload = new Workload(List.of(endpoint));
            Transfers transfers = new Transfers(endpoint);
            Backlog backlog = new Backlog(endpoint);
            // Made on first use and then kept, since each new connection sets the JIT compiler to work.
            SingletonSupplier<Workload> unpacked =
                    SingletonSupplier.of(() -> unpacked(transport, site.dialling("unpacked", args[1])));
            Map<String, LongFunction<Map<String, Double>>> commands = new HashMap<>();
            commands.put("latency", workload::latency);
            commands.put("stream", workload::stream);
            commands.put("writer", new WriterStream(endpoint)::run);
            commands.put("unpacked", seconds -> unpacked.obtain().stream(seconds));
            commands.put("large", seconds -> workload.large(MIB, 8, seconds));
            commands.put("usual", seconds -> workload.large(16 * MIB, 1, seconds));
            commands.put("huge", seconds -> workload.large(160 * MIB, 1, seconds));
            commands.put("buffers1", seconds -> BufferStream.rate(endpoint, MIB, seconds));
            commands.put("buffers16", seconds -> BufferStream.rate(endpoint, 16 * MIB, seconds));
            commands.put("backlog", unused -> backlog.run(30_000));
            commands.put("hugeBacklog", unused -> backlog.run(300_000));
            commands.put("read", transfers::read);
            commands.put("write", transfers::write);
            Commands.serve(Map.of(), site.checked(endpoint, commands));
        }
    }

    private static Workload unpacked(RdmaTransport transport, EndpointSettings.Builder settings) {
        RdmaEndpoint endpoint = transport.endpoint(settings.packing(false).build());
        endpoint.start();
        return new Workload(List.of(endpoint));
    }
}
