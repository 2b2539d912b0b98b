package dev.rdmaspring.messaging;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.Apps;
import dev.rdmaspring.transport.RdmaSendException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.retry.RetryPolicy;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.interceptor.TransactionAspectSupport;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

@Timeout(30)
class TransactionalBatchTest {
    /** A store for one transaction at a time. */
    @SuppressWarnings("serial")
    static class Store extends AbstractPlatformTransactionManager {
        final List<String> written = new CopyOnWriteArrayList<>();
        final List<String> committed = new CopyOnWriteArrayList<>();

        @Override
        protected Object doGetTransaction() {
            return written;
        }

        @Override
        protected void doBegin(Object transaction, TransactionDefinition definition) {
            written.clear();
        }

        @Override
        protected void doCommit(DefaultTransactionStatus status) {
            committed.addAll(written);
        }

        @Override
        protected void doRollback(DefaultTransactionStatus status) {
            written.clear();
        }
    }

    public static class Unwritable {
        public int getValue() {
            throw new IllegalStateException();
        }
    }

    interface Poster<T> {
        List<Object> post(List<T> entries) throws IOException;

        String postOne(T entry);
    }

    static class Ledger implements Poster<String> {
        private final Store store;

        Ledger(Store store) {
            this.store = store;
        }

        @Override
        @Transactional
        @RdmaListener(endpoint = "shop", route = "one")
        public String postOne(String entry) {
            return entry + " " + TransactionSynchronizationManager.isActualTransactionActive();
        }

        @Override
        @Transactional
        @RdmaListener(endpoint = "shop", route = "post", batch = "3")
        @RdmaListener(endpoint = "shop", route = "retried", batch = "3", errorHandler = "choosy")
        public List<Object> post(List<String> entries) throws IOException {
            store.written.addAll(entries);
            List<Object> results = new ArrayList<>();
            for (String entry : entries) {
                switch (entry) {
                    case "refused" -> results.add(new RdmaListenerException("NO", "No."));
                    case "exception" -> results.add(new IllegalStateException());
                    case "checked" -> throw new IOException();
                    case "missing" -> {}
                    case "unwritable" -> results.add(new Unwritable());
                    case "huge" -> results.add(new byte[100_000]);
                    case "unfinished" -> results.add(new CompletableFuture<>());
                    case "failedFuture" -> results.add(CompletableFuture.failedFuture(new IllegalStateException()));
                    case "future" -> results.add(CompletableFuture.completedFuture("ok"));
                    default -> results.add("ok");
                }
            }
            if (entries.contains("rollbackOnly")) {
                TransactionAspectSupport.currentTransactionStatus().setRollbackOnly();
            }
            if (entries.contains("afterCommit")) {
                TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                    @Override
                    public void afterCommit() {
                        throw new IllegalStateException();
                    }
                });
            }
            return results;
        }
    }

    static class Beans {
        @Bean
        Store store() {
            return new Store();
        }

        @Bean
        Ledger ledger(Store store) {
            return new Ledger(store);
        }

        @Bean
        RdmaErrorHandler choosy() {
            return RdmaErrorHandler.retrying(
                    RetryPolicy.builder().includes(ArithmeticException.class).build());
        }
    }

    @EnableTransactionManagement(proxyTargetClass = true)
    static class ClassProxies extends Beans {}

    @EnableTransactionManagement
    static class InterfaceProxies extends Beans {}

    private record Pair(ConfigurableApplicationContext server, ConfigurableApplicationContext client) {
        static Pair of(Class<?> beans) {
            var server = Apps.server(beans, "spring.aop.auto=false", "rdma.endpoints.shop.max-message-size=64KB");
            return new Pair(server, Apps.client(server, Apps.NoBeans.class));
        }

        /** Sends one batch, and describes each outcome. */
        String post(String route, String middle) {
            RdmaListenerContainer container =
                    server.getBean(RdmaListenerRegistry.class).container("shop." + route);
            container.pause();
            server.getBean(Store.class).committed.clear();
            long before = received();
            List<String> entries = List.of("first", middle, "last");
            List<CompletableFuture<String>> calls = entries.stream()
                    .map(entry -> client.getBean(RdmaTemplate.class).request("shop", route, entry, String.class))
                    .toList();
            await().pollInterval(Duration.ofMillis(1)).until(() -> received() == before + 3);
            // The count rises just before a message is queued, so let the loop finish its pass.
            client.getBean(RdmaTemplate.class).send("shop", "one", "").join();
            container.resume();
            List<String> outcomes = calls.stream()
                    .map(call -> call.handle((reply, failure) -> failure == null ? reply : nameOf(Apps.failureOf(call)))
                            .join())
                    .toList();
            assertThat(server.getBean(Store.class).committed)
                    .isEqualTo(Stream.of(0, 1, 2)
                            .filter(i -> !calls.get(i).isCompletedExceptionally())
                            .map(entries::get)
                            .toList());
            return String.join(" ", outcomes);
        }

        private long received() {
            return server.getBean(RdmaEndpoints.class).get("shop").counters().messagesReceived();
        }

        private static String nameOf(RdmaSendException failure) {
            return failure.errorCode() != null
                    ? failure.errorCode()
                    : failure.reason().name();
        }
    }

    private static List<Pair> pairs;

    @BeforeAll
    static void start() {
        pairs = List.of(Pair.of(ClassProxies.class), Pair.of(InterfaceProxies.class));
    }

    @AfterAll
    static void close() {
        for (Pair pair : pairs) {
            pair.client.close();
            pair.server.close();
        }
    }

    @ParameterizedTest
    @CsvSource({
        "post, fine, ok ok ok",
        "post, future, ok ok ok",
        "post, afterCommit, ok ok ok",
        "post, refused, ROLLED_BACK NO ROLLED_BACK",
        "post, exception, ROLLED_BACK LISTENER ROLLED_BACK",
        "post, failedFuture, ROLLED_BACK LISTENER ROLLED_BACK",
        "post, unfinished, ROLLED_BACK UNFINISHED ROLLED_BACK",
        "post, unwritable, ROLLED_BACK CONVERSION ROLLED_BACK",
        "post, huge, ROLLED_BACK TOO_LARGE ROLLED_BACK",
        "post, rollbackOnly, ROLLED_BACK ROLLED_BACK ROLLED_BACK",
        "post, missing, BATCH_SIZE BATCH_SIZE BATCH_SIZE",
        "post, checked, LISTENER LISTENER LISTENER",
        "retried, refused, ok NO ok",
        "retried, exception, ok LISTENER ok",
        "retried, rollbackOnly, ok ROLLED_BACK ok"
    })
    void exactlyTheCommittedMessagesSucceed(String route, String middle, String outcomes) {
        pairs.forEach(pair -> assertThat(pair.post(route, middle)).isEqualTo(outcomes));
    }

    @Test
    void aListenerIsCalledThroughTheGenericInterfaceOfEitherKindOfProxy() {
        assertThat(pairs.get(1).server.getBean("ledger")).isNotInstanceOf(Ledger.class);
        for (Pair pair : pairs) {
            assertThat(pair.client
                            .getBean(RdmaTemplate.class)
                            .request("shop", "one", "x", String.class)
                            .join())
                    .isEqualTo("x true");
        }
    }

    @Test
    void otherCallersOfTheBeanAreNotAffected() throws IOException {
        Pair pair = pairs.get(0);
        pair.post("post", "refused");
        pair.server.getBean(Ledger.class).post(List.of("refused"));
        assertThat(pair.server.getBean(Store.class).committed).containsExactly("refused");
    }
}
