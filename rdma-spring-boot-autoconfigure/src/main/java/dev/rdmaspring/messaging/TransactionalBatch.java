package dev.rdmaspring.messaging;

import dev.rdmaspring.messaging.ListenerBatchHandler.Call;
import dev.rdmaspring.transport.RdmaDelivery;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletionStage;
import org.aopalliance.intercept.MethodInterceptor;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.TargetSource;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.NameMatchMethodPointcutAdvisor;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.transaction.annotation.AnnotationTransactionAttributeSource;
import org.springframework.transaction.config.TransactionManagementConfigUtils;
import org.springframework.transaction.interceptor.TransactionAttributeSource;
import org.springframework.transaction.interceptor.TransactionInterceptor;

/**
 * Calls a transactional batch listener so that its senders' outcomes agree with its transaction. A result can be judged
 * before the commit only from inside the bean's proxy, so this adds the innermost advice there, which does nothing for
 * other callers. Loaded only when Spring's transactions are present.
 */
final class TransactionalBatch implements Call {
    private static final ThreadLocal<BatchTransaction> CURRENT = new ThreadLocal<>();
    private static final MethodInterceptor ADVICE = invocation -> {
        BatchTransaction transaction = CURRENT.get();
        return transaction == null ? invocation.proceed() : transaction.proceed(invocation);
    };

    private final Call call;
    private final ListenerDefinition listener;
    private final ListenerOutcomes outcomes;
    private final NameMatchMethodPointcutAdvisor advisor = new NameMatchMethodPointcutAdvisor(ADVICE);
    private final FailureLog log = new FailureLog(RdmaListener.class);

    private TransactionalBatch(Call call, ListenerDefinition listener, ListenerOutcomes outcomes) {
        this.call = call;
        this.listener = listener;
        this.outcomes = outcomes;
        advisor.setMappedName(listener.method().getName());
    }

    /** The same call if the listener is not transactional. */
    static Call around(Call call, ListenerDefinition listener, ListenerOutcomes outcomes, BeanFactory beans) {
        Object bean = listener.bean();
        boolean woven = beans.containsBean(TransactionManagementConfigUtils.TRANSACTION_ASPECT_BEAN_NAME);
        boolean annotated = applies(new AnnotationTransactionAttributeSource(false), listener);
        if (!(annotated && (woven || AopUtils.isAopProxy(bean)))
                && !(bean instanceof Advised proxy && startsTransaction(proxy, listener))) {
            return call;
        }
        if (woven || !(bean instanceof Advised proxy) || proxy.isFrozen()) {
            throw new IllegalArgumentException(
                    "It is a transactional batch listener whose advice is woven, frozen or"
                            + " opaque, so its results cannot be checked before the commit. Use a TransactionTemplate inside it.");
        }
        if (endsAfterCommit(listener)) {
            throw new IllegalArgumentException("It is a transactional batch listener with an asynchronous result, which"
                    + " could fail after the commit. Return finished results, or start the transaction inside it.");
        }
        return new TransactionalBatch(call, listener, outcomes);
    }

    /** A reactive transaction spans a {@code Mono}, and with no elements there is only one outcome. */
    private static boolean endsAfterCommit(ListenerDefinition listener) {
        Class<?> returned = ListenerSignature.returnType(listener).toClass();
        return ListenerSignature.isAsync(ListenerSignature.resultType(listener).toClass())
                || CompletionStage.class.isAssignableFrom(returned)
                || (ListenerSignature.isAsync(returned)
                        && ListenerSignature.returnType(listener).getGeneric().toClass() != Void.class);
    }

    private static boolean startsTransaction(Advised proxy, ListenerDefinition listener) {
        return Arrays.stream(proxy.getAdvisors())
                .map(Advisor::getAdvice)
                .anyMatch(advice -> advice instanceof TransactionInterceptor interceptor
                        && applies(interceptor.getTransactionAttributeSource(), listener));
    }

    private static boolean applies(@Nullable TransactionAttributeSource source, ListenerDefinition listener) {
        return source != null && source.getTransactionAttribute(listener.method(), listener.beanType()) != null;
    }

    @Override
    public @Nullable Object run(List<@Nullable Object> payloads, List<RdmaDelivery> deliveries) throws Throwable {
        advise(listener.bean());
        BatchTransaction transaction = new BatchTransaction(deliveries, outcomes);
        CURRENT.set(transaction);
        Object outcome = null;
        try {
            outcome = transaction.resultsAfter(call.run(payloads, deliveries));
        } catch (Throwable e) {
            if (!transaction.isCommitted()) {
                throw e;
            }
            log.warn("Listener '%s' threw after its transaction was committed".formatted(listener.id()), e);
            outcome = transaction.resultsAfterLateException();
        } finally {
            CURRENT.remove();
            transaction.closeUnsent(payloads, outcome);
        }
        return outcome;
    }

    /** Advises the innermost proxy that starts the transaction. It is sought for each call, since a scope may replace it. */
    private boolean advise(@Nullable Object bean) throws Exception {
        if (!(bean instanceof Advised proxy)) {
            return false;
        }
        TargetSource source = proxy.getTargetSource();
        Object target = source.getTarget();
        try {
            if (advise(target)) {
                return true;
            }
        } finally {
            if (target != null && !source.isStatic()) {
                source.releaseTarget(target);
            }
        }
        synchronized (ADVICE) {
            if (proxy.indexOf(advisor) >= 0) {
                return true;
            }
            boolean starts = startsTransaction(proxy, listener);
            if (starts) {
                proxy.addAdvisor(advisor);
            }
            return starts;
        }
    }
}
