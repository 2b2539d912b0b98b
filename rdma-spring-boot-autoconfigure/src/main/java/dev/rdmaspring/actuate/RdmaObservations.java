package dev.rdmaspring.actuate;

import dev.rdmaspring.actuate.internal.Details;
import dev.rdmaspring.actuate.internal.RdmaMetrics;
import dev.rdmaspring.messaging.RdmaTracing;
import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaDelivery;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.RdmaSendException;
import io.micrometer.common.KeyValues;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationConvention;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.observation.transport.Kind;
import io.micrometer.observation.transport.ReceiverContext;
import io.micrometer.observation.transport.SenderContext;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Makes {@code rdma.request} and {@code rdma.listener} observations, whose trace context travels in the message's headers.
 * A {@code GlobalObservationConvention} for one of the two contexts replaces its name and tags.
 */
public class RdmaObservations implements RdmaTracing {
    /** Micrometer's own constant is in a class that needs the context-propagation library. */
    private static final String REACTOR_KEY = "micrometer.observation";

    private static final RequestConvention REQUEST_CONVENTION = new RequestConvention();
    private static final ListenerConvention LISTENER_CONVENTION = new ListenerConvention();

    private final ObservationRegistry registry;

    /** Reports to this registry. */
    public RdmaObservations(ObservationRegistry registry) {
        this.registry = registry;
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored")
    public <T> CompletableFuture<T> send(
            RdmaEndpoint endpoint, RdmaCall call, Function<RdmaCall, CompletableFuture<T>> sender) {
        RequestContext context = new RequestContext(endpoint.name(), call);
        Observation observation = Observation.createNotStarted(null, REQUEST_CONVENTION, () -> context, registry)
                .start();
        boolean raw = endpoint.settings().framing() == Framing.RAW;
        CompletableFuture<T> future;
        try {
            future = sender.apply(raw ? call : call.withHeaders(context.headers));
        } catch (RuntimeException | Error e) {
            context.ended = true;
            stop(observation, e);
            throw e;
        }
        future.whenComplete((value, failure) -> {
            context.ended = true;
            stop(observation, failure);
        });
        return future;
    }

    @Override
    public Span receive(String endpoint, String listener, RdmaDelivery delivery) {
        Observation observation = Observation.createNotStarted(
                        null, LISTENER_CONVENTION, () -> new ListenerContext(endpoint, listener, delivery), registry)
                .start();
        return new Span() {
            @Override
            public void within(Runnable work) {
                try (Observation.Scope unused = observation.openScope()) {
                    work.run();
                }
            }

            @Override
            public Map<String, Object> reactorContext() {
                return Map.of(REACTOR_KEY, observation);
            }

            @Override
            public void end(@Nullable Throwable failure) {
                stop(observation, failure);
            }
        };
    }

    private static void stop(Observation observation, @Nullable Throwable failure) {
        if (failure != null) {
            observation.error(failure);
        }
        observation.stop();
    }

    /** One send or request. Its carrier is the headers that will travel. */
    public static final class RequestContext extends SenderContext<Map<String, String>> {
        private final String endpoint;
        private final String route;
        private final Map<String, String> headers;
        private boolean ended;

        RequestContext(String endpoint, RdmaCall call) {
            super(
                    (carrier, name, value) -> Objects.requireNonNull(carrier).put(name, value),
                    call.wantsReply() ? Kind.CLIENT : Kind.PRODUCER);
            this.endpoint = endpoint;
            route = call.route();
            headers = new HashMap<>(call.headers());
            setCarrier(headers);
        }

        /** The endpoint's name. */
        public String endpoint() {
            return endpoint;
        }

        /** The route that the caller named. */
        public String route() {
            return route;
        }
    }

    /** One message in a listener. Its carrier is the headers that arrived. */
    public static final class ListenerContext extends ReceiverContext<Map<String, String>> {
        private final String endpoint;
        private final String listener;
        private final RdmaPeer peer;

        ListenerContext(String endpoint, String listener, RdmaDelivery delivery) {
            super(Map::get, delivery.wantsReply() ? Kind.SERVER : Kind.CONSUMER);
            this.endpoint = endpoint;
            this.listener = listener;
            peer = delivery.peer();
            setCarrier(delivery.headers());
        }

        /** The endpoint's name. */
        public String endpoint() {
            return endpoint;
        }

        /** The listener's id. */
        public String listener() {
            return listener;
        }

        /** Who sent the message. */
        public RdmaPeer peer() {
            return peer;
        }
    }

    private static final class RequestConvention implements ObservationConvention<RequestContext> {
        @Override
        public boolean supportsContext(Observation.Context context) {
            return context instanceof RequestContext;
        }

        @Override
        public String getName() {
            return RdmaMetrics.REQUEST;
        }

        @Override
        public String getContextualName(RequestContext context) {
            return context.endpoint + (context.getKind() == Kind.CLIENT ? " request" : " send");
        }

        @Override
        public KeyValues getLowCardinalityKeyValues(RequestContext context) {
            Throwable error = context.getError();
            String outcome = error == null
                    ? (context.ended ? "success" : "pending")
                    : Details.word(error instanceof RdmaSendException failure ? failure.outcome() : Outcome.UNKNOWN);
            return KeyValues.of("endpoint", context.endpoint, "outcome", outcome);
        }

        /** Routes can be made from data, so they stay out of the meters. */
        @Override
        public KeyValues getHighCardinalityKeyValues(RequestContext context) {
            return KeyValues.of("route", context.route);
        }
    }

    private static final class ListenerConvention implements ObservationConvention<ListenerContext> {
        @Override
        public boolean supportsContext(Observation.Context context) {
            return context instanceof ListenerContext;
        }

        @Override
        public String getName() {
            return RdmaMetrics.LISTENER;
        }

        @Override
        public String getContextualName(ListenerContext context) {
            return context.listener + " process";
        }

        @Override
        public KeyValues getLowCardinalityKeyValues(ListenerContext context) {
            return KeyValues.of("endpoint", context.endpoint, "listener", context.listener);
        }
    }
}
