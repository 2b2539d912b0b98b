package dev.rdmaspring.compatibility;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** Compares what the code offers with a checked-in list. A difference is for a maintainer to judge. */
final class Promised {
    private Promised() {}

    static void assertListed(String file, Collection<String> offered) throws IOException {
        Set<String> today = new TreeSet<>(offered);
        Set<String> listed = new TreeSet<>(Files.readAllLines(Path.of(file)));
        Files.writeString(Path.of("target", file), String.join("\n", today) + "\n");
        if (!today.equals(listed)) {
            throw new AssertionError("compatibility/%s differs from the code.\n".formatted(file)
                    + section(
                            "Removed or changed. If the manual shows one, it needs a step in CHANGELOG.md:",
                            "- ",
                            listed,
                            today)
                    + section("Added:", "+ ", today, listed)
                    + "If all of this is meant, update the list:\n"
                    + "  cp compatibility/target/%s compatibility/".formatted(file));
        }
    }

    private static String section(String title, String mark, Set<String> lines, Set<String> except) {
        String body = lines.stream()
                .filter(line -> !except.contains(line))
                .map(line -> mark + line + "\n")
                .collect(Collectors.joining());
        return body.isEmpty() ? "" : title + "\n" + body;
    }
}
