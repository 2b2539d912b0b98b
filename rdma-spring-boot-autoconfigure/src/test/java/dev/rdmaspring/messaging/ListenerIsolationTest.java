package dev.rdmaspring.messaging;

import static dev.rdmaspring.Apps.failureOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.AppenderBase;
import dev.rdmaspring.Apps;
import dev.rdmaspring.actuate.RdmaObservations;
import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.RdmaSendException;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import jakarta.validation.Valid;
import jakarta.validation.constraints.AssertTrue;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.i18n.LocaleContextHolder;
import org.springframework.core.retry.RetryPolicy;
import org.springframework.security.authentication.TestingAuthenticationToken;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import reactor.core.publisher.Mono;
import tools.jackson.core.JsonParser;
import tools.jackson.databind.DeserializationContext;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.annotation.JsonDeserialize;

/** What one call leaves behind or throws reaches neither another call nor the peer, and is found in the log. */
@Timeout(30)
class ListenerIsolationTest {
    private static final InheritableThreadLocal<String> INHERITED = new InheritableThreadLocal<>();
    private static final List<ILoggingEvent> LOG = new CopyOnWriteArrayList<>();

    /** Names the point at which a call is to fail. */
    @JsonDeserialize(using = Reader.class)
    public record Fault(String at) {
        void check(String point) {
            if (at.equals(point)) {
                throw new InternalError("hunter2");
            }
        }

        @AssertTrue
        boolean isValid() {
            check("validator");
            return true;
        }
    }

    static class Reader extends ValueDeserializer<Fault> {
        @Override
        public Fault deserialize(JsonParser parser, DeserializationContext context) {
            Fault fault = new Fault(context.readTree(parser).get("at").asString());
            fault.check("argument");
            return fault;
        }
    }

    public static class Result {
        private final Fault fault;

        Result(Fault fault) {
            this.fault = fault;
        }

        public int getValue() {
            fault.check("result");
            if (fault.at().equals("getter")) {
                throw new IllegalStateException("hunter2");
            }
            return 1;
        }
    }

    static class Unprintable extends RuntimeException {
        private static final long serialVersionUID = 1;

        @Override
        public String getMessage() {
            throw new IllegalStateException("hunter2");
        }
    }

    static class Shop {
        volatile String tracingFault = "";

        @Bean
        RdmaObservations observations() {
            ObservationRegistry registry = ObservationRegistry.create();
            registry.observationConfig().observationHandler(new ObservationHandler<RdmaObservations.ListenerContext>() {
                @Override
                public boolean supportsContext(Observation.Context context) {
                    return context instanceof RdmaObservations.ListenerContext;
                }

                @Override
                public void onStart(RdmaObservations.ListenerContext context) {
                    new Fault(tracingFault).check("start");
                }

                @Override
                public void onScopeOpened(RdmaObservations.ListenerContext context) {
                    new Fault(tracingFault).check("scope");
                    MDC.put("traceId", context.getCarrier().getOrDefault("trace", "none"));
                }

                @Override
                public void onScopeClosed(RdmaObservations.ListenerContext context) {
                    MDC.remove("traceId");
                }

                @Override
                public void onStop(RdmaObservations.ListenerContext context) {
                    new Fault(tracingFault).check("stop");
                }
            });
            return new RdmaObservations(registry);
        }

        @Bean
        RdmaErrorHandler faulty() {
            RetryPolicy policy = RetryPolicy.builder()
                    .predicate(failure -> {
                        if (failure instanceof ArithmeticException) {
                            throw new InternalError("hunter2");
                        }
                        return false;
                    })
                    .build();
            return RdmaErrorHandler.retrying(policy, failure -> {
                throw new InternalError("hunter2", failure.cause());
            });
        }

        @RdmaListener(endpoint = "shop", route = "plain")
        @RdmaListener(endpoint = "shop", route = "storm")
        @RdmaListener(endpoint = "shop", route = "handled", errorHandler = "faulty")
        Result plain(@Valid Fault fault) {
            fault.check("listener");
            switch (fault.at()) {
                case "policy" -> throw new ArithmeticException("hunter2");
                case "unprintable" -> throw new Unprintable();
                case "cycle" -> {
                    Exception inner = new Exception("hunter2");
                    RuntimeException outer = new RuntimeException("hunter2", inner);
                    inner.initCause(outer);
                    throw outer;
                }
                default -> {
                    return new Result(fault);
                }
            }
        }

        @RdmaListener(endpoint = "shop", route = "async", concurrency = "1")
        @RdmaListener(endpoint = "shop", route = "tracedAsync")
        CompletableFuture<Result> async(@Valid Fault fault) {
            CompletableFuture<Result> result = new CompletableFuture<>();
            Mono.delay(Duration.ofMillis(1)).subscribe(tick -> {
                try {
                    result.complete(plain(fault));
                } catch (RuntimeException | Error e) {
                    result.completeExceptionally(e);
                }
            });
            return result;
        }

        @RdmaListener(endpoint = "shop", route = "batch", batch = "4")
        @RdmaListener(endpoint = "shop", route = "tracedBatch", batch = "4", autoStartup = "false")
        List<Result> batch(@Valid List<Fault> faults) {
            return faults.stream().map(this::plain).toList();
        }

        @RdmaListener(endpoint = "shop", route = "context")
        Mono<String> context() {
            return Mono.delay(Duration.ofMillis(1))
                    .then(Mono.deferContextual(
                            context -> Mono.just(context.<Observation>get("micrometer.observation"))))
                    .map(observation -> observation.getContext().getName());
        }

        @RdmaListener(endpoint = "shop", route = "state")
        @RdmaListener(endpoint = "shop", route = "inlineState", dispatch = Dispatch.INLINE)
        String state() {
            String found = Arrays.asList(
                            SecurityContextHolder.getContext().getAuthentication(),
                            MDC.get("user"),
                            LocaleContextHolder.getLocaleContext(),
                            RequestContextHolder.getRequestAttributes() == null ? null : "request",
                            INHERITED.get())
                    .toString();
            SecurityContextHolder.getContext().setAuthentication(new TestingAuthenticationToken("ann", ""));
            MDC.put("user", "ann");
            LocaleContextHolder.setLocale(Locale.ITALY);
            RequestContextHolder.setRequestAttributes((RequestAttributes) Proxy.newProxyInstance(
                    getClass().getClassLoader(),
                    new Class<?>[] {RequestAttributes.class},
                    (proxy, method, all) -> null));
            return found;
        }

        @RdmaListener(endpoint = "shop", route = "batchState", batch = "1")
        List<String> batchState(List<String> texts) {
            return List.of(state());
        }
    }

    private static final AppenderBase<ILoggingEvent> APPENDER = new AppenderBase<>() {
        @Override
        protected void append(ILoggingEvent event) {
            event.prepareForDeferredProcessing();
            LOG.add(event);
        }
    };

    private static ConfigurableApplicationContext server;
    private static ConfigurableApplicationContext client;

    @BeforeAll
    static void start() {
        server = Apps.server(Shop.class);
        client = Apps.client(server, Apps.NoBeans.class);
        APPENDER.start();
        ((Logger) LoggerFactory.getLogger("dev.rdmaspring")).addAppender(APPENDER);
    }

    @AfterAll
    static void close() {
        ((Logger) LoggerFactory.getLogger("dev.rdmaspring")).detachAppender(APPENDER);
        client.close();
        server.close();
    }

    private static RdmaSender to(String route) {
        return client.getBean(RdmaTemplate.class).to("shop", route);
    }

    private static CompletableFuture<String> ask(RdmaSender sender, String fault) {
        return sender.request(Map.of("at", fault), String.class);
    }

    private static ILoggingEvent entryOf(RdmaSendException failure) {
        Matcher id = Pattern.compile("error id [0-9a-f]{12}").matcher(failure.getMessage());
        assertThat(id.find()).as(failure.getMessage()).isTrue();
        return LOG.stream()
                .filter(event -> event.getFormattedMessage().contains(id.group()))
                .findFirst()
                .orElseThrow();
    }

    @ParameterizedTest
    @ValueSource(strings = {"plain", "handled", "async", "batch"})
    void aFaultAtAnyPointFailsThatCallAndTellsThePeerOnlyAClassAndAnId(String route) {
        for (String fault :
                List.of("argument", "validator", "listener", "result", "getter", "policy", "unprintable", "cycle")) {
            RdmaSendException failure = failureOf(ask(to(route), fault));
            assertThat(failure).as(fault).hasMessageNotContaining("hunter2");
            assertThat(entryOf(failure).getThrowableProxy()).as(fault).isNotNull();
            assertThat(ask(to(route), "nowhere").join()).as(fault).isEqualTo("{\"value\":1}");
        }
    }

    @Test
    void everyIdOfAStormOfFailuresIsInTheLogWhichStaysShort() {
        List<RdmaSendException> failures =
                IntStream.range(0, 300)
                        .mapToObj(i -> ask(to("storm"), i < 299 ? "listener" : "policy"))
                        .toList()
                        .stream()
                        .map(Apps::failureOf)
                        .toList();
        assertThat(failures.stream().map(ListenerIsolationTest::entryOf).distinct())
                .hasSizeBetween(2, 22);
        assertThat(entryOf(failures.get(299)).getThrowableProxy().getClassName())
                .isEqualTo(ArithmeticException.class.getName());
    }

    @ParameterizedTest
    @CsvSource({"start, batch", "scope, plain", "scope, batch", "stop, async", "stop, batch"})
    void anErrorInTheTracingCostsOnlyTheTrace(String point, String route) {
        server.getBean(Shop.class).tracingFault = point;
        try {
            assertThat(ask(to(route), "nowhere").join()).isEqualTo("{\"value\":1}");
        } finally {
            server.getBean(Shop.class).tracingFault = "";
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"tracedAsync", "tracedBatch"})
    void theWarningForAFailureIsLoggedInItsTrace(String route) {
        var first = ask(to(route).header("trace", "one"), "listener");
        var second = ask(to(route).header("trace", "two"), "listener");
        IntStream.range(0, 3).forEach(i -> ask(to("plain"), "nowhere").join());
        server.getBean(RdmaListenerRegistry.class).container("shop." + route).start();
        assertThat(entryOf(failureOf(first)).getMDCPropertyMap()).containsEntry("traceId", "one");
        assertThat(entryOf(failureOf(second)).getMDCPropertyMap()).containsEntry("traceId", "two");
    }

    @Test
    void aMonoHasItsObservationInReactorsContext() {
        assertThat(to("context").request("", String.class).join()).isEqualTo("rdma.listener");
    }

    @ParameterizedTest
    @ValueSource(strings = {"state", "inlineState", "batchState"})
    void whatACallSetsByHandReachesNoOther(String route) {
        assertThat(statesOf(to(route))).containsOnly("[null, null, null, null, null]");
    }

    private static List<String> statesOf(RdmaSender sender) {
        return IntStream.range(0, 50).mapToObj(i -> sender.request("", String.class)).toList().stream()
                .map(CompletableFuture::join)
                .toList();
    }

    static class Virtual {
        @RdmaListener(endpoint = "shop", route = "inherited", autoStartup = "false")
        String inherited() {
            return INHERITED.get() + " " + Thread.currentThread().toString().startsWith("VirtualThread");
        }
    }

    @Test
    @EnabledForJreRange(min = JRE.JAVA_21)
    void aVirtualThreadInheritsNothingFromTheThreadThatStartsIt() {
        try (var virtual = Apps.server(Virtual.class, "spring.threads.virtual.enabled=true");
                var caller = Apps.client(virtual, Apps.NoBeans.class)) {
            var reply = caller.getBean(RdmaTemplate.class).request("shop", "inherited", "", String.class);
            await().until(() ->
                    virtual.getBean(RdmaEndpoints.class).get("shop").counters().messagesReceived() == 1);
            INHERITED.set("operator");
            virtual.getBean(RdmaListenerRegistry.class)
                    .container("shop.inherited")
                    .start();
            assertThat(reply.join()).isEqualTo("null true");
        } finally {
            INHERITED.remove();
        }
    }
}
