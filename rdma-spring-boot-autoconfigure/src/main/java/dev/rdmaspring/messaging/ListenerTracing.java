package dev.rdmaspring.messaging;

import dev.rdmaspring.transport.RdmaDelivery;
import java.util.List;

/** Begins the spans of one listener, if the application traces. */
final class ListenerTracing {
    static final String FAULT = "The tracing of a listener threw";

    private final RdmaEndpoints endpoints;
    private final ListenerDefinition listener;
    private final FailureLog log = new FailureLog(RdmaTracing.class);

    ListenerTracing(RdmaEndpoints endpoints, ListenerDefinition listener) {
        this.endpoints = endpoints;
        this.listener = listener;
    }

    /** A {@link TracedDelivery}, or the same delivery if it has no span. */
    RdmaDelivery begin(RdmaDelivery delivery) {
        RdmaTracing tracing = endpoints.tracing;
        if (tracing == null) {
            return delivery;
        }
        try {
            return new TracedDelivery(delivery, tracing.receive(listener.endpoint(), listener.id(), delivery), log);
        } catch (RuntimeException | Error e) {
            log.warn(FAULT, e);
            return delivery;
        }
    }

    List<RdmaDelivery> begin(List<RdmaDelivery> batch) {
        return endpoints.tracing == null
                ? batch
                : batch.stream().map(this::begin).toList();
    }
}
