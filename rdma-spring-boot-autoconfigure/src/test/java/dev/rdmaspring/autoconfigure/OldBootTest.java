package dev.rdmaspring.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.Apps;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs an application whose Boot says that it is version 3. */
class OldBootTest {
    public static final class Application {
        public static void main(String[] arguments) {
            Apps.builder(Apps.NoBeans.class).run().close();
        }
    }

    @Test
    void startUpSaysWhichVersionIsNeeded(@TempDir Path directory) throws Exception {
        Path source = Files.writeString(directory.resolve("SpringBootVersion.java"), """
                package org.springframework.boot;
                public final class SpringBootVersion {
                    public static String getVersion() { return "3.5.7"; }
                }
                """);
        assertThat(ToolProvider.getSystemJavaCompiler()
                        .run(null, null, null, "-proc:none", "-d", directory.toString(), source.toString()))
                .isZero();
        Path log = directory.resolve("log");
        Process process = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        directory + File.pathSeparator + System.getProperty("java.class.path"),
                        Application.class.getName())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        try {
            assertThat(process.waitFor(50, TimeUnit.SECONDS)).isTrue();
        } finally {
            process.destroyForcibly();
        }

        assertThat(log)
                .content()
                .containsSubsequence(
                        "APPLICATION FAILED TO START",
                        "needs Spring Boot 4.0 or later, and this application runs on Spring Boot 3.5.7");
        assertThat(process.exitValue()).isEqualTo(1);
    }
}
