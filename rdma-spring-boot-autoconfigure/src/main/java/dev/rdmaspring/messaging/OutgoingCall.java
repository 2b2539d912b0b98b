package dev.rdmaspring.messaging;

import dev.rdmaspring.messaging.internal.Text;
import dev.rdmaspring.messaging.internal.WireHeaders;
import dev.rdmaspring.transport.RdmaCall;
import java.util.Collections;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** A call that is about to be sent, as an {@link RdmaSendInterceptor} sees it. It may be kept. */
public final class OutgoingCall {
    private final String endpoint;
    private final Map<String, Object> attributes = new ConcurrentHashMap<>();
    private volatile RdmaCall call;

    OutgoingCall(String endpoint, RdmaCall call) {
        this.endpoint = endpoint;
        this.call = call;
    }

    /** The name of the endpoint that sends it. */
    public String endpoint() {
        return endpoint;
    }

    /** The route of the listener, or the topic. */
    public String route() {
        return call.route();
    }

    /** Its shape. */
    public RdmaCall.Kind kind() {
        return call.kind();
    }

    /** The instance id of the chosen peer, or null if none was chosen by its id. */
    public @Nullable String peer() {
        return call.peer();
    }

    /** The headers so far, as the text that travels. */
    public Map<String, String> headers() {
        return Collections.unmodifiableMap(Text.unmarked(call.headers()));
    }

    /** Sets a header as {@link RdmaSender#header} does, in place of any of that name. It has no effect once the call has been sent. */
    public void setHeader(String name, @Nullable Object value) {
        RdmaCall before = call;
        call = before.withHeaders(WireHeaders.with(before.headers(), name, value));
    }

    /** Where interceptors keep their own values until the call has ended. They do not travel. */
    public Map<String, Object> attributes() {
        return attributes;
    }

    RdmaCall call() {
        return call;
    }
}
