package dev.rdmaspring.messaging;

import dev.rdmaspring.transport.RdmaDelivery;
import dev.rdmaspring.transport.RdmaHandler;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Runs a listener for each message. */
final class ListenerHandler implements RdmaHandler {
    private final ListenerMethod method;
    private final boolean returnsStream;
    private final ListenerOutcomes outcomes;
    private final @Nullable ListenerRecovery recovery;
    private final ListenerGate gate;
    private final ThreadState threadState;

    ListenerHandler(
            ListenerMethod method,
            boolean returnsStream,
            ListenerOutcomes outcomes,
            @Nullable ListenerRecovery recovery,
            ListenerGate gate,
            ThreadState threadState) {
        this.method = method;
        this.returnsStream = returnsStream;
        this.outcomes = outcomes;
        this.recovery = recovery;
        this.gate = gate;
        this.threadState = threadState;
    }

    @Override
    public void onMessage(RdmaDelivery delivery) {
        threadState.clear();
        try {
            if (gate.begin(delivery) instanceof TracedDelivery traced) {
                traced.within(() -> admit(traced));
            } else {
                handle(delivery);
            }
        } finally {
            threadState.clear();
        }
    }

    private void admit(RdmaDelivery delivery) {
        Throwable refusal = gate.admit(delivery);
        if (refusal != null) {
            outcomes.fail(delivery, refusal);
        } else {
            gate.asCaller(delivery, () -> handle(delivery));
        }
    }

    private void handle(RdmaDelivery delivery) {
        if (returnsStream && !delivery.kind().receivesStream()) {
            outcomes.fail(delivery, new ListenerArguments.Mismatch(null, ListenerOutcomes.UNWANTED_STREAM));
            return;
        }
        Object result;
        try {
            result = method.invoke(delivery);
        } catch (Throwable e) {
            AsyncResult failed = outcomes.newResult(delivery, false);
            failed.completeExceptionally(e);
            follow(delivery, failed);
            return;
        }
        if (result == null) {
            delivery.complete();
        } else if (result instanceof byte[] bytes) {
            delivery.reply(bytes, Map.of());
        } else if (AsyncResult.isAsync(result)) {
            AsyncResult later = outcomes.newResult(delivery, false);
            later.follow(result);
            follow(delivery, later);
        } else {
            outcomes.finish(delivery, result, delivery.kind(), outcomes.streamContextOf(delivery));
        }
    }

    private void follow(RdmaDelivery delivery, AsyncResult result) {
        if (recovery == null) {
            outcomes.answer(delivery, result);
        } else {
            recovery.follow(List.of(delivery), method::invoke, List.of(result));
        }
    }
}
