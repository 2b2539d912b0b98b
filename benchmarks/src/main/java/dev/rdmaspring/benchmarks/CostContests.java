package dev.rdmaspring.benchmarks;

import dev.rdmaspring.benchmarks.Row.Bound;
import dev.rdmaspring.benchmarks.Row.Peer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** What our own code costs in time, copies and heap. Both ends are in one process, so these are quick. */
final class CostContests {
    private CostContests() {}

    static Contest onHost() {
        List<Row> rows = new ArrayList<>(List.of(
                new Row("Engine, added to a round trip", "us", "cost.engine", Bound.AT_MOST, 0.5),
                new Row("Spring INLINE, added to a round trip", "us", "cost.spring", Bound.AT_MOST, 2),
                new Row("Native calls, a lone message", "calls", "cost.callsAlone", Bound.AT_MOST, 3),
                new Row("Native calls, in a stream", "calls/message", "cost.callsInStream", Bound.AT_MOST, 0.1)));
        rows.addAll(copyRows("simulated"));
        rows.addAll(List.of(
                heapRow("simulated"),
                heapRow("sockets"),
                shareRow("64 KiB", "small"),
                shareRow("1 MiB", "medium"),
                shareRow("16 MiB", "large"),
                new Row(
                        "Processor time, 1 MiB RdmaBuffer, free transfers",
                        "ms/GiB",
                        "free.ours",
                        Bound.AT_MOST,
                        0.1,
                        new Peer("memcpy", "free.memcpy"))));
        return new Contest(
                "cost",
                (plan, samples) -> {
                    time(plan, samples);
                    memory(plan, samples, "simulated", "copies", "heap");
                    memory(plan, samples, "sockets", "heap");
                    fastLink(plan, samples);
                },
                rows);
    }

    static Contest inLab() {
        return new Contest("copies", CostContests::copiesOnVerbs, copyRows("verbs"));
    }

    private static List<Row> copyRows(String provider) {
        String title = "Copies, " + provider + ", ";
        return List.of(
                new Row(title + "RdmaBuffer of 64 KiB to 8 MiB", "B/B", provider + ".buffer", Bound.AT_MOST, 0),
                new Row(title + "byte[] of 64 B to 8 MiB", "B/B", provider + ".array", Bound.AT_MOST, 2),
                new Row(title + "byte[] with a header", "B/B", provider + ".headed", Bound.AT_MOST, 2));
    }

    private static Row heapRow(String provider) {
        return new Row(
                "Heap, " + provider + ", 8 MiB RdmaBuffer", "KiB/message", provider + ".heapKiB", Bound.BELOW, 16);
    }

    private static Row shareRow(String words, String series) {
        return new Row(
                "Simulated 400 Gbit/s link, " + words + " RdmaBuffer", "share", "link." + series, Bound.AT_LEAST, 0.9);
    }

    private static void time(Plan plan, Samples samples) throws IOException, InterruptedException {
        try (Child both = new Child("SoftwareCost", List.of())) {
            both.awaitReady();
            plan.warmUp(() -> both.ask("cost", 1));
            plan.interleave(List.of(() -> samples.add("cost", both.ask("cost", plan.seconds()))));
        }
    }

    private static void memory(Plan plan, Samples samples, String provider, String... commands)
            throws IOException, InterruptedException {
        try (Child both = new Child("MemoryCost", List.of(provider))) {
            both.awaitReady();
            // The first messages load classes, which takes heap.
            both.ask("heap", 0);
            List<Plan.Turn> turns = new ArrayList<>();
            for (String command : commands) {
                turns.add(() -> samples.add(provider, both.ask(command, 0)));
            }
            plan.interleave(turns);
        }
    }

    private static void copiesOnVerbs(Plan plan, Samples samples) throws IOException, InterruptedException {
        try (Child both = new Child("MemoryCost", List.of(Site.LAB, "-XX:TieredStopAtLevel=1"))) {
            both.awaitReady();
            plan.once().interleave(LabSuite.overTheWire(List.of(() -> samples.add("verbs", both.ask("copies", 0)))));
        }
    }

    private static void fastLink(Plan plan, Samples samples) throws IOException, InterruptedException {
        try (Child both = new Child("FastLink", List.of())) {
            both.awaitReady();
            // Virtual time gives the same figure in every round.
            samples.add("link", both.ask("shares", 0));
            plan.warmUp(() -> both.ask("free", 2));
            plan.interleave(List.of(() -> samples.add("free", both.ask("free", plan.seconds()))));
        }
    }
}
