package dev.rdmaspring.benchmarks;

import com.sun.management.OperatingSystemMXBean;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.function.LongFunction;

/** An end's side of {@link Child}: reads lines of "command number" and answers each with a line of figures. */
final class Commands {
    static final String ANSWER = "figures:";

    private Commands() {}

    /** Announces the first figures, and serves until the input ends. */
    static void serve(Map<String, Double> ready, Map<String, LongFunction<Map<String, Double>>> own)
            throws IOException {

        Map<String, LongFunction<Map<String, Double>>> commands = new HashMap<>(own);
        commands.put(
                "processor",
                unused -> Map.of(
                        "nanos",
                        (double) ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class)
                                .getProcessCpuTime(),
                        "compilingMillis",
                        (double) ManagementFactory.getCompilationMXBean().getTotalCompilationTime()));
        commands.put("heap", unused -> {
            System.gc();
            return Map.of("bytes", (double)
                    ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed());
        });
        answer(ready);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] words = line.split(" ", -1);
            LongFunction<Map<String, Double>> command = commands.get(words[0]);
            if (command == null) {
                throw new IllegalArgumentException("'" + words[0] + "' is not among " + commands.keySet());
            }
            answer(command.apply(Long.parseLong(words[1])));
        }
    }

    private static void answer(Map<String, Double> figures) {
        StringBuilder line = new StringBuilder(ANSWER);
        figures.forEach(
                (name, value) -> line.append(' ').append(name).append(' ').append(value));
        System.out.println(line);
    }
}
