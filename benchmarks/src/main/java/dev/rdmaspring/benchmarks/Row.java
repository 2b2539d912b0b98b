package dev.rdmaspring.benchmarks;

import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A line of a table: our series beside the best of its peers'.
 *
 * @param target bounds the median of the rounds' ratios, or our own median when there is no peer
 * @param onlyWeSpin whether our threads spin while they wait, and the peers' sleep
 */
record Row(String title, String unit, String series, List<Peer> peers, Bound bound, double target, boolean onlyWeSpin) {
    Row(String title, String unit, String series, Bound bound, double target, Peer... peers) {
        this(title, unit, series, List.of(peers), bound, target, false);
    }

    Row whereOnlyWeSpin() {
        return new Row(title, unit, series, peers, bound, target, true);
    }

    record Peer(String name, String series) {}

    enum Bound {
        AT_MOST,
        BELOW,
        AT_LEAST;

        boolean holds(double value, double target) {
            return switch (this) {
                case AT_MOST -> value <= target;
                case BELOW -> value < target;
                case AT_LEAST -> value >= target;
            };
        }
    }

    record Spread(double median, double min, double max, List<Double> rounds) {
        static Spread of(List<Double> rounds) {
            List<Double> sorted = rounds.stream().sorted().toList();
            int count = sorted.size();
            double median = (sorted.get((count - 1) / 2) + sorted.get(count / 2)) / 2;
            return new Spread(median, sorted.get(0), sorted.get(count - 1), rounds);
        }
    }

    record Result(
            String title,
            String unit,
            Spread ours,
            boolean onlyWeSpin,
            @Nullable String peer,
            @Nullable Spread theirs,
            @Nullable Spread ratio,
            Bound bound,
            double target,
            boolean met,
            Map<String, Spread> allPeers) {}

    Result evaluate(Samples samples) {
        Spread ours = Spread.of(samples.get(series));
        if (peers.isEmpty()) {
            return new Result(
                    title,
                    unit,
                    ours,
                    onlyWeSpin,
                    null,
                    null,
                    null,
                    bound,
                    target,
                    bound.holds(ours.median(), target),
                    Map.of());
        }
        Comparator<Peer> byMedian = Comparator.comparingDouble(
                peer -> Spread.of(samples.get(peer.series())).median());
        Peer best = peers.stream()
                .filter(peer -> samples.has(peer.series()))
                .min(bound == Bound.AT_LEAST ? byMedian.reversed() : byMedian)
                .orElseThrow();
        Spread theirs = Spread.of(samples.get(best.series()));
        Spread ratio = Spread.of(IntStream.range(0, ours.rounds().size())
                .mapToObj(round -> ours.rounds().get(round) / theirs.rounds().get(round))
                .toList());
        Map<String, Spread> all = new LinkedHashMap<>();
        peers.stream()
                .filter(peer -> samples.has(peer.series()))
                .forEach(peer -> all.put(peer.name(), Spread.of(samples.get(peer.series()))));
        return new Result(
                title,
                unit,
                ours,
                onlyWeSpin,
                best.name(),
                theirs,
                ratio,
                bound,
                target,
                bound.holds(ratio.median(), target),
                all);
    }
}
