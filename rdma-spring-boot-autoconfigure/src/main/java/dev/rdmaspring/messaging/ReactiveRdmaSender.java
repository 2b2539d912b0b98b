package dev.rdmaspring.messaging;

import dev.rdmaspring.messaging.internal.Buffers;
import dev.rdmaspring.messaging.internal.ReactorTraces;
import dev.rdmaspring.transport.Quorum;
import dev.rdmaspring.transport.RdmaSendException;
import java.lang.reflect.Type;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Flow;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.FlowAdapters;
import org.springframework.core.ParameterizedTypeReference;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.context.ContextView;

/**
 * An {@link RdmaSender} for Reactor. Each subscription sends one message, and cancelling it withdraws the message unless
 * a listener has started on it. Subscribing never waits: with no room, the error is {@code BACK_PRESSURE}. Immutable.
 */
public final class ReactiveRdmaSender {
    private final RdmaTemplate template;
    private final RdmaSender sender;

    ReactiveRdmaSender(RdmaTemplate template, RdmaSender sender) {
        this.template = template;
        this.sender = sender;
    }

    /** Completes when the listener has finished. */
    public Mono<Void> send(Object payload) {
        return result(guarded(payload, () -> sender.send(payload)), Void.class);
    }

    /** The listener's result, or empty when it gave no value. */
    public <T> Mono<T> request(Object payload, Class<T> replyType) {
        return result(guarded(payload, () -> sender.request(payload, replyType)), replyType);
    }

    /** As {@link #request(Object, Class)}, for a generic type. */
    public <T> Mono<T> request(Object payload, ParameterizedTypeReference<T> replyType) {
        return result(guarded(payload, () -> sender.request(payload, replyType)), replyType.getType());
    }

    /** The listener's items, as the subscriber asks for them. If the payload is a stream too, both flow at once. */
    public <T> Flux<T> requestStream(Object payload, Class<T> itemType) {
        return requestStream(payload, ParameterizedTypeReference.forType(itemType));
    }

    /** As {@link #requestStream(Object, Class)}, for a generic type. */
    public <T> Flux<T> requestStream(Object payload, ParameterizedTypeReference<T> itemType) {
        Supplier<Flow.Publisher<T>> open = guarded(payload, () -> sender.openPublisher(payload, itemType.getType()));
        return Flux.deferContextual(context -> FlowAdapters.toPublisher(start(context, open)));
    }

    /** As {@link RdmaSender#sendToQuorum}. */
    public Mono<Quorum<Void>> sendToQuorum(int needed, Object payload) {
        return result(() -> sender.sendToQuorum(needed, payload), Quorum.class);
    }

    /** As {@link RdmaSender#requestFromQuorum(int, Object, Class)}. */
    public <T> Mono<Quorum<T>> requestFromQuorum(int needed, Object payload, Class<T> replyType) {
        return requestFromQuorum(needed, payload, ParameterizedTypeReference.forType(replyType));
    }

    /** As {@link #requestFromQuorum(int, Object, Class)}, for a generic type. */
    public <T> Mono<Quorum<T>> requestFromQuorum(int needed, Object payload, ParameterizedTypeReference<T> replyType) {
        return result(() -> sender.requestFromQuorum(needed, payload, replyType), Quorum.class);
    }

    /** One result for each peer, in the order that they end. A peer's failure is a result, not an error. */
    public Flux<PeerResult<Void>> sendToAll(Object payload) {
        return results(() -> sender.sendToAll(payload));
    }

    /** As {@link #sendToAll}, with each peer's reply. */
    public <T> Flux<PeerResult<T>> requestFromAll(Object payload, Class<T> replyType) {
        return results(() -> sender.requestFromAll(payload, replyType));
    }

    /** As {@link #sendToAll}, with each peer's reply of a generic type. */
    public <T> Flux<PeerResult<T>> requestFromAll(Object payload, ParameterizedTypeReference<T> replyType) {
        return results(() -> sender.requestFromAll(payload, replyType));
    }

    private <T> Supplier<T> guarded(Object payload, Supplier<T> exchange) {
        Supplier<@Nullable RuntimeException> guard = template.streams.guardAgainstRereading(payload);
        return () -> {
            RuntimeException spent = guard.get();
            if (spent != null) {
                throw spent;
            }
            return exchange.get();
        };
    }

    private <T> Mono<T> result(Supplier<CompletableFuture<T>> exchange, Type replyType) {
        return Mono.deferContextual(context -> {
            CompletableFuture<T> future = start(context, exchange);
            return template.givesBuffers(replyType) ? emitOrClose(future) : Mono.fromFuture(future);
        });
    }

    /** A reply and a cancellation may cross, and whichever comes first has the buffer. */
    private static <T> Mono<T> emitOrClose(CompletableFuture<T> future) {
        AtomicBoolean taken = new AtomicBoolean();
        return Mono.fromFuture(future).filter(reply -> !taken.getAndSet(true)).doOnCancel(() -> {
            if (!taken.getAndSet(true)) {
                Buffers.cancel(future);
            }
        });
    }

    private <T> Flux<PeerResult<T>> results(Supplier<Map<String, CompletableFuture<T>>> exchange) {
        return Flux.deferContextual(context -> eachResult(start(context, exchange)));
    }

    private <T> T start(ContextView context, Supplier<T> exchange) {
        // The context goes first, since an operator may subscribe on the thread of some other listener.
        InheritedDeadline deadline = InheritedDeadline.ofThisThread();
        Object caller = context.getOrDefault(InheritedDeadline.KEY, null);
        Object earlier = deadline.swap(caller);
        Object earlierContext = deadline.subscriberContext;
        deadline.subscriberContext = context;
        try {
            if (caller == null) {
                deadline.swap(earlier);
            }
            return template.isTraced() ? ReactorTraces.within(context, exchange) : exchange.get();
        } finally {
            deadline.subscriberContext = earlierContext;
            deadline.swap(earlier);
        }
    }

    private static <T> Flux<PeerResult<T>> eachResult(Map<String, CompletableFuture<T>> futures) {
        // All are sent at once, so a cancellation must also reach those that have no subscriber yet, and the replies
        // that wait for demand.
        Set<String> taken = ConcurrentHashMap.newKeySet();
        return Flux.fromIterable(futures.entrySet())
                .flatMap(peer -> result(peer.getKey(), peer.getValue()), Math.max(1, futures.size()))
                .filter(result -> taken.add(result.instanceId()))
                .doFinally(signal -> futures.forEach((peer, future) -> {
                    if (taken.add(peer)) {
                        Buffers.cancel(future);
                    }
                }));
    }

    private static <T> Mono<PeerResult<T>> result(String peer, CompletableFuture<T> future) {
        return Mono.fromFuture(future)
                .map(value -> new PeerResult<T>(peer, value, null))
                .defaultIfEmpty(new PeerResult<T>(peer, null, null))
                .onErrorResume(RdmaSendException.class, failure -> Mono.just(new PeerResult<T>(peer, null, failure)));
    }
}
