package dev.rdmaspring.cli;

import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaTransport;
import dev.rdmaspring.transport.SslSettings;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "server",
        description = "Serves rc on the port, and uc and ud on the next two, until it is stopped. With TLS, only rc.")
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
final class BenchServer extends Subcommand {
    /** Over rc. Its reply's headers are {@link #ABOUT}, and under each type's name its port or why it has none. */
    static final String HELLO = "rdma-cli.hello";

    static final String ABOUT = "about";

    static final String ONLY_RC = "Only rc has TLS, so uc and ud are left out.";

    @Parameters(
            paramLabel = "[HOST:]PORT",
            description = "Where to listen. A port alone means every address, and port 0 picks free ones.")
    InetSocketAddress address;

    @Mixin
    final AdmissionOptions admission = new AdmissionOptions();

    @Mixin
    final SslOptions.Server ssl = new SslOptions.Server();

    @Override
    public Integer call() {
        require(address.getPort() <= 65_533, "The port must leave room for the next two, so at most 65533");
        SslSettings tls = ssl.settings(QpType.RC);
        Output output = output();
        try (RdmaTransport transport = options.open()) {
            Tallies tallies = new Tallies();
            Map<String, String> hello = new ConcurrentHashMap<>();
            RdmaEndpoint control = open(transport, QpType.RC, tls, tallies);
            control.lane(LaneSettings.builder("control")
                    .route(HELLO, delivery -> {
                        Map<String, String> headers = new HashMap<>(hello);
                        headers.put(ABOUT, about(transport, control));
                        delivery.reply(new byte[0], headers);
                    })
                    .build());
            for (QpType type : List.of(QpType.UC, QpType.UD)) {
                hello.put(type.name(), tls == null ? offer(transport, type, tallies, output) : ONLY_RC);
            }
            if (tls != null) {
                output.text(ONLY_RC);
            }
            // Last, so that whoever connects finds the others ready.
            control.start();
            PingServer.announce(output, control);
            return serveUntilStopped();
        }
    }

    /** A device may lack a type, as iWARP lacks uc and ud, and the others can still be measured. */
    private String offer(RdmaTransport transport, QpType type, Tallies tallies, Output output) {
        try {
            RdmaEndpoint endpoint = open(transport, type, null, tallies);
            endpoint.start();
            PingServer.announce(output, endpoint);
            InetSocketAddress bound = endpoint.localAddress();
            return bound == null
                    ? "It is not listening: " + endpoint.status().lastFailure()
                    : String.valueOf(bound.getPort());
        } catch (RdmaException e) {
            output.error("Cannot serve %s. %s".formatted(Words.word(type), e.getMessage()), e.failure());
            return String.valueOf(e.getMessage());
        }
    }

    private RdmaEndpoint open(RdmaTransport transport, QpType type, @Nullable SslSettings tls, Tallies tallies) {
        int port = address.getPort() == 0
                ? 0
                : address.getPort()
                        + switch (type) {
                            case RC -> 0;
                            case UC -> 1;
                            case UD -> 2;
                        };
        RdmaEndpoint endpoint = transport.endpoint(admission
                .apply(options.endpoint(Words.word(type)))
                .qpType(type)
                .ssl(tls)
                .listen(Arguments.withPort(address, port))
                .build());
        endpoint.lane(PingServer.echoing()
                .route(Tallies.COUNT, tallies::count)
                .route(Tallies.READ, tallies::read)
                .build());
        return endpoint;
    }

    /** One end of a measurement, in a few sentences. */
    static String about(RdmaTransport transport, RdmaEndpoint endpoint) {
        return "%s%s Java %s on %s %s, %d processors."
                .formatted(
                        Carrier.of(transport, endpoint).describe(),
                        endpoint.settings().ssl() == null ? "" : " Encrypted with TLS 1.3.",
                        Runtime.version().feature(),
                        System.getProperty("os.name"),
                        System.getProperty("os.arch"),
                        Runtime.getRuntime().availableProcessors());
    }
}
