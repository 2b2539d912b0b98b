package dev.rdmaspring.cli;

import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.RdmaTransport;
import dev.rdmaspring.transport.SslSettings;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "client", description = "Measures each type at each size against a bench server.")
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
final class BenchClient extends Subcommand {
    private static final int MAX_SIZE = 16 << 20;

    @Parameters(paramLabel = "HOST:PORT", converter = Arguments.Remote.class, description = "The server.")
    InetSocketAddress address;

    @Option(
            names = "--qp-types",
            split = ",",
            paramLabel = "TYPE",
            defaultValue = "rc,uc,ud",
            description = "Default: ${DEFAULT-VALUE}, or rc with TLS.")
    List<QpType> types;

    @Option(
            names = "--sizes",
            split = ",",
            paramLabel = "BYTES",
            defaultValue = "8,64,512,4000,16000,65536",
            description = "Payloads. Default: ${DEFAULT-VALUE}.")
    List<Integer> sizes;

    @Option(
            names = "--duration",
            paramLabel = "TIME",
            description = "Of the round trips, and again of the stream, at each size. Default: 1s.")
    Duration duration = Duration.ofSeconds(1);

    @Option(
            names = "--warmup",
            paramLabel = "TIME",
            description = "The same, unmeasured, before each type. Default: 2s.")
    Duration warmup = Duration.ofSeconds(2);

    @Option(
            names = "--window",
            paramLabel = "N",
            description = "The unfinished messages that a stream may have. Default: 256.")
    int window = 256;

    @Option(
            names = "--loss-timeout",
            paramLabel = "TIME",
            description = "When a uc or ud message counts as lost. Default: 500ms.")
    Duration lossTimeout = Duration.ofMillis(500);

    @Option(names = "--report", paramLabel = "FILE", description = "Write an HTML report with plots.")
    @Nullable
    Path report;

    @Mixin
    final LocalAddress local = new LocalAddress();

    @Mixin
    final SslOptions.Client ssl = new SslOptions.Client();

    private final List<Measurement> measurements = new ArrayList<>();

    @Override
    public Integer call() throws InterruptedException {
        check();
        SslSettings tls = ssl.settings(QpType.RC);
        Output output = output();
        try (RdmaTransport transport = options.open()) {
            RdmaEndpoint control = dial(transport, QpType.RC, tls, address.getPort());
            Map<String, String> hello =
                    Dialler.result(control.send(RdmaCall.request(BenchServer.HELLO), new byte[0], RdmaReply::headers));
            Carrier carrier = Carrier.of(transport, control);
            String client = BenchServer.about(transport, control);
            String server = hello.getOrDefault(BenchServer.ABOUT, "Unknown.");
            output.text("Client: " + client);
            output.text("Server: " + server);
            if (tls != null) {
                output.text(BenchServer.ONLY_RC);
            }
            output.text(row("", "Type", "Bytes", columns(Measurement.COLUMNS)));
            for (QpType type : types) {
                measure(transport, control, type, hello.getOrDefault(type.name(), "It gave no reason."));
            }
            boolean ok = measurements.stream().noneMatch(each -> each.result() == Measurement.Result.FAILED)
                    && measurements.stream().anyMatch(each -> each.result() == Measurement.Result.MEASURED);
            BenchRun run = new BenchRun(
                    ok,
                    Instant.now().truncatedTo(ChronoUnit.SECONDS),
                    address,
                    carrier,
                    tls != null,
                    client,
                    server,
                    options.polling,
                    duration.toMillis(),
                    window,
                    measurements);
            output.event("bench", run);
            return save(run) && ok ? RdmaCli.OK : RdmaCli.FAILED;
        }
    }

    private void check() {
        types = types.stream().distinct().toList();
        if (ssl.enabled()) {
            require(
                    types.equals(List.of(QpType.RC))
                            || !spec.commandLine().getParseResult().hasMatchedOption("--qp-types"),
                    "Only rc has TLS, so uc and ud would run in the clear. Leave out --qp-types, or the certificates");
            types = List.of(QpType.RC);
        }
        sizes = sizes.stream().distinct().sorted().toList();
        require(!types.isEmpty() && !sizes.isEmpty(), "--qp-types and --sizes each need a value");
        require(
                sizes.stream().allMatch(size -> size >= Long.BYTES && size <= MAX_SIZE),
                "--sizes must be from 8 to " + MAX_SIZE);
        require(window >= 1 && window <= 65_536, "--window must be from 1 to 65536");
        require(!duration.isZero() && !lossTimeout.isZero(), "--duration and --loss-timeout must be at least 1ms");
        if (report != null) {
            Path folder = report.toAbsolutePath().getParent();
            require(
                    !Files.isDirectory(report)
                            && folder != null
                            && Files.isDirectory(folder)
                            && Files.isWritable(Files.exists(report) ? report : folder),
                    "--report cannot be written to " + report);
        }
    }

    private RdmaEndpoint dial(RdmaTransport transport, QpType type, @Nullable SslSettings tls, int port)
            throws InterruptedException {
        InetSocketAddress from =
                local.value == null || type == QpType.RC ? local.value : Arguments.withPort(local.value, 0);
        return Dialler.dial(
                transport,
                options.endpoint(Words.word(type))
                        .qpType(type)
                        .ssl(tls)
                        .localAddress(from)
                        .connect(List.of(Arguments.withPort(address, port)))
                        .build());
    }

    private void measure(RdmaTransport transport, RdmaEndpoint control, QpType type, String offer)
            throws InterruptedException {
        if (type == QpType.RC) {
            measure(control, control);
        } else if (offer.matches("\\d{1,5}") && Integer.parseInt(offer) <= 65_535) {
            try (RdmaEndpoint endpoint = dial(transport, type, null, Integer.parseInt(offer))) {
                measure(endpoint, control);
            } catch (RdmaException e) {
                failAll(type, e.getMessage());
            }
        } else {
            failAll(type, "The server does not offer %s. %s".formatted(Words.word(type), offer));
        }
    }

    private void measure(RdmaEndpoint endpoint, RdmaEndpoint control) throws InterruptedException {
        Workloads workloads = new Workloads(endpoint, control, window, lossTimeout);
        if (!warmup.isZero()) {
            output().text("Warming up %s...".formatted(endpoint.name()));
            workloads.measure(sizes.get(0), warmup);
        }
        for (int size : sizes) {
            EndpointStatus status = control.status();
            if (status.state() == EndpointStatus.State.UP) {
                add(workloads.measure(size, duration));
            } else {
                add(Measurement.without(
                        endpoint.settings().qpType(),
                        size,
                        Measurement.Result.FAILED,
                        "The server is gone. " + status.lastFailure()));
            }
        }
    }

    private void failAll(QpType type, @Nullable String why) {
        sizes.forEach(size -> add(Measurement.without(type, size, Measurement.Result.FAILED, why)));
    }

    private void add(Measurement measurement) {
        measurements.add(measurement);
        List<String> cells = measurement.cells();
        output().text(row(
                measurements.size() + "/" + types.size() * sizes.size(),
                Words.word(measurement.qpType()),
                String.valueOf(measurement.size()),
                cells.isEmpty() ? "   " + measurement.excuse() : columns(cells)));
        output().event("measurement", measurement);
    }

    private static String row(String progress, String type, String size, String rest) {
        return "%5s %-4s %8s%s".formatted(progress, type, size, rest);
    }

    private static String columns(List<String> cells) {
        return IntStream.range(0, cells.size())
                .mapToObj(i -> " "
                                .repeat(Math.max(
                                        1,
                                        Math.max(9, Measurement.COLUMNS.get(i).length() + 2)
                                                - cells.get(i).length()))
                        + cells.get(i))
                .collect(Collectors.joining());
    }

    private boolean save(BenchRun run) {
        if (report == null) {
            return true;
        }
        try {
            Files.writeString(report, HtmlReport.of(run));
            output().text("Wrote " + report);
            return true;
        } catch (IOException e) {
            output().error("Cannot write %s: %s".formatted(report, e), null);
            return false;
        }
    }
}
