package dev.rdmaspring.messaging;

import dev.rdmaspring.messaging.internal.StreamShape;
import java.io.IOException;
import java.util.stream.Stream;
import org.springframework.aop.Advisor;
import org.springframework.aop.framework.Advised;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.interceptor.TransactionAttribute;
import org.springframework.transaction.interceptor.TransactionAttributeSource;
import org.springframework.transaction.interceptor.TransactionInterceptor;

/** Refuses a listener whose transaction does not fit its stream. Loaded only when Spring's transactions are present. */
final class TransactionalStreams {
    private TransactionalStreams() {}

    /** Throws {@link IllegalArgumentException} with the reason. */
    static void check(ListenerDefinition listener) {
        if (!(listener.bean() instanceof Advised proxy)) {
            return;
        }
        for (Advisor advisor : proxy.getAdvisors()) {
            TransactionAttributeSource source = advisor.getAdvice() instanceof TransactionInterceptor interceptor
                    ? interceptor.getTransactionAttributeSource()
                    : null;
            TransactionAttribute transaction =
                    source == null ? null : source.getTransactionAttribute(listener.method(), listener.beanType());
            if (transaction != null
                    && transaction.getPropagationBehavior() != TransactionDefinition.PROPAGATION_NOT_SUPPORTED) {
                check(listener, transaction);
            }
        }
    }

    private static void check(ListenerDefinition listener, TransactionAttribute transaction) {
        StreamShape result = StreamShape.of(ListenerSignature.valueType(listener));
        if (result == StreamShape.STREAM || result == StreamShape.INPUT_STREAM) {
            throw new IllegalArgumentException(
                    "Its result would be read after its transaction has ended, and on another thread. Return a List, or a Flux that has a transaction of its own.");
        }
        boolean throwsIo = Stream.of(listener.method().getExceptionTypes())
                .anyMatch(type -> type.isAssignableFrom(IOException.class));
        boolean readsBytes = listener.input() == StreamShape.INPUT_STREAM || listener.input() == StreamShape.RESOURCE;
        if (readsBytes && throwsIo && !transaction.rollbackOn(new IOException())) {
            throw new IllegalArgumentException(
                    "An upload that is cut short throws IOException, on which its transaction would commit. Add rollbackFor = IOException.class.");
        }
    }
}
