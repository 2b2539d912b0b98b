package dev.rdmaspring.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.Apps;
import dev.rdmaspring.messaging.RdmaListener;
import dev.rdmaspring.messaging.RdmaTemplate;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.Principal;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.ConfigurableApplicationContext;

/** Applications in JVMs of their own, with no web server and with optional libraries left off the class path. */
class BareApplicationTest {
    private static final String HEALTH = "spring-boot-(actuator|health)";
    private static final String METERS = "micrometer-(core|metrics|jakarta)";
    private static final String OTHERS = "jackson|reactor-|reactive-streams|validat";

    @TempDir
    Path directory;

    record Order(int id) {}

    static class Service {
        private final ConfigurableApplicationContext context;

        Service(ConfigurableApplicationContext context) {
            this.context = context;
        }

        @RdmaListener(endpoint = "shop", route = "echo")
        CompletableFuture<String> echo(String text, Optional<Principal> caller) {
            return CompletableFuture.completedFuture(text);
        }

        @RdmaListener(endpoint = "shop", route = "quit")
        void quit() {
            new Thread(context::close).start();
        }

        public static void main(String[] arguments) {
            var app = Apps.builder(Service.class).run(arguments);
            Thread main = Thread.currentThread();
            Thread reporter = new Thread(() -> {
                try {
                    main.join();
                    System.out.println("port " + Apps.port(app));
                    // Input ends when the test's JVM does, so no child outlives it.
                    System.in.transferTo(OutputStream.nullOutputStream());
                } catch (InterruptedException | IOException e) {
                    throw new IllegalStateException(e);
                }
                Runtime.getRuntime().halt(1);
            });
            reporter.setDaemon(true);
            reporter.start();
        }
    }

    static class Caller {
        public static void main(String[] arguments) {
            RdmaTemplate rdma = Apps.builder(Apps.NoBeans.class).run(arguments).getBean(RdmaTemplate.class);
            System.out.println("reply "
                    + rdma.request("shop", "echo", "hello", String.class).join());
            System.out.println("object "
                    + rdma.send("shop", "echo", new Order(1))
                            .handle((unused, error) -> error == null ? "sent" : error.getMessage())
                            .join());
        }
    }

    private Process start(Class<?> main, String absent, String argument) throws IOException {
        List<String> all = List.of(System.getProperty("java.class.path").split(File.pathSeparator, -1));
        Pattern pattern = Pattern.compile(absent);
        List<String> kept = all.stream()
                .filter(entry -> !pattern.matcher(new File(entry).getName()).find())
                .toList();
        assertThat(kept).hasSizeLessThan(all.size());
        return new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        String.join(File.pathSeparator, kept),
                        main.getName(),
                        argument)
                .redirectErrorStream(true)
                .redirectOutput(directory.resolve("log").toFile())
                .start();
    }

    private String output() throws IOException {
        return new String(Files.readAllBytes(directory.resolve("log")), StandardCharsets.UTF_8);
    }

    private void assertExits(Process process) throws Exception {
        assertThat(process.waitFor(50, TimeUnit.SECONDS)).as(output()).isTrue();
        assertThat(process.exitValue()).as(output()).isZero();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"spring-security|spring-web", "spring-security-(oauth2|config)", "spring-security-oauth2-jose"})
    void aListenerWithNoOptionalLibraryOutlivesMainUntilItsContextCloses(String security) throws Exception {
        Process service = start(
                Service.class,
                String.join("|", HEALTH, METERS, OTHERS, security),
                "--rdma.endpoints.shop.listen=127.0.0.1:0");
        try {
            Pattern ready = Pattern.compile("(?m)^port (\\d+)\\R");
            await().atMost(Duration.ofSeconds(50))
                    .until(() -> !service.isAlive() || ready.matcher(output()).find());
            Matcher port = ready.matcher(output());
            assertThat(port.find()).as(output()).isTrue();
            try (var client =
                    Apps.builder(Apps.NoBeans.class).run("--rdma.endpoints.shop.connect=127.0.0.1:" + port.group(1))) {
                RdmaTemplate rdma = client.getBean(RdmaTemplate.class);
                assertThat(rdma.request("shop", "echo", "hello", String.class).get())
                        .isEqualTo("hello");
                // With no bean that verifies tokens, the header is like any other.
                assertThat(rdma.to("shop", "echo")
                                .header("authorization", "Bearer unknown")
                                .request("again", String.class)
                                .get())
                        .isEqualTo("again");
                rdma.send("shop", "quit", "").get();
                assertExits(service);
            }
        } finally {
            service.destroyForcibly();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {HEALTH, METERS, OTHERS})
    void aCallerThatLacksALibraryWorksAndExitsWhenMainEnds(String absent) throws Exception {
        // The caller exits without a word, and the server would wait for it to resume.
        try (var server = Apps.server(Service.class, "rdma.endpoints.shop.resume-window=100ms")) {
            Process caller =
                    start(Caller.class, absent, "--rdma.endpoints.shop.connect=127.0.0.1:" + Apps.port(server));
            try {
                assertExits(caller);
            } finally {
                caller.destroyForcibly();
            }
            assertThat(output())
                    .contains("reply hello")
                    .containsPattern(absent.equals(OTHERS) ? "object Cannot convert.*(?i:jackson)" : "object sent");
        }
    }
}
