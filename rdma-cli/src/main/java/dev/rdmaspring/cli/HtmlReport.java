package dev.rdmaspring.cli;

import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;

/** A run as one page, with no script and nothing to fetch. */
final class HtmlReport {
    private static final String HEAD = """
      <!DOCTYPE html>
      <html lang="en">
      <meta charset="utf-8">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
      <title>RDMA benchmark</title>
      <style>
      body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
      h1 { font-size: 1.5rem } h2 { font-size: 1.1rem; margin-top: 2rem }
      .caveat { background: #fff4d6; border-left: 4px solid #c98a00; padding: .6rem 1rem }
      dl { display: grid; grid-template-columns: max-content 1fr; gap: .2rem 1rem } dt { color: #5b6675 }
      dd { margin: 0; overflow-wrap: anywhere }
      .plots { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)); gap: 1.5rem }
      figure { margin: 0 } figcaption { font-weight: 600 }
      svg text { font-size: 12px; fill: #5b6675 } svg line { stroke: #e1e5ea }
      polyline { fill: none; stroke: currentColor; stroke-width: 2 } circle, svg .key { fill: currentColor }
      .rc { color: #0b63b8 } .uc { color: #c25400 } .ud { color: #00805f }
      .uc polyline { stroke-dasharray: 7 4 } .ud polyline { stroke-dasharray: 2 3 }
      .table { overflow-x: auto }
      table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
      th, td { text-align: right; padding: .25rem .6rem; border-bottom: 1px solid #e1e5ea }
      th[scope=colgroup] { text-align: center } td[colspan] { text-align: left; color: #5b6675 }
      </style>
      """;

    private HtmlReport() {}

    static String of(BenchRun run) {
        Carrier carrier = run.carrier();
        String caveat = carrier.caveat();
        StringBuilder page = new StringBuilder(HEAD);
        page.append("<h1>RDMA benchmark: provider %s, %s</h1>\n"
                .formatted(
                        Words.word(carrier.provider()),
                        carrier.device() == null ? "no device" : "device " + Words.html(carrier.device())));
        if (caveat != null) {
            page.append("<p class=\"caveat\">%s These figures say nothing about an adapter.</p>\n".formatted(caveat));
        }
        if (!run.ok()) {
            page.append("<p class=\"caveat\">This run is incomplete; the table says why.</p>\n");
        }
        page.append("<dl>")
                .append(fact("Client", run.client()))
                .append(fact("Server", Words.address(run.address()) + ". " + run.server()))
                .append(fact("Time", run.time().toString()))
                .append(fact(
                        "Round trips",
                        "One request at a time for %d ms, echoed at full size, with %s polling at the client. A percentile with too few samples is left out."
                                .formatted(run.durationMillis(), Words.word(run.polling()))))
                .append(fact(
                        "Stream",
                        "One way for %d ms, as fast as it goes, with up to %d messages unfinished. Rates count what the server received. Nothing slows a ud sender, so its loss shows how far it outran the receiver."
                                .formatted(run.durationMillis(), run.window())))
                .append("</dl>\n<div class=\"plots\">\n");
        List<Measurement> measured = run.measurements().stream()
                .filter(each -> each.result() == Measurement.Result.MEASURED)
                .toList();
        page.append(Plot.logarithmic(
                        "Median round trip, µs", measured, each -> latency(each).p50Micros()))
                .append(Plot.logarithmic(
                        "99th percentile round trip, µs",
                        measured,
                        each -> latency(each).p99Micros()))
                .append(Plot.logarithmic(
                        "Messages received per second",
                        measured,
                        each -> oneWay(each).messagesPerSecond()))
                .append(Plot.logarithmic(
                        "Payload received, MB/s", measured, each -> oneWay(each).megabytesPerSecond()))
                .append(Plot.percentage(
                        "Loss in the stream, %",
                        measured,
                        each -> 100.0
                                * (oneWay(each).sent() - oneWay(each).received())
                                / oneWay(each).sent()));
        return page.append("</div>\n").append(table(run)).append("</html>\n").toString();
    }

    private static Latency latency(Measurement measured) {
        return Objects.requireNonNull(measured.roundTrips()).latency();
    }

    private static Measurement.OneWay oneWay(Measurement measured) {
        return Objects.requireNonNull(measured.oneWay());
    }

    private static String fact(String name, String text) {
        return "<dt>%s</dt><dd>%s</dd>\n".formatted(name, Words.html(text));
    }

    private static String table(BenchRun run) {
        StringBuilder table = new StringBuilder("""
        <h2>Figures</h2>
        <div class="table"><table>
        <tr><td></td><td></td><th scope="colgroup" colspan="7">Round trips</th><th scope="colgroup" colspan="3">Stream</th></tr>
        <tr><th>Bytes</th><th>Type</th>""");
        table.append(cells("th", Measurement.COLUMNS).replace(" us<", " µs<")).append("</tr>\n");
        for (Measurement each : run.measurements().stream()
                .sorted(Comparator.comparingInt(Measurement::size))
                .toList()) {
            String type = Words.word(each.qpType());
            table.append("<tr><td>%s</td><td class=\"%s\">%s</td>%s</tr>\n"
                    .formatted(
                            each.size(),
                            type,
                            type,
                            each.cells().isEmpty()
                                    ? "<td colspan=\"10\">" + Words.html(each.excuse()) + "</td>"
                                    : cells("td", each.cells())));
        }
        return table.append("</table></div>\n").toString();
    }

    private static String cells(String tag, List<String> texts) {
        return texts.stream()
                .map(text -> "<%s>%s</%s>".formatted(tag, Words.html(text), tag))
                .collect(Collectors.joining());
    }
}
