package dev.rdmaspring.cli;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.RdmaTransport;
import dev.rdmaspring.transport.Reason;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/** Makes one attempt to reach a peer, where an application's endpoint would keep trying. */
final class Dialler {
    static final String ECHO = "rdma-cli.echo";

    private Dialler() {}

    /**
     * Returns a started endpoint that has reached its peer. Only {@code ud}, which has no handshake, sends a message.
     *
     * @throws RdmaException with the first failure
     */
    static RdmaEndpoint dial(RdmaTransport transport, EndpointSettings settings) throws InterruptedException {
        RdmaEndpoint endpoint = transport.endpoint(settings);
        try {
            endpoint.start();
            await(endpoint);
            return endpoint;
        } catch (RdmaException e) {
            endpoint.close();
            throw e;
        }
    }

    private static void await(RdmaEndpoint endpoint) throws InterruptedException {
        EndpointSettings settings = endpoint.settings();
        // Long enough for the transport to time out first, since it knows more.
        Duration patience = settings.connectTimeout().plusSeconds(2);
        long deadline = System.nanoTime() + patience.toNanos();
        boolean datagrams = settings.qpType() == QpType.UD;
        List<CompletableFuture<Boolean>> probes = new ArrayList<>();
        for (int pass = 0; System.nanoTime() - deadline < 0; pass++) {
            if (datagrams && pass % 200 == 0) {
                probes.add(probe(endpoint, patience));
            }
            EndpointStatus status = endpoint.status();
            if (datagrams
                    ? probes.stream().anyMatch(probe -> probe.getNow(false))
                    : status.state() == EndpointStatus.State.UP) {
                return;
            }
            RdmaFailure failure = status.lastFailure();
            if (failure != null) {
                throw new RdmaException(SslAdvice.addTo(failure, settings));
            }
            Thread.sleep(5);
        }
        throw new RdmaException(
                new RdmaFailure(
                        datagrams ? Stage.TRANSFER : Stage.CONNECT,
                        Cause.TIMEOUT,
                        "%s did not answer within %d ms."
                                .formatted(Words.address(settings.connect().get(0)), patience.toMillis()),
                        "Check that the peer runs with the same provider, qp-type and port-space, and that no firewall is between."));
    }

    /** Whether the peer answered, if only to say that it has no such route. */
    private static CompletableFuture<Boolean> probe(RdmaEndpoint endpoint, Duration patience) {
        return endpoint.send(RdmaCall.request(ECHO).withTimeout(patience), new byte[0], reply -> true)
                .exceptionally(error -> (error instanceof CompletionException ? error.getCause() : error)
                                instanceof RdmaSendException failure
                        && (failure.outcome() == Outcome.FAILED_REMOTELY || failure.reason() == Reason.NO_SUCH_ROUTE));
    }

    /** Who the server's certificate says that it is, or null without TLS. */
    static @Nullable String principal(RdmaEndpoint endpoint) {
        return endpoint.peers().stream().findFirst().map(Words::principal).orElse(null);
    }

    /** Waits for a message, which ends by its own deadline, and throws its failure unwrapped. */
    static <T> T result(CompletableFuture<T> message) {
        try {
            return message.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RdmaSendException failure ? failure : e;
        }
    }
}
