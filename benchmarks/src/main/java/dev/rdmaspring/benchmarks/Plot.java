package dev.rdmaspring.benchmarks;

import java.util.List;
import java.util.function.DoubleUnaryOperator;

/** Draws each row that has a peer as how many times better we are, on a logarithmic scale, with its spread and target. */
final class Plot {
    private static final int LEFT = 440;
    private static final int PER_DOUBLING = 50;
    private static final int LINE = 28;
    private static final double LEAST = 0.125;
    private static final double MOST = 64;

    private Plot() {}

    static String of(List<Row.Result> results) {
        StringBuilder rows = new StringBuilder();
        int y = 50;
        for (Row.Result result : results) {
            Row.Spread ratio = result.ratio();
            if (ratio == null) {
                continue;
            }
            DoubleUnaryOperator better = value -> result.bound() == Row.Bound.AT_LEAST ? value : 1 / value;
            String colour = result.met() ? "#1a7f37" : "#bc4c00";
            int target = x(better.applyAsDouble(result.target()));
            rows.append(text(LEFT - 12, y + 4, "end", result.title() + (result.onlyWeSpin() ? " (only we spin)" : "")))
                    .append(line(
                            x(better.applyAsDouble(ratio.min())), y, x(better.applyAsDouble(ratio.max())), y, colour))
                    .append(line(target, y - 9, target, y + 9, "#000"))
                    .append("<circle cx='%d' cy='%d' r='5' fill='%s'/>\n"
                            .formatted(x(better.applyAsDouble(ratio.median())), y, colour));
            y += LINE;
        }
        StringBuilder grid = new StringBuilder();
        for (double step = LEAST; step <= MOST; step *= 2) {
            grid.append(line(x(step), 34, x(step), y - 10, step == 1 ? "#888" : "#eee"))
                    .append(text(x(step), y + 8, "middle", Report.text(step) + "×"));
        }
        return "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' font-size='13'>\n<rect width='100%%' height='100%%' fill='#fff'/>\n%s%s%s</svg>\n"
                .formatted(
                        x(MOST) + 30,
                        y + 20,
                        text(
                                10,
                                20,
                                "start",
                                "Times better than the best peer: median, lowest to highest round, and the target as a black mark"),
                        grid,
                        rows);
    }

    private static int x(double ratio) {
        return LEFT
                + (int) Math.round(
                        PER_DOUBLING * Math.log(Math.max(LEAST, Math.min(MOST, ratio)) / LEAST) / Math.log(2));
    }

    private static String line(int x1, int y1, int x2, int y2, String colour) {
        return "<line x1='%d' y1='%d' x2='%d' y2='%d' stroke='%s' stroke-width='2'/>\n"
                .formatted(x1, y1, x2, y2, colour);
    }

    private static String text(int x, int y, String anchor, String words) {
        return "<text x='%d' y='%d' text-anchor='%s'>%s</text>\n".formatted(x, y, anchor, words);
    }
}
