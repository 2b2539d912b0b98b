package dev.rdmaspring.messaging.client;

import dev.rdmaspring.messaging.RdmaSender;
import dev.rdmaspring.messaging.RdmaTemplate;
import dev.rdmaspring.messaging.internal.Buffers;
import dev.rdmaspring.messaging.internal.Payloads;
import dev.rdmaspring.messaging.internal.Publishers;
import dev.rdmaspring.messaging.internal.StreamShape;
import dev.rdmaspring.messaging.internal.Wiring;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.Quorum;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.Reason;
import java.lang.reflect.Method;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Flow;
import java.util.concurrent.Future;
import java.util.stream.BaseStream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ParameterizedTypeReference;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.ResolvableType;
import org.springframework.util.ClassUtils;
import reactor.core.scheduler.Schedulers;

/** Sends a client method's message, and gives its result the shape of the method's return type. */
final class ClientResult {
    private static final boolean REACTOR_PRESENT =
            ClassUtils.isPresent("reactor.core.scheduler.Schedulers", ClientResult.class.getClassLoader());

    private enum Shape {
        VALUE,
        OPTIONAL,
        FUTURE,
        MONO,
        STREAM,
        FLOW_PUBLISHER,
        FLUX
    }

    private final String method;
    private final Shape shape;
    private final boolean primitive;

    /** How many of all must succeed, or 0 for a call to one. */
    private final int quorum;
    /** Null when no value is wanted. */
    private final @Nullable ParameterizedTypeReference<Object> reply;

    private ClientResult(
            String method,
            Shape shape,
            boolean primitive,
            int quorum,
            @Nullable ParameterizedTypeReference<Object> reply) {
        this.quorum = quorum;
        this.method = method;
        this.shape = shape;
        this.primitive = primitive;
        this.reply = reply;
    }

    static ClientResult of(String name, Class<?> client, Method method, RdmaTemplate template, int quorum) {
        ResolvableType returned = Payloads.resolve(method.getGenericReturnType(), client);
        Shape shape = shapeOf(returned.toClass());
        ResolvableType value = shape == Shape.VALUE ? returned : returned.getGeneric();
        boolean items = shape == Shape.STREAM || shape == Shape.FLOW_PUBLISHER || shape == Shape.FLUX;
        if ((quorum > 0) != (value.toClass() == Quorum.class) || (quorum > 0 && items)) {
            throw new IllegalArgumentException(
                    "A method has a quorum if it returns a Quorum, or a CompletableFuture or Mono of one. Give it both or neither.");
        }
        value = quorum > 0 ? value.getGeneric() : value;
        Class<?> raw = value.resolve();
        if (raw == null) {
            throw new IllegalArgumentException(
                    "It returns %s, which does not say what to build. Name the type of the reply."
                            .formatted(method.getGenericReturnType().getTypeName()));
        }
        if (isAsynchronous(raw) || raw == Optional.class || BaseStream.class.isAssignableFrom(raw)) {
            throw new IllegalArgumentException(
                    "It returns %s, which no reply can become. Return a value, an Optional, CompletableFuture or Mono of one, or a Stream, Flux or Flow.Publisher of items."
                            .formatted(returned));
        }
        if (raw == void.class || raw == Void.class) {
            if (items) {
                throw new IllegalArgumentException("Its items have no type. Name one, or return a Mono of Void.");
            }
            return new ClientResult(name, shape, false, quorum, null);
        }
        if (items || quorum > 0 || !StreamShape.toBuild(raw).isBytes()) {
            Wiring.get().prepareReplyType(template, value.getType());
        }
        return new ClientResult(
                name, shape, raw.isPrimitive(), quorum, ParameterizedTypeReference.forType(value.getType()));
    }

    static boolean isAsynchronous(Class<?> type) {
        return Future.class.isAssignableFrom(type)
                || CompletionStage.class.isAssignableFrom(type)
                || Flow.Publisher.class.isAssignableFrom(type)
                || ReactiveAdapterRegistry.getSharedInstance().getAdapter(type) != null;
    }

    private static Shape shapeOf(Class<?> type) {
        if (type == CompletableFuture.class || type == CompletionStage.class || type == Future.class) {
            return Shape.FUTURE;
        }
        if (type.getName().equals("reactor.core.publisher.Mono")) {
            return Shape.MONO;
        }
        return switch (type.getName()) {
            case "java.util.Optional" -> Shape.OPTIONAL;
            case "java.util.stream.Stream" -> Shape.STREAM;
            case "java.util.concurrent.Flow$Publisher" -> Shape.FLOW_PUBLISHER;
            case "reactor.core.publisher.Flux", "org.reactivestreams.Publisher" -> Shape.FLUX;
            default -> Shape.VALUE;
        };
    }

    boolean wantsReply() {
        return reply != null || quorum > 0;
    }

    @Nullable
    Object exchange(RdmaSender sender, Object payload) {
        return switch (shape) {
            case VALUE -> await(sender, payload);
            case OPTIONAL -> Optional.ofNullable(await(sender, payload));
            case FUTURE -> start(sender, payload);
            case MONO -> mono(sender, payload);
            case STREAM -> sender.requestStream(payload, Objects.requireNonNull(reply));
            case FLOW_PUBLISHER -> sender.requestPublisher(payload, Objects.requireNonNull(reply));
            case FLUX ->
                REACTOR_PRESENT
                        ? (Object) sender.reactive().requestStream(payload, Objects.requireNonNull(reply))
                        : Publishers.fromFlow(sender.requestPublisher(payload, Objects.requireNonNull(reply)));
        };
    }

    private Object mono(RdmaSender sender, Object payload) {
        if (quorum > 0) {
            return reply == null
                    ? sender.reactive().sendToQuorum(quorum, payload)
                    : sender.reactive().requestFromQuorum(quorum, payload, reply);
        }
        return reply == null
                ? sender.reactive().send(payload)
                : sender.reactive().request(payload, reply);
    }

    private CompletableFuture<?> start(RdmaSender sender, Object payload) {
        if (quorum > 0) {
            return reply == null
                    ? sender.sendToQuorum(quorum, payload)
                    : sender.requestFromQuorum(quorum, payload, reply);
        }
        return reply == null ? sender.send(payload) : sender.request(payload, reply);
    }

    private @Nullable Object await(RdmaSender sender, Object payload) {
        if (REACTOR_PRESENT && Schedulers.isInNonBlockingThread()) {
            throw new IllegalStateException(
                    "%s waits for its result, which thread %s must not do. Make it return a Mono."
                            .formatted(method, Thread.currentThread().getName()));
        }
        CompletableFuture<?> future = start(sender, payload);
        try {
            Object value = future.get();
            if (value == null && primitive) {
                throw new RdmaSendException(
                        Outcome.UNKNOWN,
                        Reason.CONVERSION,
                        "The listener ran and gave no value, which %s cannot return. Make it return a wrapper or an Optional."
                                .formatted(method),
                        null);
            }
            return value;
        } catch (ExecutionException e) {
            RuntimeException failure =
                    e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
            // Its own stack trace is usually the event loop's.
            failure.addSuppressed(new Exception("Thrown from " + method));
            throw failure;
        } catch (InterruptedException e) {
            Buffers.cancel(future);
            Thread.currentThread().interrupt();
            throw new RdmaSendException(
                    Outcome.UNKNOWN,
                    Reason.CANCELLED,
                    "The thread was interrupted while it waited in %s.".formatted(method),
                    e);
        } finally {
            if (!future.isDone()) {
                future.cancel(false);
            }
        }
    }
}
