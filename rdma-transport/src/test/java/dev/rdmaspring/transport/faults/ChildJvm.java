package dev.rdmaspring.transport.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** A main class of these tests in a process of its own. It shares our standard error. */
public final class ChildJvm implements AutoCloseable {
    private final Process process;

    /** The launcher, such as {@code setpriv}, must replace itself with the JVM. */
    public ChildJvm(List<String> launcher, Class<?> main, String... arguments) throws IOException {
        List<String> command = new ArrayList<>(launcher);
        command.addAll(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-XX:-UsePerfData",
                "-Xmx256m",
                "-Djna.tmpdir=/dev/shm",
                "-cp",
                System.getProperty("java.class.path"),
                main.getName()));
        command.addAll(List.of(arguments));
        process = new ProcessBuilder(command)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
    }

    /** The next line of its output. */
    public String readLine() {
        String line = CompletableFuture.supplyAsync(
                        () -> process.inputReader().lines().findFirst().orElse(""))
                .orTimeout(150, TimeUnit.SECONDS)
                .join();
        assertThat(line).as("the child's answer; its errors are above").isNotEmpty();
        return line;
    }

    public Lab.Fault frozen() {
        return Lab.stage("kill -STOP " + process.pid(), "kill -CONT " + process.pid());
    }

    /** Sends SIGKILL. */
    void kill() {
        process.destroyForcibly().onExit().orTimeout(60, TimeUnit.SECONDS).join();
    }

    @Override
    public void close() {
        kill();
    }
}
