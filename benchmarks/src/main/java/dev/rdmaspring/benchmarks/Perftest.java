package dev.rdmaspring.benchmarks;

import java.io.IOException;
import java.util.List;
import java.util.Map;

/** Runs perftest's programs from rxe0 to rxe1, with their defaults but for size and length. */
final class Perftest {
    // About a second's worth in the lab. With --duration, perftest gives no median latency.
    private static final int ROUND_TRIPS = 5_000;
    private static final int MESSAGES = 12_000;

    private static final int MEBIBYTES = 30;
    private static final int LEAST_ITERATIONS = 5;

    private int port = 18515;

    /** One-way microseconds. */
    Map<String, Double> latency(int seconds) throws IOException, InterruptedException {
        // Columns: bytes, iterations, min, max, typical, average, deviation, 99%, 99.9%.
        String[] row = run("ib_send_lat", Numbered.SIZE, ROUND_TRIPS * seconds);
        return Map.of("median", Double.valueOf(row[4]), "p99", Double.valueOf(row[7]));
    }

    /** Messages a second. */
    Map<String, Double> rate(int seconds) throws IOException, InterruptedException {
        // Columns: bytes, iterations, peak MB/s, average MB/s, millions of messages a second.
        return Map.of(
                "rate", Double.parseDouble(run("ib_send_bw --noPeak", Numbered.SIZE, MESSAGES * seconds)[4]) * 1e6);
    }

    /** MiB a second in messages of that many MiB, from ib_send_bw, ib_read_bw or ib_write_bw. */
    Map<String, Double> bandwidth(String program, int mebibytes, int seconds) throws IOException, InterruptedException {
        int iterations = Math.max(LEAST_ITERATIONS, MEBIBYTES * seconds / mebibytes);
        return Map.of("rate", Double.valueOf(run(program + " --noPeak", mebibytes << 20, iterations)[3]));
    }

    private String[] run(String program, int size, int iterations) throws IOException, InterruptedException {
        String common = "%s -F -x 1 -s %d -n %d -p %d -d ".formatted(program, size, iterations, ++port);
        Tool server = Tool.pinned(true, List.of((common + "rxe1").split(" ")));
        server.awaitListening(port);
        // The address serves only to exchange queue pair numbers. The devices decide the path.
        String output = Tool.pinned(false, List.of((common + "rxe0 127.0.0.1").split(" ")))
                .output();
        server.output();
        return output.lines()
                .map(line -> line.strip().split("\\s+"))
                .filter(row -> row.length > 4 && row[0].equals(Integer.toString(size)))
                .findFirst()
                .orElseThrow(() -> new IOException(program + " printed no result:\n" + output));
    }
}
