package dev.rdmaspring.messaging;

import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.RdmaStream;
import dev.rdmaspring.transport.Reason;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Runs the application's {@link RdmaSendInterceptor} beans around a call. */
final class SendInterceptors {
    private final List<RdmaSendInterceptor> interceptors;
    private final FailureLog log = new FailureLog(RdmaSendInterceptor.class);

    SendInterceptors(List<RdmaSendInterceptor> interceptors) {
        this.interceptors = List.copyOf(interceptors);
    }

    /** Returns the sender's own future, so that cancelling it still withdraws the message. */
    <T> CompletableFuture<T> send(
            RdmaEndpoint endpoint, RdmaCall call, Function<RdmaCall, CompletableFuture<T>> sender) {
        OutgoingCall outgoing;
        try {
            outgoing = before(endpoint, call);
        } catch (RdmaSendException refused) {
            return CompletableFuture.failedFuture(refused);
        }
        CompletableFuture<T> result = start(outgoing, sender);
        CompletableFuture<?> unused = result.handle((value, failure) -> {
            after(outgoing, interceptors.size(), failure);
            return true;
        });
        return result;
    }

    /** Throws {@link RdmaSendException} if an interceptor refuses. */
    RdmaStream open(RdmaEndpoint endpoint, RdmaCall call, Function<RdmaCall, RdmaStream> opener) {
        OutgoingCall outgoing = before(endpoint, call);
        RdmaStream stream = start(outgoing, opener);
        stream.onEnd(failure ->
                after(outgoing, interceptors.size(), StreamCalls.isFault(failure, call.kind()) ? failure : null));
        return stream;
    }

    private <T> T start(OutgoingCall outgoing, Function<RdmaCall, T> sender) {
        try {
            return sender.apply(outgoing.call());
        } catch (RuntimeException | Error e) {
            after(outgoing, interceptors.size(), e);
            throw e;
        }
    }

    private OutgoingCall before(RdmaEndpoint endpoint, RdmaCall call) {
        OutgoingCall outgoing = new OutgoingCall(endpoint.name(), call);
        for (int i = 0; i < interceptors.size(); i++) {
            try {
                interceptors.get(i).beforeSend(outgoing);
            } catch (Throwable e) {
                RdmaSendException refused = refusal(outgoing, e);
                after(outgoing, i, refused);
                throw refused;
            }
        }
        return outgoing;
    }

    private static RdmaSendException refusal(OutgoingCall call, Throwable thrown) {
        RdmaListenerException deliberate = thrown instanceof RdmaListenerException own ? own : null;
        String message = "An interceptor refused the call to route '%s' of endpoint '%s': %s"
                .formatted(
                        call.route(),
                        call.endpoint(),
                        deliberate != null
                                ? deliberate.getMessage()
                                : "It threw %s, which is the cause."
                                        .formatted(thrown.getClass().getName()));
        return new RdmaSendException(
                Outcome.NOT_SENT,
                Reason.DENIED,
                message,
                deliberate == null ? null : deliberate.errorCode(),
                null,
                thrown);
    }

    private void after(OutgoingCall call, int passed, @Nullable Throwable failure) {
        for (int i = passed - 1; i >= 0; i--) {
            try {
                interceptors.get(i).afterSend(call, failure);
            } catch (Throwable e) {
                log.warn("An interceptor threw after a call had ended", e);
            }
        }
    }
}
