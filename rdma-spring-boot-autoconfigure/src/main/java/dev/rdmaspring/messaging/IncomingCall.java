package dev.rdmaspring.messaging;

import dev.rdmaspring.messaging.internal.WireHeaders;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaDelivery;
import dev.rdmaspring.transport.RdmaPeer;
import java.security.Principal;
import java.util.Collections;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** A message, or the opening of a stream, as an {@link RdmaListenerInterceptor} sees it. It may be kept. */
public final class IncomingCall {
    private final ListenerDefinition listener;
    private final String route;
    private final RdmaCall.Kind kind;
    private final RdmaPeer peer;
    private final Map<String, Object> headers;
    private final Map<String, Object> attributes = new ConcurrentHashMap<>();
    private volatile @Nullable Principal principal;

    IncomingCall(ListenerDefinition listener, RdmaDelivery delivery) {
        this.listener = listener;
        route = delivery.route();
        kind = delivery.kind();
        peer = delivery.peer();
        headers = Collections.unmodifiableMap(WireHeaders.of(delivery));
    }

    /** The name of the endpoint that it arrived on. */
    public String endpoint() {
        return listener.endpoint();
    }

    /** The id of its listener's container. */
    public String listenerId() {
        return listener.id();
    }

    /** The route that the sender named, or the topic that it published to. */
    public String route() {
        return route;
    }

    /** Its shape. */
    public RdmaCall.Kind kind() {
        return kind;
    }

    /** Who sent it. */
    public RdmaPeer peer() {
        return peer;
    }

    /** The headers that the listener sees, which cannot be changed. Each value is text. */
    public Map<String, Object> headers() {
        return headers;
    }

    /** Spring Security's {@code Authentication}, or without that library the peer's principal. Null if the caller has no identity. */
    public @Nullable Principal principal() {
        return principal;
    }

    /** Where interceptors keep their own values until the call has ended. */
    public Map<String, Object> attributes() {
        return attributes;
    }

    void identify(@Nullable Principal caller) {
        principal = caller;
    }
}
