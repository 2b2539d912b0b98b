package dev.rdmaspring.benchmarks;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Runs {@code ucx_perftest} from rxe0 to rxe1 or in shared memory, if {@code UCX_HOME} names an installation. */
final class Ucx {
    private static final String HOME = System.getenv().getOrDefault("UCX_HOME", "");
    private final boolean shared;

    /** About how many times as many iterations fit a second as in the lab. */
    private final int speed;

    private int port = 19515;

    private Ucx(boolean shared, int speed) {
        this.shared = shared;
        this.speed = speed;
    }

    static Ucx inLab() {
        return new Ucx(false, 1);
    }

    static Ucx inSharedMemory() {
        return new Ucx(true, 400);
    }

    static boolean isPresent() {
        return !HOME.isEmpty();
    }

    /** Microseconds, one way and there and back. */
    Map<String, Double> latency(int seconds) throws IOException, InterruptedException {
        // Columns: iterations; latency as median, average, overall; bandwidth and rate, each as average and overall.
        double oneWay = Double.parseDouble(run("tag_lat", Numbered.SIZE, 5_000 * speed * seconds)[1]);
        return Map.of("median", oneWay, "roundTrip", 2 * oneWay);
    }

    /** Messages a second. */
    Map<String, Double> rate(int seconds) throws IOException, InterruptedException {
        return Map.of("rate", Double.valueOf(run("tag_bw", Numbered.SIZE, 12_000 * speed * seconds)[7]));
    }

    /** Messages of 1 MiB a second. */
    Map<String, Double> bandwidth(int seconds) throws IOException, InterruptedException {
        return Map.of("rate", Double.valueOf(run("tag_bw", 1 << 20, 25 * speed * seconds)[7]));
    }

    private String[] run(String test, int size, int iterations) throws IOException, InterruptedException {
        Tool server = start("rxe1", "-p " + ++port);
        server.awaitListening(port);
        String output = start(
                        "rxe0",
                        "127.0.0.1 -p %d -t %s -s %d -n %d -w 500 -f -v".formatted(port, test, size, iterations))
                .output();
        server.output();
        return output.lines()
                .map(line -> line.strip().split("\\s*,\\s*"))
                .filter(row -> row.length > 7 && row[0].equals(Integer.toString(iterations)))
                .findFirst()
                .orElseThrow(() -> new IOException("ucx_perftest printed no result:\n" + output));
    }

    private Tool start(String device, String arguments) throws IOException {
        List<String> command = new ArrayList<>(
                shared
                        ? List.of("env", "UCX_TLS=shm,self")
                        : List.of(
                                "env",
                                "UCX_TLS=rc_verbs,ud_verbs",
                                "UCX_IB_GID_INDEX=1",
                                "UCX_MODULES=ib",
                                "UCX_NET_DEVICES=" + device + ":1"));
        command.add(HOME + "/bin/ucx_perftest");
        command.addAll(List.of(arguments.split(" ", -1)));
        return Tool.pinned(device.equals("rxe1"), command);
    }
}
