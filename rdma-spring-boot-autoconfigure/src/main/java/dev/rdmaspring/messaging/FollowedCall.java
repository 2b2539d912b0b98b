package dev.rdmaspring.messaging;

import dev.rdmaspring.messaging.internal.WireHeaders;
import dev.rdmaspring.transport.RdmaResponder;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.messaging.Message;

/** What is kept of a message until it ends. It is a span around the trace's own, since a span is told of that end. */
final class FollowedCall implements RdmaTracing.Span {
    private final IncomingCall incoming;
    private final byte[] payload;
    private final RdmaTracing.@Nullable Span trace;
    private final List<RdmaListenerInterceptor> interceptors;
    private final FailureLog log;
    private volatile int passed;

    FollowedCall(
            IncomingCall incoming,
            byte[] payload,
            RdmaTracing.@Nullable Span trace,
            List<RdmaListenerInterceptor> interceptors,
            FailureLog log) {
        this.incoming = incoming;
        this.payload = payload;
        this.trace = trace;
        this.interceptors = interceptors;
        this.log = log;
    }

    static @Nullable FollowedCall of(RdmaResponder message) {
        return message instanceof TracedResponder traced && traced.span() instanceof FollowedCall call ? call : null;
    }

    IncomingCall incoming() {
        return incoming;
    }

    /** Its payload is empty unless an exception handler takes it. */
    Message<byte[]> message() {
        return WireHeaders.message(payload, incoming.headers());
    }

    void intercept() {
        for (int i = 0; i < interceptors.size(); i++) {
            interceptors.get(i).beforeListener(incoming);
            passed = i + 1;
        }
    }

    @Override
    public void within(Runnable work) {
        if (trace == null) {
            work.run();
        } else {
            trace.within(work);
        }
    }

    @Override
    public Map<String, Object> reactorContext() {
        return trace == null ? Map.of() : trace.reactorContext();
    }

    @Override
    public void end(@Nullable Throwable failure) {
        for (int i = passed - 1; i >= 0; i--) {
            try {
                interceptors.get(i).afterListener(incoming, failure);
            } catch (Throwable e) {
                log.warn("An interceptor threw after a call had ended", e);
            }
        }
        if (trace != null) {
            trace.end(failure);
        }
    }
}
