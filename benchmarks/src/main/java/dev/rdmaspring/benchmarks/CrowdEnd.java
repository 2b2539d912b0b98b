package dev.rdmaspring.benchmarks;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.PeerEvent;
import dev.rdmaspring.transport.Polling;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaTransport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.function.LongFunction;
import java.util.stream.Stream;

/** An end of a {@link Pair} with many connections: a listening endpoint for each size of crowd, and a client loop too. */
public final class CrowdEnd {
    static final List<Integer> SIZES = List.of(1, 10, 100, 1000);

    /** The option that leaves out all crowds but the largest. */
    static final String LARGEST = "largest";

    /** The option that leaves the sizes of buffers and budgets at their defaults. */
    static final String DEFAULTS = "defaults";

    private static final int DIALLING_AT_ONCE = 20;

    private final Site site;
    private final boolean defaults;
    private final List<Integer> sizes;
    private final List<RdmaTransport> transports;

    private CrowdEnd(String[] args) {
        site = Site.of(args);
        defaults = List.of(args).contains(DEFAULTS);
        sizes = List.of(args).contains(LARGEST) ? List.of(Collections.max(SIZES)) : SIZES;
        transports =
                sizes.stream().map(size -> site.transport(Polling.ADAPTIVE)).toList();
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        CrowdEnd end = new CrowdEnd(args);
        if (args[0].equals("server")) {
            end.serve();
        } else {
            end.call(Integer.parseInt(args[1]));
        }
        end.transports.forEach(RdmaTransport::close);
    }

    /** Has the manual's settings for many peers. In the lab, heartbeats this rare leave the emulated processor to the test. */
    private EndpointSettings build(EndpointSettings.Builder settings) {
        if (!defaults) {
            settings.bufferSize(4096).bufferCount(8).maxPending(1L << 30);
        }
        Duration timeout = Duration.ofSeconds(site.provider() == Provider.VERBS ? 120 : 5);
        return settings.peerTimeout(timeout).connectTimeout(timeout).build();
    }

    private void serve() throws IOException {
        Tally tally = new Tally();
        int first = 20_000 + (int) (ProcessHandle.current().pid() % 2000) * SIZES.size();
        for (int i = 0; i < sizes.size(); i++) {
            Site.serve(
                    transports
                            .get(i)
                            .endpoint(build(site.listening().listen(new InetSocketAddress(site.server(), first + i)))),
                    tally);
        }
        Commands.serve(Map.of("port", (double) first), Map.of("tally", unused -> {
            Map<String, Double> figures = new HashMap<>(tally.take());
            figures.put("pinnedMiB", pinnedMiB());
            return figures;
        }));
    }

    /** The kernel's own count for this process, which is what the limit on locked memory applies to. */
    private static double pinnedMiB() {
        try (Stream<String> lines = Files.lines(Path.of("/proc/self/status"))) {
            String line =
                    lines.filter(each -> each.startsWith("VmPin:")).findFirst().orElseThrow();
            return Double.parseDouble(line.replaceAll("\\D", "")) / 1024;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void call(int firstPort) throws IOException, InterruptedException {
        Map<String, LongFunction<Map<String, Double>>> commands = new HashMap<>();
        for (int i = 0; i < sizes.size(); i++) {
            Workload workload = new Workload(connect(transports.get(i), Integer.toString(firstPort + i), sizes.get(i)));
            commands.put("stream" + sizes.get(i), workload::stream);
            commands.put("trickle" + sizes.get(i), workload::trickle);
        }
        Commands.serve(Map.of(), commands);
    }

    private List<RdmaEndpoint> connect(RdmaTransport transport, String port, int count) throws InterruptedException {
        Semaphore places = new Semaphore(DIALLING_AT_ONCE);
        for (int i = 0; i < count; i++) {
            take(places, 1);
            RdmaEndpoint endpoint = transport.endpoint(build(site.dialling("client" + i, port)));
            endpoint.observePeers(event -> places.release(event.type() == PeerEvent.Type.CONNECTED ? 1 : 0));
            endpoint.start();
        }
        take(places, DIALLING_AT_ONCE);
        return transport.endpoints();
    }

    private static void take(Semaphore places, int count) throws InterruptedException {
        if (!places.tryAcquire(count, 120, SECONDS)) {
            throw new IllegalStateException("A client did not connect.");
        }
    }
}
