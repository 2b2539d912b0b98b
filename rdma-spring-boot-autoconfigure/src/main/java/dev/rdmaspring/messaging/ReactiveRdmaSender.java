package dev.rdmaspring.messaging;

import dev.rdmaspring.messaging.internal.ReactorTraces;
import dev.rdmaspring.transport.RdmaSendException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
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
        return result(() -> sender.send(payload));
    }

    /** The listener's result, or empty when it gave no value. */
    public <T> Mono<T> request(Object payload, Class<T> replyType) {
        return result(() -> sender.request(payload, replyType));
    }

    /** As {@link #request(Object, Class)}, for a generic type. */
    public <T> Mono<T> request(Object payload, ParameterizedTypeReference<T> replyType) {
        return result(() -> sender.request(payload, replyType));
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

    private <T> Mono<T> result(Supplier<CompletableFuture<T>> exchange) {
        return Mono.deferContextual(context -> Mono.fromFuture(start(context, exchange)));
    }

    private <T> Flux<PeerResult<T>> results(Supplier<Map<String, CompletableFuture<T>>> exchange) {
        return Flux.deferContextual(context -> eachResult(() -> start(context, exchange)));
    }

    private <T> T start(ContextView context, Supplier<T> exchange) {
        return template.isTraced() ? ReactorTraces.within(context, exchange) : exchange.get();
    }

    private static <T> Flux<PeerResult<T>> eachResult(Supplier<Map<String, CompletableFuture<T>>> exchange) {
        // All are sent at once, so a cancellation must also reach those that have no subscriber yet.
        return Flux.using(
                exchange::get,
                futures -> Flux.fromIterable(futures.entrySet())
                        .flatMap(peer -> result(peer.getKey(), peer.getValue()), Math.max(1, futures.size())),
                futures -> futures.values().forEach(future -> future.cancel(false)),
                false);
    }

    private static <T> Mono<PeerResult<T>> result(String peer, CompletableFuture<T> future) {
        return Mono.fromFuture(future)
                .map(value -> new PeerResult<T>(peer, value, null))
                .defaultIfEmpty(new PeerResult<T>(peer, null, null))
                .onErrorResume(RdmaSendException.class, failure -> Mono.just(new PeerResult<T>(peer, null, failure)));
    }
}
