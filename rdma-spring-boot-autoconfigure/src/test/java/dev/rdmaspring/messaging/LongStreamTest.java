package dev.rdmaspring.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.Apps;
import dev.rdmaspring.ChildServer;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** More bytes than an int counts, between two JVMs that could not hold a thirtieth of them. */
class LongStreamTest {
    private static final long LENGTH = 4L << 30;

    static class Listener {
        @RdmaListener(endpoint = "shop", route = "sum")
        String sum(InputStream content) throws IOException {
            return sumOf(content);
        }
    }

    private static String sumOf(InputStream content) throws IOException {
        CRC32C sum = new CRC32C();
        byte[] part = new byte[1 << 16];
        long length = 0;
        for (int count; (count = content.read(part)) >= 0; length += count) {
            sum.update(part, 0, count);
        }
        return length + " " + sum.getValue();
    }

    /** Sends the file to the port, and prints the answer. */
    public static void main(String[] arguments) {
        try (var client = Apps.builder(Apps.NoBeans.class)
                .properties("rdma.endpoints.shop.connect=127.0.0.1:" + arguments[1])
                .run()) {
            System.out.println("answer "
                    + client.getBean(RdmaTemplate.class)
                            .request("shop", "sum", Path.of(arguments[0]), String.class)
                            .join());
        }
    }

    @Test
    @Timeout(120)
    void fourGibibytesTravelBetweenHeapsOf128Megabytes(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("sparse");
        try (RandomAccessFile out = new RandomAccessFile(file.toFile(), "rw")) {
            for (long at = LENGTH - Long.BYTES; at > 0; at -= 10_000_019) {
                out.seek(at);
                out.writeLong(at);
            }
        }

        try (ChildServer server = new ChildServer(folder, Listener.class, "-Xmx128m");
                InputStream content = Files.newInputStream(file)) {
            Process client = new ProcessBuilder(
                            Path.of(System.getProperty("java.home"), "bin", "java")
                                    .toString(),
                            "-Xmx128m",
                            "-XX:TieredStopAtLevel=1",
                            "-cp",
                            System.getProperty("java.class.path"),
                            getClass().getName(),
                            file.toString(),
                            "" + server.address().getPort())
                    .redirectErrorStream(true)
                    .start();
            try {
                String expected = sumOf(content);
                assertThat(expected).startsWith(LENGTH + " ");
                assertThat(client.inputReader().lines().toList()).contains("answer " + expected);
            } finally {
                client.destroyForcibly();
            }
        }
    }
}
