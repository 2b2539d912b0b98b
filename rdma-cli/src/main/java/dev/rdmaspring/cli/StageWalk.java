package dev.rdmaspring.cli;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.PortSpace;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.RdmaTransport;
import java.net.InetSocketAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How far one attempt to connect came.
 *
 * @param stoppedAt null if it came through
 */
record StageWalk(
        InetSocketAddress address,
        QpType qpType,
        PortSpace portSpace,
        @Nullable Provider provider,
        List<Step> stages,
        @Nullable Stage stoppedAt,
        @Nullable RdmaFailure failure,
        @Nullable String peer,
        @Nullable String principal,
        @Nullable Carrier carrier) {
    enum Result {
        OK,
        FAILED,
        NOT_REACHED
    }

    record Step(Stage stage, Result result) {}

    static StageWalk attempt(TransportOptions options, EndpointSettings settings) throws InterruptedException {
        InetSocketAddress address = settings.connect().get(0);
        Provider provider = null;
        try (RdmaTransport transport = options.open()) {
            provider = transport.provider();
            RdmaEndpoint endpoint = Dialler.dial(transport, settings);
            return new StageWalk(
                    address,
                    settings.qpType(),
                    settings.portSpace(),
                    provider,
                    steps(path(provider, settings.qpType()), null),
                    null,
                    null,
                    endpoint.peers().stream()
                            .map(RdmaPeer::instanceId)
                            .findFirst()
                            .orElse(null),
                    Dialler.principal(endpoint),
                    Carrier.of(transport, endpoint));
        } catch (RdmaException e) {
            RdmaFailure failure = e.failure();
            if (failure == null || failure.stage() == Stage.CONFIGURE) {
                throw e;
            }
            // A link that breaks before the endpoint is up has not finished its handshake.
            boolean broke = settings.qpType() != QpType.UD && failure.stage().compareTo(Stage.HANDSHAKE) > 0;
            Stage stop = broke ? Stage.HANDSHAKE : failure.stage();
            return new StageWalk(
                    address,
                    settings.qpType(),
                    settings.portSpace(),
                    provider,
                    steps(path(provider, settings.qpType()), stop),
                    stop,
                    failure,
                    null,
                    null,
                    null);
        }
    }

    /** The stages that always come in this order, so that a failure in one shows that those before it passed. */
    private static List<Stage> path(@Nullable Provider provider, QpType type) {
        if (provider == Provider.SOCKET) {
            return type == QpType.UD
                    ? List.of(Stage.RESOLVE_ADDRESS, Stage.TRANSFER)
                    : List.of(Stage.RESOLVE_ADDRESS, Stage.CONNECT, Stage.HANDSHAKE);
        }
        return type == QpType.UD
                ? List.of(
                        Stage.LOAD_LIBRARY,
                        Stage.OPEN_DEVICE,
                        Stage.RESOLVE_ADDRESS,
                        Stage.RESOLVE_ROUTE,
                        Stage.CONNECT,
                        Stage.TRANSFER)
                : List.of(
                        Stage.LOAD_LIBRARY,
                        Stage.OPEN_DEVICE,
                        Stage.RESOLVE_ADDRESS,
                        Stage.RESOLVE_ROUTE,
                        Stage.CREATE_QUEUE_PAIR,
                        Stage.REGISTER_MEMORY,
                        Stage.CONNECT,
                        Stage.HANDSHAKE);
    }

    private static List<Step> steps(List<Stage> path, @Nullable Stage stop) {
        if (stop != null && !path.contains(stop)) {
            return List.of(new Step(stop, Result.FAILED));
        }
        return path.stream()
                .map(stage -> new Step(
                        stage,
                        stop == null || stage.compareTo(stop) < 0
                                ? Result.OK
                                : stage == stop ? Result.FAILED : Result.NOT_REACHED))
                .toList();
    }
}
