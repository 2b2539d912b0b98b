package dev.rdmaspring.actuate.internal;

import dev.rdmaspring.messaging.RdmaEndpoints;
import dev.rdmaspring.messaging.RdmaListenerContainer;
import dev.rdmaspring.messaging.RdmaListenerRegistry;
import dev.rdmaspring.transport.RdmaTransport;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.InvalidEndpointRequestException;
import org.springframework.boot.actuate.endpoint.OperationResponseBody;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;

/** {@code /actuator/rdma}: the whole state of the transport. It shows no secret, private data or memory key, and never waits for a loop. */
@Endpoint(id = "rdma", defaultAccess = Access.READ_ONLY)
public class RdmaActuatorEndpoint {
    private static final Logger LOG = LoggerFactory.getLogger(RdmaActuatorEndpoint.class);

    private final RdmaListenerRegistry listeners;
    private final Report report;

    /** Reports on what the transport has at the time of each call. */
    public RdmaActuatorEndpoint(RdmaTransport transport, RdmaEndpoints endpoints, RdmaListenerRegistry listeners) {
        this.listeners = listeners;
        report = new Report(transport, endpoints, listeners);
    }

    /** Everything, with at most 100 connections for each endpoint. */
    @ReadOperation
    public Map<String, Object> report() {
        return OperationResponseBody.of(report.whole());
    }

    /** One endpoint with all its connections and its own recent failures, or null if there is none of this name. */
    @ReadOperation
    public @Nullable Map<String, Object> endpoint(@Selector String name) {
        Map<String, Object> details = report.endpoint(name);
        return details == null ? null : OperationResponseBody.of(details);
    }

    /**
     * Pauses or resumes a listener, and returns its new state.
     *
     * @param listener its id
     * @param action {@code pause} or {@code resume}
     */
    @WriteOperation
    public Map<String, Object> change(String listener, String action) {
        RdmaListenerContainer container;
        try {
            container = listeners.container(listener);
        } catch (IllegalArgumentException e) {
            throw invalid("There is no such listener. Use an id from 'listeners'.");
        }
        if (container.state() == RdmaListenerContainer.State.STOPPED) {
            throw invalid("The listener is stopped, and only the application can start it.");
        }
        switch (action) {
            case "pause" -> container.pause();
            case "resume" -> container.resume();
            default -> throw invalid("There is no such action. Use 'pause' or 'resume'.");
        }
        LOG.info("RDMA listener '{}' is {}, as asked through Actuator", container.id(), container.state());
        return OperationResponseBody.of(Report.listener(container));
    }

    private static InvalidEndpointRequestException invalid(String reason) {
        return new InvalidEndpointRequestException(reason, reason);
    }
}
