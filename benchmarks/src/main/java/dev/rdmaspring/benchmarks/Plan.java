package dev.rdmaspring.benchmarks;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.util.List;

/** How long to measure. */
record Plan(int rounds, int seconds, int warmUpSeconds) {
    /** One contender's part of a round. */
    interface Turn {
        void take() throws IOException, InterruptedException;
    }

    /** The same plan with one round, for a count that the machine's speed does not move. */
    Plan once() {
        return new Plan(1, seconds, warmUpSeconds);
    }

    /** Runs the turns again and again, until the time for warming up is over. */
    void warmUp(Turn... turns) throws IOException, InterruptedException {
        for (long start = System.nanoTime(); System.nanoTime() - start < SECONDS.toNanos(warmUpSeconds); ) {
            for (Turn turn : turns) {
                turn.take();
            }
        }
    }

    /** Runs the rounds, every other one backwards, so that a drift in the machine's speed favours nobody. */
    void interleave(List<Turn> turns) throws IOException, InterruptedException {
        for (int round = 0; round < rounds; round++) {
            System.err.println("Round " + (round + 1) + " of " + rounds);
            for (int i = 0; i < turns.size(); i++) {
                turns.get(round % 2 == 0 ? i : turns.size() - 1 - i).take();
            }
        }
    }
}
