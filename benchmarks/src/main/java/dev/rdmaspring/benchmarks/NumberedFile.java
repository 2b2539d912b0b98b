package dev.rdmaspring.benchmarks;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.LongConsumer;
import java.util.stream.Stream;

/** A temporary file in which each MiB is a numbered payload, and the two ends' common work on it. */
final class NumberedFile implements AutoCloseable {
    private static final int MIB = 1 << 20;
    private static final String OPTION = "file=";

    private final Path path;

    NumberedFile(int mebibytes) throws IOException {
        path = Files.createTempFile("benchmark", null);
        byte[] part = new byte[MIB];
        try (OutputStream out = Files.newOutputStream(path)) {
            for (int i = 0; i < mebibytes; i++) {
                Numbered.fillPages(Numbered.view(part), i);
                out.write(part);
            }
        }
    }

    String option() {
        return OPTION + path;
    }

    static Path in(String[] arguments) {
        return Stream.of(arguments)
                .filter(argument -> argument.startsWith(OPTION))
                .map(argument -> Path.of(argument.substring(OPTION.length())))
                .findFirst()
                .orElseThrow();
    }

    /** Reads as an application does, into an array. */
    static void check(InputStream content, long mebibytes, Tally tally) throws IOException {
        byte[] part = new byte[MIB];
        for (long i = 0; i < mebibytes && content.readNBytes(part, 0, MIB) == MIB; i++) {
            tally.check(Numbered.view(part));
        }
    }

    /** The rate is in MiB a second. */
    static Map<String, Double> time(Path file, LongConsumer send) {
        long mebibytes = file.toFile().length() / MIB;
        long start = System.nanoTime();
        send.accept(mebibytes);
        return Map.of("messages", (double) mebibytes, "rate", mebibytes * 1e9 / (System.nanoTime() - start));
    }

    @Override
    public void close() throws IOException {
        Files.delete(path);
    }
}
