package dev.rdmaspring.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.Apps;
import dev.rdmaspring.actuate.internal.RdmaHealthContributor;
import dev.rdmaspring.messaging.RdmaListener;
import dev.rdmaspring.messaging.RdmaTemplate;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaSendException;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.actuate.context.properties.ConfigurationPropertiesReportEndpoint;
import org.springframework.boot.actuate.endpoint.SanitizingFunction;
import org.springframework.boot.actuate.endpoint.Show;
import org.springframework.boot.actuate.env.EnvironmentEndpoint;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.health.contributor.CompositeHealthContributor;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.logging.LoggingSystem;
import org.springframework.context.ApplicationContext;
import tools.jackson.databind.json.JsonMapper;

class SecretTest {
    private static final String KEY = "rdma.endpoints.shop.secret";
    /** Part of every secret here. */
    private static final String MARK = "hunter";

    private static final List<String> LOGGERS = List.of(
            "dev.rdmaspring",
            "org.springframework.core.env",
            "org.springframework.util",
            "org.springframework.boot.context.properties",
            "org.springframework.boot.diagnostics");
    private static final String[] VERBOSE =
            LOGGERS.stream().map(name -> "logging.level." + name + "=TRACE").toArray(String[]::new);

    private final PrintStream console = System.out;
    private final ByteArrayOutputStream output = new ByteArrayOutputStream();

    @BeforeEach
    void capture() {
        System.setOut(new PrintStream(output, true, StandardCharsets.UTF_8));
    }

    @AfterEach
    void restore() {
        System.setOut(console);
        LOGGERS.forEach(name -> LoggingSystem.get(getClass().getClassLoader()).setLogLevel(name, null));
    }

    static class Echo {
        @RdmaListener(endpoint = "shop")
        String echo(String text) {
            return text;
        }
    }

    @Test
    void admitsOnlyItsHoldersAndShowsInNoLogFailureOrHealth() {
        try (var server = Apps.builder(Echo.class)
                        .properties(VERBOSE)
                        .properties(
                                "rdma.endpoints.shop.listen=127.0.0.1:0",
                                KEY + "[0]=hunter-old-0123456789",
                                KEY + "[1]=hunter-new-0123456789")
                        .run();
                var friend = Apps.client(server, Apps.NoBeans.class, KEY + "=hunter-new-0123456789");
                var stranger = Apps.client(
                        server,
                        Apps.NoBeans.class,
                        KEY + "=hunter-other-0123456789",
                        "rdma.endpoints.shop.request-timeout=300ms")) {
            assertThat(friend.getBean(RdmaTemplate.class)
                            .request("shop", "a", "hi", String.class)
                            .join())
                    .isEqualTo("hi");
            await().until(() -> health(stranger).contains("secret"));
            RdmaSendException refusal =
                    Apps.failureOf(stranger.getBean(RdmaTemplate.class).send("shop", "a", ""));

            assertThat(refusal.outcome()).isEqualTo(Outcome.NOT_SENT);
            assertThat(health(server)).contains("authenticated=true");
            assertThat(List.of(
                                    refusal,
                                    String.valueOf(refusal.failure()),
                                    health(server),
                                    health(friend),
                                    health(stranger),
                                    server.getBean(RdmaEndpoint.class).settings(),
                                    server.getBean(RdmaEndpoint.class).status(),
                                    RdmaBinder.bind(new RdmaKeys(server.getEnvironment())))
                            .toString())
                    .doesNotContain(MARK);
        }
        assertThat(output.toString(StandardCharsets.UTF_8))
                .contains("DEBUG", "Connected to")
                .doesNotContain(MARK);
    }

    private static String health(ApplicationContext context) {
        var endpoints = (CompositeHealthContributor)
                context.getBean(RdmaHealthContributor.class).getContributor("endpoints");
        return ((HealthIndicator) endpoints.getContributor("shop")).health().toString();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "rdma.endpoints.shop.secrte=hunter",
                "rdma.endpoints.shop.secrets[0]=hunter",
                "rdma.endpoints.secret=hunter",
                "rdma.secret=hunter",
                KEY + ":hunter",
                KEY + ".hunter=2",
                KEY + "[0].hunter=2",
                KEY + "=hunter,2",
                KEY + "=hunter${unset}",
                KEY + "=hunter${" + KEY + "}",
                KEY + "=hunter-number-0001,hunter-number-0002,hunter-number-0003,hunter-number-0004,hunter-number-0005"
            })
    void aMistakeIsReportedWithoutTheValue(String argument) {
        Throwable failure = catchThrowable(() -> Apps.builder(Apps.NoBeans.class)
                .properties(VERBOSE)
                .properties("rdma.endpoints.shop.listen=127.0.0.1:0")
                .run("--" + argument)
                .close());

        // With DEBUG on, the report includes the stack trace.
        assertThat(failure).isNotNull();
        assertThat(output.toString(StandardCharsets.UTF_8))
                .contains("APPLICATION FAILED TO START", "RdmaStartupException: rdma.")
                .doesNotContain(MARK);
    }

    @EnableConfigurationProperties(RdmaProperties.class)
    static class BindsTheProperties {}

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void actuatorHidesItEvenWhenToldToShowValues(boolean enabled) {
        try (var app = Apps.builder(BindsTheProperties.class)
                .properties(
                        "rdma.enabled=" + enabled,
                        KEY + "=hunter-overridden",
                        "VAULT_KEY=hunter-indirect-0123456789",
                        "launch.command=app --token=hunter-direct-0123456789",
                        "rdma.endpoints.shop.listen=127.0.0.1:0")
                .run(
                        "--" + KEY + "[0]=hunter-direct-0123456789",
                        "--" + KEY + "[1]=${VAULT_KEY}",
                        "--spring.application.json={\"rdma\":{\"endpoints\":{\"shop\":{\"secret\":\"hunter\\u002djson\"}}}}")) {
            var functions = app.getBeanProvider(SanitizingFunction.class)
                    .orderedStream()
                    .toList();
            var env = new EnvironmentEndpoint(app.getEnvironment(), functions, Show.ALWAYS);
            var configprops = new ConfigurationPropertiesReportEndpoint(functions, Show.ALWAYS);
            configprops.setApplicationContext(app);

            assertThat(List.of(env.environment(null), configprops.configurationProperties()))
                    .map(JsonMapper.shared()::writeValueAsString)
                    .allSatisfy(json -> assertThat(json)
                            .contains("127.0.0.1:0", "secret", "******")
                            .doesNotContain(MARK));
        }
    }
}
