package dev.rdmaspring.benchmarks;

import dev.rdmaspring.benchmarks.Row.Result;
import dev.rdmaspring.benchmarks.Row.Spread;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.json.JsonMapper;

/** Prints a suite's table and writes it as JSON. Arguments: suite, samples file, JSON file. */
public final class Report {
    private static final List<String> HEADINGS =
            List.of("Median (lowest to highest round)", "Ours", "Peers", "Ratio to the best", "Target", "Met");

    record Document(String suite, String caption, String java, int hostProcessors, List<Result> rows) {}

    private Report() {}

    public static void main(String[] args) throws IOException {
        Suite suite = Suite.named(args[0]);
        Samples samples = Samples.load(Path.of(args[1]));
        List<Result> results = suite.contests().stream()
                .flatMap(contest -> contest.rows().stream())
                .filter(row -> samples.has(row.series()))
                .map(row -> row.evaluate(samples))
                .toList();
        Document document = new Document(
                args[0],
                suite.caption(),
                Runtime.version().toString(),
                Runtime.getRuntime().availableProcessors(),
                results);
        JsonMapper.shared().writerWithDefaultPrettyPrinter().writeValue(Path.of(args[2]), document);
        Files.writeString(Path.of(args[2].replaceFirst("json$", "svg")), Plot.of(results));
        System.out.printf("%n%s%n%n%s%nWritten to %s%n", suite.caption(), table(results), args[2]);
    }

    private static String table(List<Result> results) {
        List<List<String>> lines = new ArrayList<>(List.of(HEADINGS));
        results.forEach(result -> lines.add(cells(result)));
        String format = IntStream.range(0, HEADINGS.size())
                .map(column -> lines.stream()
                        .mapToInt(line -> line.get(column).length())
                        .max()
                        .orElseThrow())
                .mapToObj(width -> "%-" + width + "s")
                .collect(Collectors.joining(" | ", "| ", " |%n"));
        return lines.stream().map(line -> format.formatted(line.toArray())).collect(Collectors.joining());
    }

    private static List<String> cells(Result result) {
        return List.of(
                result.title() + ", " + result.unit(),
                text(result.ours()) + (result.onlyWeSpin() ? ", only we spin" : ""),
                result.allPeers().entrySet().stream()
                        .map(peer -> peer.getKey() + " " + text(peer.getValue()))
                        .collect(Collectors.joining("; ")),
                text(result.ratio()),
                result.bound().name().toLowerCase(Locale.ROOT).replace('_', ' ') + " " + text(result.target()),
                result.met() ? "yes" : "NO");
    }

    private static String text(@Nullable Spread spread) {
        return spread == null
                ? ""
                : "%s (%s to %s)".formatted(text(spread.median()), text(spread.min()), text(spread.max()));
    }

    static String text(double value) {
        return new BigDecimal(value, new MathContext(3)).stripTrailingZeros().toPlainString();
    }
}
