package dev.rdmaspring.benchmarks;

import dev.rdmaspring.benchmarks.Row.Bound;
import dev.rdmaspring.benchmarks.Row.Peer;
import java.io.IOException;
import java.util.List;

/** Streams of small one-way messages on sockets, beside Aeron. */
final class OneWayContests {
    private OneWayContests() {}

    static Contest engine() {
        Peer aeron = new Peer("Aeron UDP", "aeron.rate");
        return new Contest(
                "engine-stream",
                OneWayContests::runEngine,
                new Row(
                        "Engine, 64 B from an application's thread",
                        "messages/s",
                        "writer.rate",
                        Bound.AT_LEAST,
                        0.75,
                        aeron),
                new Row(
                        "Engine, 64 B from the loop's callbacks",
                        "messages/s",
                        "engine.rate",
                        Bound.AT_LEAST,
                        1,
                        aeron),
                new Row("Engine, allocated at both ends", "B/message", "engine.bytesPerMessage", Bound.BELOW, 1));
    }

    static Contest spring() {
        return new Contest(
                "spring-stream",
                OneWayContests::runSpring,
                new Row(
                        "Spring, 64 B from an application's thread",
                        "messages/s",
                        "spring.stream.rate",
                        Bound.AT_LEAST,
                        0.12,
                        new Peer("Aeron IPC", "ipc.rate")),
                new Row(
                        "Spring, allocated at both ends",
                        "B/message",
                        "spring.stream.bytesPerMessage",
                        Bound.AT_MOST,
                        400));
    }

    private static void runEngine(Plan plan, Samples samples) throws IOException, InterruptedException {
        try (Pair writer = new Pair("EngineEnd", EngineEnd.ADAPTIVE);
                Pair callbacks = new Pair("EngineEnd");
                Pair aeron = AeronEnd.pair()) {
            plan.warmUp(writer.rehearsal("writer", 3), callbacks.rehearsal("stream", 3), aeron.rehearsal("stream", 3));
            plan.interleave(List.of(
                    writer.turn("writer", plan.seconds(), samples, "writer"),
                    aeron.turn("stream", plan.seconds(), samples, "aeron"),
                    callbacks.turn("stream", plan.seconds(), samples, "engine")));
        }
    }

    private static void runSpring(Plan plan, Samples samples) throws IOException, InterruptedException {
        try (Pair spring = new Pair("SpringEnd");
                Pair aeron = AeronEnd.pair(AeronEnd.IPC)) {
            plan.warmUp(spring.rehearsal("stream", 3), spring.rehearsal("stream", 3), aeron.rehearsal("stream", 2));
            plan.interleave(List.of(
                    spring.turn("stream", plan.seconds(), samples, "spring.stream"),
                    aeron.turn("stream", plan.seconds(), samples, "ipc")));
        }
    }
}
