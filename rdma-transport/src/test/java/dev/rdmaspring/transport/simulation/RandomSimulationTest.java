package dev.rdmaspring.transport.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.OutputStream;
import java.io.PrintStream;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Runs the seeds that {@code -Dsimulation.seeds} names: one, such as 17, or a range, such as 0-99999. */
class RandomSimulationTest {
    private static final int MAX_SHOWN = 10;

    private final PrintStream log = System.err;

    @AfterEach
    void restoreLog() {
        System.setErr(log);
    }

    /** The faults of many runs would bury the build's output. */
    private static void silenceLog() {
        System.setErr(new PrintStream(OutputStream.nullOutputStream()));
    }

    @Test
    @Timeout(value = 60, unit = TimeUnit.MINUTES)
    void promisesHoldUnderRandomTrafficAndFaults() {
        runSeeds("0-499", seed -> new RandomRun(seed).run());
    }

    @Test
    @Timeout(value = 60, unit = TimeUnit.MINUTES)
    void ucAndUdKeepTheirPromisesUnderLoss() {
        runSeeds("0-199", seed -> new LossyRun(seed).run());
    }

    @Test
    @Timeout(value = 60, unit = TimeUnit.MINUTES)
    void streamsAndTopicsKeepTheirPromises() {
        runSeeds("0-199", seed -> new ChannelRun(seed).run());
    }

    private static void runSeeds(String usual, LongConsumer run) {
        String range = System.getProperty("simulation.seeds", usual);
        int dash = range.indexOf('-');
        long first = Long.parseLong(dash < 0 ? range : range.substring(0, dash));
        long last = Long.parseLong(range.substring(dash + 1));
        assertThat(last).as("the last seed").isGreaterThanOrEqualTo(first);
        if (last > first) {
            silenceLog();
        }
        List<AssertionError> failures = LongStream.rangeClosed(first, last)
                .parallel()
                .mapToObj(seed -> failureOf(seed, run))
                .filter(Objects::nonNull)
                .toList();
        if (!failures.isEmpty()) {
            List<String> some = failures.stream()
                    .limit(MAX_SHOWN)
                    .map(Throwable::getMessage)
                    .toList();
            throw new AssertionError(failures.size() + " seeds failed:\n" + String.join("\n", some), failures.get(0));
        }
    }

    private static AssertionError failureOf(long seed, LongConsumer run) {
        try {
            run.accept(seed);
            return null;
        } catch (AssertionError | RuntimeException e) {
            return new AssertionError("-Dsimulation.seeds=" + seed + ": " + e, e);
        }
    }

    @Test
    void sameSeedGivesTheSameRun() {
        silenceLog();
        for (long seed = 0; seed < 20; seed++) {
            assertThat(new RandomRun(seed).run())
                    .as("seed %d", seed)
                    .isEqualTo(new RandomRun(seed).run())
                    .isNotEqualTo(new RandomRun(seed + 1).run());
        }
    }
}
