package dev.rdmaspring.benchmarks;

import dev.rdmaspring.benchmarks.Row.Bound;
import dev.rdmaspring.benchmarks.Row.Peer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The engine with many connections, and with messages and backlogs of ten times the usual size. */
record ScaleSuite(boolean lab) implements Suite {
    private static final String DIRECT_MEMORY = "-XX:MaxDirectMemorySize=512m";

    @Override
    public String caption() {
        return lab
                ? "In the lab, on Soft-RoCE with an emulated processor. These figures say nothing about hardware."
                : "On the host, over loopback TCP.";
    }

    @Override
    public List<Contest> contests() {
        Row rate = new Row(
                "1,000 connections, 256 in flight on each",
                "messages/s",
                "crowd1000.rate",
                Bound.AT_LEAST,
                0.5,
                Stream.of(1, 10, 100)
                        .map(size -> new Peer("over " + size + ":", "crowd" + size + ".rate"))
                        .toArray(Peer[]::new));
        Row trickle = new Row(
                "1,000 connections, 4 in flight on each",
                "messages/s",
                "trickle.rate",
                Bound.AT_LEAST,
                0.8,
                new Peer("bare sockets", "sockets.rate"));
        if (lab) {
            return List.of(
                    new Contest("lab-crowd", this::crowd, rate), new Contest("lab-trickle", this::trickle, trickle));
        }
        return List.of(
                new Contest(
                        "crowd",
                        this::crowd,
                        rate,
                        new Row("Server of 1,111 idle connections", "% of a core", "idle.server", Bound.BELOW, 5)),
                new Contest("trickle", this::trickle, trickle),
                new Contest(
                        "size",
                        ScaleSuite::size,
                        new Row(
                                "Messages of 160 MiB",
                                "MiB/s",
                                "huge.rate",
                                Bound.AT_LEAST,
                                1,
                                new Peer("of 16 MiB:", "usual.rate")),
                        new Row(
                                "Their sender's allocation",
                                "B/B",
                                "huge.allocatedPerByte",
                                Bound.AT_MOST,
                                1,
                                new Peer("of 16 MiB:", "usual.allocatedPerByte")),
                        new Row(
                                "Backlog of 300,000",
                                "ns/message",
                                "hugeBacklog.nanosPerMessage",
                                Bound.AT_MOST,
                                1,
                                new Peer("of 30,000:", "backlog.nanosPerMessage")),
                        new Row(
                                "Its share of max-pending",
                                "B/message",
                                "hugeBacklog.queuedPerMessage",
                                Bound.AT_MOST,
                                1,
                                new Peer("of 30,000:", "backlog.queuedPerMessage"))));
    }

    private String site() {
        return lab ? Site.LAB : "host";
    }

    private void trickle(Plan plan, Samples samples) throws IOException, InterruptedException {
        try (Pair ours = new Pair("CrowdEnd", site(), CrowdEnd.LARGEST, DIRECT_MEMORY);
                Pair sockets = new Pair("SocketCrowdEnd", site())) {
            plan.warmUp(ours.rehearsal("trickle1000", 4), sockets.rehearsal("trickle", 2));
            List<Plan.Turn> own = List.of(ours.turn("trickle1000", plan.seconds(), samples, "trickle"));
            List<Plan.Turn> turns = new ArrayList<>(lab ? LabSuite.overTheWire(own) : own);
            turns.add(sockets.turn("trickle", plan.seconds(), samples, "sockets"));
            plan.interleave(turns);
        }
    }

    private void crowd(Plan plan, Samples samples) throws IOException, InterruptedException {
        try (Pair pair = new Pair("CrowdEnd", site(), DIRECT_MEMORY)) {
            plan.warmUp(CrowdEnd.SIZES.stream()
                    .map(size -> pair.rehearsal("stream" + size, 2))
                    .toArray(Plan.Turn[]::new));
            // It takes a moment to fill a crowd's windows, and to empty them.
            int seconds = 2 * plan.seconds();
            List<Plan.Turn> turns = CrowdEnd.SIZES.stream()
                    .map(size -> pair.turn("stream" + size, seconds, samples, "crowd" + size))
                    .toList();
            plan.interleave(lab ? LabSuite.overTheWire(turns) : turns);
            if (!lab) {
                plan.interleave(List.of(() -> samples.add("idle", pair.idle(2 * plan.seconds()))));
            }
        }
    }

    private static void size(Plan plan, Samples samples) throws IOException, InterruptedException {
        try (Pair pair = new Pair("EngineEnd", EngineEnd.ROOMY, "-Xms3g", "-XX:+AlwaysPreTouch")) {
            plan.warmUp(
                    pair.rehearsal("usual", 2),
                    pair.rehearsal("huge", 2),
                    () -> pair.run("hugeBacklog", 1),
                    () -> pair.run("backlog", 1));
            plan.interleave(Stream.of("usual", "huge", "backlog", "hugeBacklog")
                    .map(name -> pair.turn(name, plan.seconds(), samples, name))
                    .toList());
        }
    }
}
