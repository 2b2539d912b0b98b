package dev.rdmaspring.benchmarks;

import dev.rdmaspring.benchmarks.Row.Bound;
import dev.rdmaspring.benchmarks.Row.Peer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** What a service sees: two applications that both listen and call, with requests back to back and at a fixed rate. */
final class ServiceContest {
    private ServiceContest() {}

    static Contest contest() {
        return new Contest(
                "service",
                ServiceContest::run,
                row("Services, back to back, p50", "mutual.median", 0.6),
                row("Services, back to back, p99", "mutual.p99", 1),
                row("Services, 1,000 requests/s, p50", "paced.median", 1),
                row("Services, 1,000 requests/s, p90", "paced.p90", 1),
                row("Services, 1,000 requests/s, p99", "paced.p99", 1),
                row("Services, 1,000 requests/s, p99.9", "paced.p999", 1));
    }

    private static Row row(String title, String figure, double target) {
        return new Row(
                        title,
                        "us",
                        "spring." + figure,
                        Bound.AT_MOST,
                        target,
                        new Peer("RSocket", "rsocket." + figure),
                        new Peer("gRPC", "grpc." + figure))
                .whereOnlyWeSpin();
    }

    private static void run(Plan plan, Samples samples) throws IOException, InterruptedException {
        try (Pair spring = mutual("SpringEnd");
                Pair rsocket = mutual("RSocketEnd");
                Pair grpc = mutual("GrpcEnd")) {
            List<Plan.Turn> turns = new ArrayList<>();
            for (Map.Entry<String, Pair> each :
                    List.of(Map.entry("rsocket", rsocket), Map.entry("spring", spring), Map.entry("grpc", grpc))) {
                Pair pair = each.getValue();
                pair.callBack("roundTrip", 1);
                // The peers have far more code to compile, and on two cores the compiler competes with them.
                Plan warmUp = new Plan(0, 0, (pair.equals(spring) ? 3 : 10) * plan.warmUpSeconds());
                pair.settle(warmUp, pair.rehearsal("roundTrip", 3));
                pair.rehearsal("paced", 1).take();
                turns.add(pair.turn("roundTrip", plan.seconds(), samples, each.getKey() + ".mutual"));
                // The 99.9th percentile needs some thousands of requests.
                turns.add(pair.turn("paced", 3 * plan.seconds(), samples, each.getKey() + ".paced"));
            }
            plan.interleave(turns);
        }
    }

    /** The server starts first and must know where it will call, so the client's port is chosen here. */
    private static Pair mutual(String simpleClassName) throws IOException, InterruptedException {
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        return new Pair(simpleClassName, Role.CLIENT_PORT + port);
    }
}
