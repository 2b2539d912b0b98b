package dev.rdmaspring.benchmarks;

import dev.rdmaspring.benchmarks.Row.Bound;
import dev.rdmaspring.benchmarks.Row.Peer;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;

/** Two processes in shared memory, beside Aeron IPC, UCX and bare sockets. */
final class ShmSuite implements Suite {
    private final Ucx ucx = Ucx.inSharedMemory();

    @Override
    public String caption() {
        return "On the host, in shared memory. No RDMA is involved."
                + (Ucx.isPresent() ? "" : "\nUCX is left out, since UCX_HOME is not set.");
    }

    @Override
    public List<Contest> contests() {
        return List.of(
                new Contest(
                        "shm-latency",
                        this::latency,
                        new Row(
                                "Engine, 64 B round trip",
                                "us",
                                "engine.roundTrip",
                                Bound.AT_MOST,
                                2,
                                new Peer("Aeron IPC", "aeron.roundTrip"),
                                new Peer("UCX tag_lat", "ucx.roundTrip"))),
                new Contest(
                        "shm-stream",
                        this::stream,
                        withUcx(
                                List.of(
                                        new Row(
                                                "Engine, 64 B from an application's thread",
                                                "messages/s",
                                                "writer.rate",
                                                Bound.AT_LEAST,
                                                0.5,
                                                new Peer("Aeron IPC", "ipc.rate")),
                                        new Row(
                                                "Spring, 64 B from an application's thread",
                                                "messages/s",
                                                "spring.stream.rate",
                                                Bound.AT_LEAST,
                                                0.2,
                                                new Peer("Aeron IPC", "ipc.rate"))),
                                new Row(
                                        "Engine, the same beside UCX",
                                        "messages/s",
                                        "writer.rate",
                                        Bound.AT_LEAST,
                                        1,
                                        new Peer("UCX tag_bw", "ucx.stream.rate")))),
                new Contest(
                        "shm-spring",
                        ShmSuite::spring,
                        new Row(
                                "Spring, 64 B round trip",
                                "us",
                                "spring.median",
                                Bound.AT_MOST,
                                0.25,
                                new Peer("spinning socket", "socket.median")),
                        new Row("Spring, idle, the busier end", "% of a core", "idle.busier", Bound.BELOW, 1)),
                new Contest(
                        "shm-large",
                        this::large,
                        withUcx(
                                List.of(new Row(
                                        "Spring, 1 MiB byte[]",
                                        "MiB/s",
                                        "arrays.rate",
                                        Bound.AT_LEAST,
                                        2,
                                        new Peer("bare socket", "socket.arrays.rate"))),
                                new Row(
                                        "Spring, 1 MiB RdmaBuffer",
                                        "MiB/s",
                                        "buffers.rate",
                                        Bound.AT_LEAST,
                                        1,
                                        new Peer("UCX tag_bw", "ucx.large.rate")))));
    }

    private static <T> List<T> withUcx(List<T> always, T besideUcx) {
        return Ucx.isPresent()
                ? Stream.concat(always.stream(), Stream.of(besideUcx)).toList()
                : always;
    }

    private void latency(Plan plan, Samples samples) throws IOException, InterruptedException {
        int seconds = plan.seconds();
        try (Pair engine = new Pair("EngineEnd", Site.SHM);
                Pair aeron = AeronEnd.pair(AeronEnd.IPC, AeronEnd.ECHO)) {
            plan.warmUp(engine.rehearsal("latency", 6), aeron.rehearsal("latency", 2));
            plan.interleave(withUcx(
                    List.of(
                            engine.turn("latency", seconds, samples, "engine"),
                            aeron.turn("latency", seconds, samples, "aeron")),
                    () -> samples.add("ucx", ucx.latency(seconds))));
        }
    }

    private void stream(Plan plan, Samples samples) throws IOException, InterruptedException {
        int seconds = plan.seconds();
        try (Pair writer = new Pair("EngineEnd", Site.SHM, EngineEnd.ADAPTIVE);
                Pair spring = new Pair("SpringEnd", Site.SHM);
                Pair aeron = AeronEnd.pair(AeronEnd.IPC)) {
            plan.warmUp(writer.rehearsal("writer", 5), spring.rehearsal("stream", 6), aeron.rehearsal("stream", 2));
            plan.interleave(withUcx(
                    List.of(
                            writer.turn("writer", seconds, samples, "writer"),
                            aeron.turn("stream", seconds, samples, "ipc"),
                            spring.turn("stream", seconds, samples, "spring.stream")),
                    () -> samples.add("ucx.stream", ucx.rate(seconds))));
        }
    }

    private static void spring(Plan plan, Samples samples) throws IOException, InterruptedException {
        int seconds = plan.seconds();
        try (Pair spring = new Pair("SpringEnd", Site.SHM);
                Pair socket = new Pair("SocketEnd")) {
            plan.warmUp(spring.rehearsal("roundTrip", 8), socket.rehearsal("roundTrip", 1));
            plan.interleave(List.of(
                    spring.turn("roundTrip", seconds, samples, "spring"),
                    socket.turn("roundTrip", seconds, samples, "socket")));
            plan.interleave(List.of(() -> samples.add("idle", spring.idle(2 * seconds))));
        }
    }

    private void large(Plan plan, Samples samples) throws IOException, InterruptedException {
        int seconds = plan.seconds();
        try (Pair spring = new Pair("SpringEnd", Site.SHM);
                Pair socket = new Pair("SocketStreamEnd")) {
            plan.warmUp(spring.rehearsal("buffers", 4), spring.rehearsal("arrays", 4), socket.rehearsal("arrays", 2));
            plan.interleave(withUcx(
                    List.of(
                            socket.turn("arrays", seconds, samples, "socket.arrays"),
                            spring.turn("arrays", seconds, samples, "arrays"),
                            spring.turn("buffers", seconds, samples, "buffers")),
                    () -> samples.add("ucx.large", ucx.bandwidth(seconds))));
        }
    }
}
