package dev.rdmaspring.messaging;

import dev.rdmaspring.messaging.internal.Buffers;
import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaDelivery;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.NoTransactionException;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.interceptor.TransactionAspectSupport;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** The transaction of one call of a batch listener. It may commit only if every message is sure to succeed. For one thread. */
final class BatchTransaction implements TransactionSynchronization {
    private final List<RdmaDelivery> deliveries;
    private final ListenerOutcomes outcomes;

    /** The buffers among the results, of every time that the listener ran. */
    private final List<RdmaBuffer> buffers = new ArrayList<>();

    private boolean inListener;
    private @Nullable Object returned;
    private List<?> elements = List.of();
    /** Each message's converted result or exception, once the listener has run in a transaction. */
    private @Nullable List<@Nullable Object> results;

    private int completion = STATUS_UNKNOWN;
    private boolean callbacksReturned;

    BatchTransaction(List<RdmaDelivery> deliveries, ListenerOutcomes outcomes) {
        this.deliveries = deliveries;
        this.outcomes = outcomes;
    }

    /** Runs the listener from inside its transaction. Other advice may do so several times, and the last one counts. */
    @Nullable
    Object proceed(MethodInvocation invocation) throws Throwable {
        TransactionStatus status = inListener ? null : writingTransaction();
        if (status == null) {
            return invocation.proceed();
        }
        inListener = true;
        results = Collections.nCopies(deliveries.size(), null);
        completion = STATUS_ROLLED_BACK;
        callbacksReturned = false;
        try {
            returned = invocation.proceed();
            if (judge(status)) {
                completion = STATUS_UNKNOWN;
            }
            return returned;
        } finally {
            inListener = false;
            // Also for an exception that Spring would commit on, such as a checked one: it fails every sender.
            if (completion == STATUS_ROLLED_BACK) {
                status.setRollbackOnly();
            } else if (TransactionSynchronizationManager.isSynchronizationActive()) {
                TransactionSynchronizationManager.registerSynchronization(this);
            }
        }
    }

    private static @Nullable TransactionStatus writingTransaction() {
        try {
            TransactionStatus status = TransactionAspectSupport.currentTransactionStatus();
            return status.hasTransaction() && !status.isReadOnly() ? status : null;
        } catch (NoTransactionException e) {
            return null;
        }
    }

    /** Converts the results, and returns whether the transaction may commit. */
    private boolean judge(TransactionStatus status) {
        elements = returned instanceof List<?> list ? new ArrayList<>(list) : List.of();
        List<AsyncResult> parts =
                deliveries.stream().map(each -> outcomes.newResult(each, true)).toList();
        BatchResults.split(outcomes.followBatch(deliveries, returned), parts);
        List<@Nullable Object> judged = new ArrayList<>();
        for (AsyncResult part : parts) {
            judged.add(part.isDone() ? part.failure() : unfinished());
            part.abandon();
            RdmaBuffer buffer = part.isCompletedExceptionally() ? null : Buffers.in(part.getNow(null));
            if (buffer != null) {
                buffers.add(buffer);
            }
        }
        if (!status.isRollbackOnly() && !hasFailure(judged)) {
            // A result may show what only a flush fills in, such as a generated id.
            status.flush();
            for (int i = 0; i < parts.size(); i++) {
                judged.set(
                        i, outcomes.convertAhead(deliveries.get(i), parts.get(i).getNow(null)));
            }
        }
        results = judged;
        return !status.isRollbackOnly() && !hasFailure(judged);
    }

    private static boolean hasFailure(List<@Nullable Object> results) {
        return results.stream().anyMatch(Throwable.class::isInstance);
    }

    private static RdmaListenerException unfinished() {
        return new RdmaListenerException(
                "UNFINISHED",
                "The listener returned an unfinished result from its transaction, which was rolled back."
                        + " Return finished results.");
    }

    @Override
    public void afterCommit() {
        callbacksReturned = true;
    }

    @Override
    public void afterCompletion(int status) {
        completion = status;
    }

    boolean isCommitted() {
        return completion == STATUS_COMMITTED;
    }

    /** What the senders get, given what the bean's proxy returned. */
    @Nullable
    Object resultsAfter(@Nullable Object result) {
        if (results == null) {
            return result;
        }
        if (completion == STATUS_ROLLED_BACK) {
            RolledBackException undone = new RolledBackException();
            return results.stream()
                    .map(each -> each instanceof Throwable ? each : undone)
                    .toList();
        }
        if (isUnchanged(result)) {
            return results;
        }
        // The advice has taken over the results that it replaced.
        buffers.clear();
        return result;
    }

    /** Closes the buffers that the listener returned, except those that its senders get, and its payloads, which a retry needs. */
    void closeUnsent(List<?> payloads, @Nullable Object outcome) {
        if (buffers.isEmpty()) {
            return;
        }
        List<?> sent = outcome instanceof List<?> list ? list : List.of();
        buffers.removeAll(
                Stream.concat(payloads.stream(), sent.stream()).map(Buffers::in).collect(Collectors.toSet()));
        buffers.forEach(RdmaBuffer::close);
    }

    /** Advice around the transaction may replace or filter the results. */
    @SuppressWarnings("ReferenceEquality")
    private boolean isUnchanged(@Nullable Object result) {
        if (!(result instanceof List<?> list)) {
            return result == returned;
        }
        @Nullable Object[] now = list.toArray();
        return now.length == elements.size() && IntStream.range(0, now.length).allMatch(i -> now[i] == elements.get(i));
    }

    /**
     * What the senders get if the proxy threw after the commit. A callback of the commit takes nothing from the results,
     * but advice around the transaction may have meant to withhold them.
     */
    @Nullable
    Object resultsAfterLateException() {
        if (results == null || !callbacksReturned) {
            return results;
        }
        RdmaListenerException withheld = new RdmaListenerException(
                "COMMITTED", "Its work was committed, but advice then threw instead of returning its result.");
        return results.stream().map(each -> each == null ? null : withheld).toList();
    }
}
