package dev.rdmaspring.benchmarks;

import java.io.IOException;
import java.nio.file.Path;

/** Runs a suite and saves its samples. Arguments: suite, rounds, seconds a turn, seconds of warm-up, file, pattern of the contests. */
public final class Measure {
    private Measure() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        Runtime.getRuntime().addShutdownHook(new Thread(Measure::endChildren));
        Plan plan = new Plan(Integer.parseInt(args[1]), Integer.parseInt(args[2]), Integer.parseInt(args[3]));
        Samples samples = new Samples();
        for (Contest contest : Suite.named(args[0]).contests()) {
            if (contest.name().matches(args[5])) {
                System.err.println("== " + contest.name());
                long start = System.nanoTime();
                samples.addAll(attempt(contest, plan));
                System.err.printf("== %s took %.0f s%n", contest.name(), (System.nanoTime() - start) / 1e9);
                samples.save(Path.of(args[4]));
            }
        }
    }

    /** The lab's emulator now and then runs an instruction that the JIT is halfway through patching, which kills that JVM. */
    private static Samples attempt(Contest contest, Plan plan) throws IOException, InterruptedException {
        for (int tries = 1; ; tries++) {
            Samples samples = new Samples();
            try {
                contest.body().run(plan, samples);
                return samples;
            } catch (Child.Crash e) {
                endChildren();
                if (tries == 3) {
                    throw e;
                }
                System.err.println(e.getMessage() + " Starting the contest again.");
            }
        }
    }

    private static void endChildren() {
        ProcessHandle.current().children().forEach(ProcessHandle::destroyForcibly);
    }
}
