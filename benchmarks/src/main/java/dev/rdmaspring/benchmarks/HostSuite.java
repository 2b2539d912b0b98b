package dev.rdmaspring.benchmarks;

import dev.rdmaspring.benchmarks.Row.Bound;
import dev.rdmaspring.benchmarks.Row.Peer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The socket provider beside other transports, and the cost of our own code, at the host's full speed. */
final class HostSuite implements Suite {
    @Override
    public String caption() {
        return "On the host, over loopback or in memory. No RDMA is involved.";
    }

    @Override
    public List<Contest> contests() {
        return Stream.of(messages(), StreamContests.all(), TlsContests.all())
                .flatMap(List::stream)
                .toList();
    }

    private static List<Contest> messages() {
        return List.of(
                new Contest(
                        "spring",
                        HostSuite::spring,
                        new Row(
                                        "Spring, 64 B round trip",
                                        "us",
                                        "spring.median",
                                        Bound.AT_MOST,
                                        0.6,
                                        springPeers("", "median"))
                                .whereOnlyWeSpin(),
                        new Row(
                                        "Spring, 64 B round trip, p99",
                                        "us",
                                        "spring.p99",
                                        Bound.AT_MOST,
                                        1,
                                        springPeers("", "p99"))
                                .whereOnlyWeSpin(),
                        new Row(
                                        "Spring, 256 requests in flight",
                                        "requests/s",
                                        "spring.pipelined.rate",
                                        Bound.AT_LEAST,
                                        5,
                                        springPeers("", "pipelined.rate"))
                                .whereOnlyWeSpin(),
                        new Row("Spring, idle, the busier end", "% of a core", "idle.busier", Bound.BELOW, 1)),
                new Contest(
                        "inline",
                        HostSuite::inline,
                        new Row(
                                "Spring INLINE and busy, 64 B round trip",
                                "us",
                                "inline.median",
                                Bound.AT_MOST,
                                1.3,
                                new Peer("spinning socket", "socket.median"))),
                ServiceContest.contest(),
                OneWayContests.engine(),
                OneWayContests.spring(),
                CostContests.onHost());
    }

    static Peer[] springPeers(String prefix, String figure) {
        return new Peer[] {
            new Peer("RSocket", prefix + "rsocket." + figure), new Peer("gRPC", prefix + "grpc." + figure)
        };
    }

    private static void spring(Plan plan, Samples samples) throws IOException, InterruptedException {
        try (Pair spring = new Pair("SpringEnd")) {
            requests(plan, samples, "", spring);
            plan.interleave(List.of(() -> samples.add("idle", spring.idle(2 * plan.seconds()))));
        }
    }

    /** Round trips and pipelined requests, beside RSocket and gRPC with these options. The prefix begins the name of each series. */
    static void requests(Plan plan, Samples samples, String prefix, Pair spring, String... options)
            throws IOException, InterruptedException {
        try (Pair rsocket = new Pair("RSocketEnd", options);
                Pair grpc = new Pair("GrpcEnd", options)) {
            List<Plan.Turn> trips = new ArrayList<>();
            List<Plan.Turn> pipelines = new ArrayList<>();
            for (Map.Entry<String, Pair> each :
                    List.of(Map.entry("rsocket", rsocket), Map.entry("spring", spring), Map.entry("grpc", grpc))) {
                // The peers have far more code to compile, and on two cores the compiler competes with them.
                new Plan(0, 0, (each.getValue().equals(spring) ? 2 : 10) * plan.warmUpSeconds())
                        .warmUp(
                                each.getValue().rehearsal("roundTrip", 6),
                                each.getValue().rehearsal("pipelined", 4));
                trips.add(each.getValue().turn("roundTrip", plan.seconds(), samples, prefix + each.getKey()));
                pipelines.add(each.getValue()
                        .turn("pipelined", plan.seconds(), samples, prefix + each.getKey() + ".pipelined"));
            }
            plan.interleave(Stream.concat(trips.stream(), pipelines.stream()).toList());
        }
    }

    private static void inline(Plan plan, Samples samples) throws IOException, InterruptedException {
        try (Pair ours = new Pair("SpringEnd", "inline");
                Pair socket = new Pair("SocketEnd")) {
            plan.warmUp(ours.rehearsal("roundTrip", 4), socket.rehearsal("roundTrip", 2));
            plan.interleave(List.of(
                    ours.turn("roundTrip", plan.seconds(), samples, "inline"),
                    socket.turn("roundTrip", plan.seconds(), samples, "socket")));
        }
    }
}
