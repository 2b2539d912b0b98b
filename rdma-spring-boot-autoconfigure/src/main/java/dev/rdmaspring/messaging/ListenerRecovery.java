package dev.rdmaspring.messaging;

import dev.rdmaspring.messaging.internal.WireHeaders;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaDelivery;
import dev.rdmaspring.transport.RdmaResponder;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.core.retry.RetryPolicy;
import org.springframework.util.backoff.BackOffExecution;

/** Applies an error handler. A message keeps its place in the order until it has an outcome, and holds no thread while it waits. */
final class ListenerRecovery {
    private static final Duration UNTIL_ABANDONED = ChronoUnit.FOREVER.getDuration();

    private final String id;
    private final RdmaErrorHandler handler;
    private final @Nullable RetryPolicy policy;
    private final ListenerOutcomes outcomes;
    private final ThreadState threadState;
    private final ListenerGate gate;

    /** Runs the listener again for one message. */
    interface Call {
        @Nullable
        Object run(RdmaDelivery delivery) throws Throwable;
    }

    ListenerRecovery(
            String id,
            RdmaErrorHandler handler,
            ListenerOutcomes outcomes,
            ThreadState threadState,
            ListenerGate gate) {
        this.id = id;
        this.handler = handler;
        this.policy = handler.retryPolicy();
        this.outcomes = outcomes;
        this.threadState = threadState;
        this.gate = gate;
    }

    /**
     * Takes over the messages of one call, given the results of their first attempts. Their failures are dealt with one
     * after another, so that they stay in order. Call it before the lane's handler returns.
     */
    void follow(List<RdmaDelivery> deliveries, Call call, List<AsyncResult> firsts) {
        CompletableFuture<@Nullable Void> turn = CompletableFuture.completedFuture(null);
        for (int i = 0; i < deliveries.size(); i++) {
            Attempts attempts = new Attempts(deliveries.get(i), call, firsts.get(i), turn, deliveries.size() > 1);
            turn = CompletableFuture.allOf(turn, attempts.ended);
            attempts.start();
        }
    }

    /** One message's attempts. The lane runs its steps one at a time. */
    private final class Attempts {
        private final RdmaDelivery delivery;
        private final RdmaResponder responder;
        private final RdmaCall.Kind kind;
        private final Call call;
        private final CompletableFuture<?> turn;
        private final CompletableFuture<@Nullable Void> ended = new CompletableFuture<>();
        private final Duration timeAtStart;
        private final boolean hadCompany;
        private AsyncResult latest;
        private @Nullable BackOffExecution backOff;
        private int count = 1;
        private boolean recovering;

        Attempts(RdmaDelivery delivery, Call call, AsyncResult first, CompletableFuture<?> turn, boolean hadCompany) {
            this.delivery = delivery;
            this.call = call;
            this.turn = turn;
            this.hadCompany = hadCompany;
            latest = first;
            responder = delivery.deferInOrder();
            kind = delivery.kind();
            timeAtStart = delivery.timeLeft();
        }

        void start() {
            delivery.onAbandoned(threadState.around(this::onAbandoned));
            latest.onEnd(this::onResult);
        }

        private void onAbandoned() {
            // A recoverer's result runs on, since it may be all that keeps the message.
            if (!recovering) {
                latest.abandon();
                schedule(this::decide, Duration.ZERO);
            }
            ended.complete(null);
        }

        private void onResult(@Nullable Object value, @Nullable Throwable failure) {
            if (failure == null) {
                gate.asCaller(
                        delivery, () -> outcomes.finish(responder, value, kind, outcomes.streamContextOf(delivery)));
                ended.complete(null);
            } else if (isFinal(failure)) {
                fail(failure);
            } else {
                // While it waits for its turn it must not count against the concurrency, which the others need.
                if (!turn.isDone()) {
                    schedule(this::decide, UNTIL_ABANDONED);
                }
                CompletableFuture<?> unused = turn.thenRun(() -> schedule(this::decide, Duration.ZERO));
            }
        }

        private boolean isFinal(Throwable failure) {
            return recovering || (ListenerOutcomes.isAnswer(failure) && !mayRunAlone(failure));
        }

        /** A message that was only rolled back with others has not failed by itself, whatever the policy says. */
        private boolean mayRunAlone(Throwable failure) {
            return failure instanceof RolledBackException && policy != null && hadCompany && count == 1;
        }

        private void schedule(Runnable step, Duration delay) {
            delivery.schedule(threadState.around(step), delay);
        }

        private void decide() {
            Throwable failure = latest.failure();
            if (failure == null || isFinal(failure)) {
                return;
            }
            Duration delay;
            try {
                delay = mayRunAlone(failure) ? Duration.ZERO : nextDelay(failure);
            } catch (Throwable e) {
                fail(e);
                return;
            }
            if (delay == null || delivery.isAbandoned()) {
                recover(failure);
            } else {
                schedule(() -> retry(failure), delay);
            }
        }

        /** Null if there is to be no retry. */
        private @Nullable Duration nextDelay(Throwable failure) {
            if (policy == null
                    || failure instanceof ListenerArguments.Mismatch
                    || delivery.isAbandoned()
                    || !policy.shouldRetry(failure)) {
                return null;
            }
            if (backOff == null) {
                backOff = policy.getBackOff().start();
            }
            long millis = backOff.nextBackOff();
            Duration delay = Duration.ofMillis(millis);
            Duration left = delivery.timeLeft();
            Duration timeout = policy.getTimeout();
            boolean timedOut =
                    !timeout.isZero() && timeAtStart.minus(left).plus(delay).compareTo(timeout) >= 0;
            return millis == BackOffExecution.STOP || timedOut || delay.compareTo(left) >= 0 ? null : delay;
        }

        private void retry(Throwable failure) {
            if (delivery.isAbandoned()) {
                recover(failure);
            } else {
                count++;
                run(call, outcomes.newResult(delivery, false));
            }
        }

        private void recover(Throwable failure) {
            recovering = true;
            run(
                    failed -> handler.recover(new RdmaListenerFailure(
                            id,
                            WireHeaders.message(failed.payloadBytes(), WireHeaders.of(failed)),
                            failed.peer(),
                            failure,
                            count)),
                    new AsyncResult(outcomes.contextWithoutDeadline(delivery), null, false, false));
        }

        private void run(Call step, AsyncResult result) {
            latest = result;
            gate.asCaller(delivery, () -> {
                try {
                    result.follow(step.run(delivery));
                } catch (Throwable e) {
                    result.completeExceptionally(e);
                }
            });
            (recovering ? outcomes.handled(delivery, result) : result).onEnd(this::onResult);
        }

        private void fail(Throwable failure) {
            outcomes.fail(responder, failure);
            ended.complete(null);
        }
    }
}
