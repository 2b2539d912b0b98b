package dev.rdmaspring.actuate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.Apps;
import dev.rdmaspring.messaging.RdmaEndpoints;
import dev.rdmaspring.messaging.RdmaErrorHandler;
import dev.rdmaspring.messaging.RdmaListener;
import dev.rdmaspring.messaging.RdmaListenerFailure;
import dev.rdmaspring.messaging.RdmaTemplate;
import dev.rdmaspring.transport.Outcome;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.Bean;
import org.springframework.core.retry.RetryPolicy;

class ObservationsTest {
    static class Observed {
        final ObservationRegistry registry = ObservationRegistry.create();
        final List<Observation.Context> stopped = new CopyOnWriteArrayList<>();
        final CompletableFuture<String> result = new CompletableFuture<>();
        final List<Boolean> scoped = new CopyOnWriteArrayList<>();

        @Bean
        RdmaObservations observations() {
            registry.observationConfig().observationHandler(new ObservationHandler<>() {
                @Override
                public boolean supportsContext(Observation.Context context) {
                    return true;
                }

                @Override
                public void onStop(Observation.Context context) {
                    stopped.add(context);
                }
            });
            return new RdmaObservations(registry);
        }

        @Bean
        RdmaErrorHandler retrying() {
            return new RdmaErrorHandler() {
                @Override
                public RetryPolicy retryPolicy() {
                    return RetryPolicy.builder()
                            .maxRetries(1)
                            .delay(Duration.ZERO)
                            .build();
                }

                @Override
                public Object recover(RdmaListenerFailure failure) {
                    throw new IllegalStateException("gave up");
                }
            };
        }

        @RdmaListener(endpoint = "shop", route = "later")
        CompletableFuture<String> later() {
            scoped.add(registry.getCurrentObservation() != null);
            return result;
        }

        @RdmaListener(endpoint = "shop", route = "flaky", errorHandler = "retrying")
        void flaky() {
            scoped.add(registry.getCurrentObservation() != null);
            throw new ArithmeticException();
        }

        @RdmaListener(endpoint = "shop", route = "batch", batch = "8")
        List<String> batch(List<String> texts) {
            return texts;
        }
    }

    @Test
    void anObservationLastsUntilTheResultAndCancellingStillReachesTheEngine() {
        try (var server = Apps.server(Observed.class);
                var client = Apps.client(server, Observed.class)) {
            Observed listener = server.getBean(Observed.class);
            var reply =
                    client.getBean(RdmaTemplate.class).request("shop", "later", ByteBuffer.allocate(1), String.class);
            await().until(() -> listener.scoped.equals(List.of(true)));
            assertThat(listener.stopped).isEmpty();
            reply.cancel(false);
            await().until(() ->
                    client.getBean(RdmaEndpoints.class).get("shop").counters().sendFailures(Outcome.UNKNOWN) == 1);
            assertThat(client.getBean(Observed.class).stopped)
                    .singleElement()
                    .satisfies(context -> assertThat(
                                    context.getLowCardinalityKeyValue("outcome").getValue())
                            .isEqualTo("unknown"));
            await().until(() -> listener.stopped.size() == 1 && listener.result.isCancelled());
            assertThat(listener.stopped.get(0).getError()).isInstanceOf(CancellationException.class);
        }
    }

    @Test
    void retriesShareAnObservationAndEachMessageOfABatchHasItsOwn() {
        try (var server = Apps.server(Observed.class);
                var client = Apps.client(server, Apps.NoBeans.class)) {
            Observed listener = server.getBean(Observed.class);
            RdmaTemplate rdma = client.getBean(RdmaTemplate.class);
            Apps.failureOf(rdma.send("shop", "flaky", ""));
            await().until(() -> listener.stopped.size() == 1);
            assertThat(listener.scoped).containsExactly(true, true);
            assertThat(listener.stopped.get(0).getError()).hasMessage("gave up");

            IntStream.range(0, 20)
                    .mapToObj(i -> rdma.request("shop", "batch", "x", String.class))
                    .toList()
                    .forEach(reply -> assertThat(reply.join()).isEqualTo("x"));
            await().until(() -> listener.stopped.size() == 21);
        }
    }
}
