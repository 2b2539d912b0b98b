package dev.rdmaspring.actuate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.Apps;
import dev.rdmaspring.messaging.RdmaListener;
import dev.rdmaspring.messaging.RdmaTemplate;
import dev.rdmaspring.messaging.ReactiveRdmaSender;
import dev.rdmaspring.messaging.client.RdmaClientFactory;
import dev.rdmaspring.messaging.client.RdmaExchange;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.Bean;
import org.springframework.messaging.handler.annotation.Header;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.util.context.Context;

class ReactorTraceTest {
    static class Server {
        @RdmaListener(endpoint = "shop", route = "parent")
        String parent(@Header(defaultValue = "none") String parent) {
            return parent;
        }
    }

    /** Sends the name of each call's parent, as a tracer sends its id. */
    static class Traced implements ObservationHandler<RdmaObservations.RequestContext> {
        final ObservationRegistry registry = ObservationRegistry.create();

        @Bean
        RdmaObservations observations() {
            registry.observationConfig().observationHandler(this);
            return new RdmaObservations(registry);
        }

        @Override
        public boolean supportsContext(Observation.Context context) {
            return context instanceof RdmaObservations.RequestContext;
        }

        @Override
        public void onStart(RdmaObservations.RequestContext context) {
            if (context.getParentObservation() != null) {
                context.getCarrier()
                        .put(
                                "parent",
                                context.getParentObservation().getContextView().getName());
            }
        }
    }

    interface Client {
        @RdmaExchange(endpoint = "shop", route = "parent")
        Mono<String> parent();
    }

    @Test
    void eachSubscriptionContinuesTheTraceInItsContext() {
        try (var server = Apps.server(Server.class);
                var client = Apps.client(server, Traced.class)) {
            RdmaTemplate rdma = client.getBean(RdmaTemplate.class);
            ObservationRegistry registry = client.getBean(Traced.class).registry;
            rdma.send("shop", "parent", "").join();
            ReactiveRdmaSender sender = rdma.to("shop", "parent").reactive();

            for (Mono<String> call : List.of(
                    sender.request("", String.class),
                    sender.requestFromAll("", String.class).single().map(result -> result.value()),
                    new RdmaClientFactory(rdma).createClient(Client.class).parent())) {
                Observation http = Observation.start("http", registry);
                Mono<String> elsewhere = call.subscribeOn(Schedulers.single());
                assertThat(elsewhere
                                .contextWrite(Context.of("micrometer.observation", http))
                                .block(Duration.ofSeconds(10)))
                        .isEqualTo("http");
                assertThat(elsewhere.block(Duration.ofSeconds(10))).isEqualTo("none");
                http.stop();
            }
        }
    }
}
