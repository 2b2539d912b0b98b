package dev.rdmaspring.benchmarks;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A server and its client, each in a process of its own. Both are stopped between turns, so that they slow nobody. */
final class Pair implements AutoCloseable {
    private final Child server;
    private final Child client;

    /** Starts the class twice, with "server" or "client", the server's port, and the options. */
    Pair(String simpleClassName, String... options) throws IOException, InterruptedException {
        server = new Child(
                simpleClassName,
                Stream.concat(Stream.of("server", "0"), Stream.of(options)).toList());
        String port = Integer.toString((int) Child.figure(server.awaitReady(), "port"));
        client = new Child(
                simpleClassName,
                Stream.concat(Stream.of("client", port), Stream.of(options)).toList());
        client.awaitReady();
        signal("STOP");
    }

    /** A turn that records a workload's figures under this name. */
    Plan.Turn turn(String workload, int seconds, Samples samples, String name) {
        return () -> samples.add(name, run(workload, seconds));
    }

    /** A turn that only shows them. */
    Plan.Turn rehearsal(String workload, int seconds) {
        return () -> {
            Map<String, Double> figures = run(workload, seconds);
            System.err.printf("Warming up %s: %.1f%n", workload, figures.getOrDefault("rate", figures.get("median")));
        };
    }

    /** Rehearses until neither end's compiler works for more than a twentieth of the time, or the plan's time is over. */
    void settle(Plan plan, Plan.Turn... rehearsals) throws IOException, InterruptedException {
        long start = System.nanoTime();
        for (double share = 1;
                share > 0.05 && System.nanoTime() - start < TimeUnit.SECONDS.toNanos(plan.warmUpSeconds()); ) {
            double[] before = compilingMillis();
            long began = System.nanoTime();
            for (Plan.Turn rehearsal : rehearsals) {
                rehearsal.take();
            }
            double[] after = compilingMillis();
            share = Math.max(after[0] - before[0], after[1] - before[1]) * 1e6 / (System.nanoTime() - began);
            System.err.printf("Compiling: %.0f%% of the time%n", 100 * share);
        }
    }

    private double[] compilingMillis() throws IOException, InterruptedException {
        signal("CONT");
        double[] millis = {
            Child.figure(server.ask("processor", 0), "compilingMillis"),
            Child.figure(client.ask("processor", 0), "compilingMillis")
        };
        signal("STOP");
        return millis;
    }

    /** Has the client run a workload, checks that the server got all of it, and adds the bytes that both allocated. */
    Map<String, Double> run(String workload, int seconds) throws IOException, InterruptedException {
        return run(client, server, workload, seconds);
    }

    /** As {@link #run(String, int)} in the other direction, for ends that both listen and call. */
    void callBack(String workload, int seconds) throws IOException, InterruptedException {
        run(server, client, workload, seconds);
    }

    private Map<String, Double> run(Child caller, Child listener, String workload, int seconds)
            throws IOException, InterruptedException {
        signal("CONT");
        listener.ask("tally", 0);
        Map<String, Double> figures = new HashMap<>(caller.ask(workload, seconds));
        Map<String, Double> tally = listener.ask("tally", 0);
        signal("STOP");
        tally.forEach((name, value) -> figures.put("server." + name, value));
        Double sent = figures.get("messages");
        // One-sided operations send none, and the client checks the memory itself.
        if (sent != null) {
            double arrived = Child.figure(tally, "messages");
            if (sent == 0 || sent != arrived) {
                throw new IOException(
                        "%s sent %.0f messages, and %.0f arrived whole.".formatted(workload, sent, arrived));
            }
            Double allocated = figures.get("allocated");
            if (allocated != null) {
                figures.put("bytesPerMessage", (allocated + Child.figure(tally, "allocated")) / sent);
            }
        }
        return figures;
    }

    /** The share of a core, in percent, that each end takes while connected and left alone. */
    Map<String, Double> idle(int seconds) throws IOException, InterruptedException {
        signal("CONT");
        // Timers that fell due while it was stopped are not part of being idle.
        Thread.sleep(200);
        double[] before = {processorNanos(server), processorNanos(client)};
        long start = System.nanoTime();
        Thread.sleep(1000L * seconds);
        double percent = 100.0 / (System.nanoTime() - start);
        double ofServer = (processorNanos(server) - before[0]) * percent;
        double ofClient = (processorNanos(client) - before[1]) * percent;
        signal("STOP");
        return Map.of("server", ofServer, "busier", Math.max(ofServer, ofClient));
    }

    /** The live heap of both ends together. */
    double heapBytes() throws IOException, InterruptedException {
        signal("CONT");
        double bytes = Child.figure(client.ask("heap", 0), "bytes") + Child.figure(server.ask("heap", 0), "bytes");
        signal("STOP");
        return bytes;
    }

    private static double processorNanos(Child end) throws IOException, InterruptedException {
        return Child.figure(end.ask("processor", 0), "nanos");
    }

    private void signal(String name) throws IOException, InterruptedException {
        new Tool("sh", "-c", "kill -%s %d %d".formatted(name, server.pid(), client.pid())).output();
    }

    @Override
    public void close() throws IOException {
        try (server;
                client) {
            signal("CONT");
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
