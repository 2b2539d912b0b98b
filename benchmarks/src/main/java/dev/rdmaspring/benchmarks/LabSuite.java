package dev.rdmaspring.benchmarks;

import dev.rdmaspring.benchmarks.Row.Bound;
import dev.rdmaspring.benchmarks.Row.Peer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The engine and Spring on verbs, beside perftest and UCX. Runs inside the lab. */
final class LabSuite implements Suite {
    private final Perftest perftest = new Perftest();
    private final Ucx ucx = Ucx.inLab();

    @Override
    public String caption() {
        return "In the lab, on Soft-RoCE. Its processor is emulated, so these figures say nothing about hardware.\nOur rate comes from packing many messages into one SEND, where perftest and UCX post one each."
                + (Ucx.isPresent() ? "" : "\nUCX is left out, since UCX_HOME is not set.");
    }

    @Override
    public List<Contest> contests() {
        Peer[] rates = {new Peer("ib_send_bw", "perftest.stream.rate"), new Peer("UCX tag_bw", "ucx.stream.rate")};
        return List.of(
                new Contest(
                        "latency",
                        this::latency,
                        new Row(
                                "Engine, 64 B one way",
                                "us",
                                "engine.latency.median",
                                Bound.AT_MOST,
                                Runtime.version().feature() >= 22 ? 1.15 : 1.3,
                                new Peer("ib_send_lat", "perftest.latency.median"),
                                new Peer("UCX tag_lat", "ucx.latency.median"))),
                new Contest(
                        "small",
                        this::small,
                        new Row("Engine, 64 B rate", "messages/s", "engine.stream.rate", Bound.AT_LEAST, 10, rates),
                        new Row(
                                "Engine, 64 B rate, packing off",
                                "messages/s",
                                "engine.unpacked.rate",
                                Bound.AT_LEAST,
                                0.8,
                                rates)),
                new Contest(
                        "large",
                        this::large,
                        new Row(
                                "Engine, 1 MiB messages",
                                "MiB/s",
                                "engine.large.rate",
                                Bound.AT_LEAST,
                                0.9,
                                new Peer("ib_send_bw", "perftest.large.rate")),
                        new Row(
                                "Region reads of 1 MiB",
                                "MiB/s",
                                "engine.read.rate",
                                Bound.AT_LEAST,
                                0.9,
                                new Peer("ib_read_bw", "perftest.read.rate")),
                        new Row(
                                "Region writes of 1 MiB",
                                "MiB/s",
                                "engine.write.rate",
                                Bound.AT_LEAST,
                                0.9,
                                new Peer("ib_write_bw", "perftest.write.rate"))),
                new Contest(
                        "spring",
                        this::spring,
                        new Row(
                                "Spring, 64 B rate",
                                "messages/s",
                                "spring.stream.rate",
                                Bound.AT_LEAST,
                                3,
                                new Peer("ib_send_bw", "perftest.beside.rate"),
                                new Peer("UCX tag_bw", "ucx.beside.rate"))),
                new Contest("rendezvous", this::rendezvous, rendezvousRow(1), rendezvousRow(16)),
                new Contest(
                        "file",
                        this::file,
                        new Row(
                                "Spring, a file of 256 MiB",
                                "MiB/s",
                                "file.rate",
                                Bound.AT_LEAST,
                                0.9,
                                new Peer("ib_read_bw", "perftest.file.rate"))),
                CostContests.inLab(),
                new Contest(
                        "pinned",
                        LabSuite::pinned,
                        new Row(
                                "Pinned for 1,000 peers, default settings",
                                "MiB",
                                "pinned.server.pinnedMiB",
                                Bound.AT_MOST,
                                64)));
    }

    private static Row rendezvousRow(int mebibytes) {
        return new Row(
                "Engine, RdmaBuffer messages of " + mebibytes + " MiB",
                "MiB/s",
                "engine.buffers" + mebibytes + ".rate",
                Bound.AT_LEAST,
                0.95,
                new Peer("ib_read_bw", "perftest.buffers" + mebibytes + ".rate"));
    }

    private void latency(Plan plan, Samples samples) throws IOException, InterruptedException {
        int seconds = plan.seconds();
        try (Pair engine = new Pair("EngineEnd", Site.LAB)) {
            engine.settle(plan, engine.rehearsal("latency", 15));
            List<Plan.Turn> turns = new ArrayList<>(List.of(
                    () -> samples.add("perftest.latency", perftest.latency(seconds)),
                    engine.turn("latency", seconds, samples, "engine.latency")));
            if (Ucx.isPresent()) {
                turns.add(() -> samples.add("ucx.latency", ucx.latency(seconds)));
            }
            plan.interleave(overTheWire(turns));
        }
    }

    private void small(Plan plan, Samples samples) throws IOException, InterruptedException {
        int seconds = plan.seconds();
        try (Pair engine = new Pair("EngineEnd", Site.LAB)) {
            // Alternating lets the compiler see every workload before it settles.
            engine.settle(plan, engine.rehearsal("stream", 3), engine.rehearsal("unpacked", 6));
            List<Plan.Turn> turns = new ArrayList<>(List.of(
                    engine.turn("stream", seconds, samples, "engine.stream"),
                    engine.turn("unpacked", seconds, samples, "engine.unpacked"),
                    () -> samples.add("perftest.stream", perftest.rate(seconds))));
            if (Ucx.isPresent()) {
                turns.add(() -> samples.add("ucx.stream", ucx.rate(seconds)));
            }
            plan.interleave(overTheWire(turns));
        }
    }

    private void large(Plan plan, Samples samples) throws IOException, InterruptedException {
        // One second holds so few of these that it would measure their start, which perftest keeps off its clock.
        int seconds = 4 * plan.seconds();
        try (Pair engine = new Pair("EngineEnd", Site.LAB)) {
            engine.settle(
                    plan, engine.rehearsal("large", 10), engine.rehearsal("read", 1), engine.rehearsal("write", 1));
            List<Plan.Turn> turns = new ArrayList<>();
            for (String kind : List.of("large", "read", "write")) {
                turns.add(engine.turn(kind, seconds, samples, "engine." + kind));
                turns.add(() -> samples.add(
                        "perftest." + kind,
                        perftest.bandwidth("ib_" + kind.replace("large", "send") + "_bw", 1, seconds)));
            }
            plan.interleave(overTheWire(turns));
        }
    }

    private void rendezvous(Plan plan, Samples samples) throws IOException, InterruptedException {
        try (Pair engine = new Pair("EngineEnd", Site.LAB)) {
            engine.settle(plan, engine.rehearsal("buffers1", 4));
            List<Plan.Turn> turns = new ArrayList<>();
            for (int mebibytes : List.of(1, 16)) {
                String name = "buffers" + mebibytes;
                turns.add(engine.turn(name, 2 * plan.seconds(), samples, "engine." + name));
                // Reads run at about twice the rate that perftest's counts are sized for, so the two turns last alike.
                turns.add(() -> samples.add(
                        "perftest." + name, perftest.bandwidth("ib_read_bw", mebibytes, 4 * plan.seconds())));
            }
            plan.interleave(overTheWire(turns));
        }
    }

    private void file(Plan plan, Samples samples) throws IOException, InterruptedException {
        try (NumberedFile file = new NumberedFile(256);
                Pair spring = new Pair("StreamEnd", Site.LAB, file.option())) {
            spring.settle(plan, spring.rehearsal("file", 1));
            plan.interleave(overTheWire(List.of(
                    spring.turn("file", 1, samples, "file"),
                    () -> samples.add("perftest.file", perftest.bandwidth("ib_read_bw", 1, 8)))));
        }
    }

    /** No speed is measured, so the ends need neither a warm-up nor the optimising compiler. */
    private static void pinned(Plan plan, Samples samples) throws IOException, InterruptedException {
        try (Pair crowd = new Pair(
                "CrowdEnd",
                Site.LAB,
                CrowdEnd.LARGEST,
                CrowdEnd.DEFAULTS,
                "-XX:TieredStopAtLevel=1",
                "-XX:MaxDirectMemorySize=1500m")) {
            plan.once().interleave(overTheWire(List.of(crowd.turn("trickle1000", plan.seconds(), samples, "pinned"))));
        }
    }

    private void spring(Plan plan, Samples samples) throws IOException, InterruptedException {
        int seconds = plan.seconds();
        try (Pair spring = new Pair("SpringEnd", Site.LAB)) {
            spring.settle(plan, spring.rehearsal("stream", 10));
            List<Plan.Turn> turns = new ArrayList<>(List.of(
                    () -> samples.add("perftest.beside", perftest.rate(seconds)),
                    spring.turn("stream", seconds, samples, "spring.stream")));
            if (Ucx.isPresent()) {
                turns.add(() -> samples.add("ucx.beside", ucx.rate(seconds)));
            }
            plan.interleave(overTheWire(turns));
        }
    }

    /** Fails a turn whose traffic looped back inside one device. */
    static List<Plan.Turn> overTheWire(List<Plan.Turn> turns) {
        return turns.stream()
                .<Plan.Turn>map(turn -> () -> {
                    long before = packets();
                    turn.take();
                    long packets = packets() - before;
                    if (packets < 100) {
                        throw new IOException(
                                "Only " + packets + " packets reached eth-a, so the traffic did not cross the wire.");
                    }
                })
                .toList();
    }

    private static long packets() throws IOException {
        return Long.parseLong(Files.readString(Path.of("/sys/class/net/eth-a/statistics/rx_packets"))
                .strip());
    }
}
