package dev.rdmaspring.benchmarks;

import dev.rdmaspring.benchmarks.Row.Bound;
import dev.rdmaspring.benchmarks.Row.Peer;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** Streams and topics on sockets, beside RSocket, gRPC, a bare socket and NATS. */
final class StreamContests {
    private static final List<Integer> SUBSCRIBERS = List.of(1, 10, 100);

    private StreamContests() {}

    static List<Contest> all() {
        return List.of(
                new Contest(
                        "items",
                        StreamContests::items,
                        new Row(
                                "Spring, a stream of 64 B items",
                                "items/s",
                                "items.rate",
                                Bound.AT_LEAST,
                                10,
                                new Peer("RSocket", "rsocket.items.rate"),
                                new Peer("gRPC", "grpc.items.rate"))),
                new Contest(
                        "file",
                        StreamContests::file,
                        new Row(
                                "Spring, a file of 1 GiB",
                                "MiB/s",
                                "file.rate",
                                Bound.AT_LEAST,
                                0.8,
                                new Peer("transferTo", "bare.file.rate"))),
                new Contest(
                        "topic",
                        StreamContests::topic,
                        SUBSCRIBERS.stream()
                                .map(count -> new Row(
                                        "Spring, a topic, subscribers: %d".formatted(count),
                                        "deliveries/s",
                                        "topic" + count + ".rate",
                                        Bound.AT_LEAST,
                                        2,
                                        new Peer("NATS", "nats" + count + ".rate")))
                                .toList()),
                new Contest(
                        "idle-streams",
                        StreamContests::idle,
                        new Row(
                                "10,000 idle streams, heap at both ends",
                                "B/stream",
                                "idle.streams.bytes",
                                Bound.BELOW,
                                2048),
                        new Row(
                                "10,000 idle streams, the busier end",
                                "% of a core",
                                "idle.streams.busier",
                                Bound.BELOW,
                                1)));
    }

    private static void items(Plan plan, Samples samples) throws IOException, InterruptedException {
        try (Pair ours = new Pair("StreamEnd");
                Pair rsocket = new Pair("RSocketEnd");
                Pair grpc = new Pair("GrpcEnd")) {
            plan.warmUp(ours.rehearsal("items", 2));
            for (Pair peer : List.of(rsocket, grpc)) {
                new Plan(0, 0, 4 * plan.warmUpSeconds()).warmUp(peer.rehearsal("items", 2));
            }
            plan.interleave(List.of(
                    rsocket.turn("items", plan.seconds(), samples, "rsocket.items"),
                    ours.turn("items", plan.seconds(), samples, "items"),
                    grpc.turn("items", plan.seconds(), samples, "grpc.items")));
        }
    }

    private static void file(Plan plan, Samples samples) throws IOException, InterruptedException {
        try (NumberedFile file = new NumberedFile(1024);
                Pair ours = new Pair("StreamEnd", file.option());
                Pair bare = new Pair("SocketFileEnd", file.option())) {
            plan.warmUp(ours.rehearsal("file", 1), bare.rehearsal("file", 1));
            plan.interleave(List.of(ours.turn("file", 1, samples, "file"), bare.turn("file", 1, samples, "bare.file")));
        }
    }

    private static void topic(Plan plan, Samples samples) throws IOException, InterruptedException {
        for (int count : SUBSCRIBERS) {
            try (Pair ours = new Pair("TopicEnd", "" + count);
                    Pair nats = new Pair("NatsEnd", "" + count)) {
                plan.warmUp(ours.rehearsal("publish", 2));
                plan.warmUp(nats.rehearsal("publish", 2));
                plan.interleave(List.of(
                        ours.turn("publish", plan.seconds(), samples, "topic" + count),
                        nats.turn("publish", plan.seconds(), samples, "nats" + count)));
            }
        }
    }

    private static void idle(Plan plan, Samples samples) throws IOException, InterruptedException {
        try (Pair ours = new Pair("StreamEnd")) {
            // The first ones load the classes, and grow the tables and pools.
            ours.run("open", StreamEnd.IDLE_STREAMS);
            ours.run("open", 0);
            double before = ours.heapBytes();
            ours.run("open", StreamEnd.IDLE_STREAMS);
            samples.add("idle.streams", Map.of("bytes", (ours.heapBytes() - before) / StreamEnd.IDLE_STREAMS));
            plan.warmUp(() -> ours.idle(2));
            plan.interleave(List.of(() -> samples.add("idle.streams", ours.idle(2 * plan.seconds()))));
        }
    }
}
