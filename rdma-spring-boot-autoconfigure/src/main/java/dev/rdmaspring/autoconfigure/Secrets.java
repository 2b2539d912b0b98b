package dev.rdmaspring.autoconfigure;

import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the value of {@code secret}. No error that it throws holds any part of that value. */
final class Secrets {
    private static final int SHORTEST_BETWEEN_COMMAS = 16;
    private static final Pattern PLACEHOLDER = Pattern.compile("(?s)\\$\\{.*}"
            // Those of Kubernetes, a shell, Windows, Helm and Maven, where they are the whole value.
            + "|^(\\$\\(\\w+\\)|\\$[A-Z_][A-Z\\d_]*|%\\w+%|\\{\\{.*}}|@[\\w.-]+@)$");
    private static final Pattern RUN_ON =
            Pattern.compile("(?is)((?:rdma\\.endpoints\\.[^.]*+\\.)?+.*?secrets?+)(?!\\.\\d$).+");

    private Secrets() {}

    /**
     * The secrets that were written for a key, or none if that is what was written.
     *
     * @param listed whether they were written as a list, whose entries are taken whole
     */
    static List<String> read(String key, List<String> written, boolean listed, UnaryOperator<String> placeholders) {
        List<String> entries =
                written.stream().map(text -> resolve(key, text, placeholders)).toList();
        if (entries.isEmpty() || entries.contains("")) {
            throw new RdmaStartupException(
                    key,
                    "It is empty or has an empty entry, as when a variable is not set.",
                    "Give it a key of at least 16 characters, or write none to do without one.",
                    null);
        }
        if (entries.size() == 1 && isNone(entries.get(0))) {
            return List.of();
        }
        List<String> secrets = listed || !entries.get(0).contains(",") ? entries : split(key, entries.get(0));
        secrets.forEach(secret -> refusePlaceholder(key, secret));
        return secrets;
    }

    /** Whether the text is the word that turns the secret off. */
    static boolean isNone(String text) {
        return text.equalsIgnoreCase("none");
    }

    /** Cuts from an unknown key what follows "secret", which is the value if a separator was mistyped. */
    static String withoutValue(String key) {
        Matcher runOn = RUN_ON.matcher(key);
        return runOn.matches() ? runOn.group(1) + "..." : key;
    }

    private static String resolve(String key, String text, UnaryOperator<String> placeholders) {
        String resolved;
        try {
            resolved = placeholders.apply(text);
        } catch (IllegalArgumentException e) {
            resolved = text; // Its message quotes the value.
        }
        refusePlaceholder(key, resolved);
        return resolved;
    }

    // Such a placeholder is left as it is, and anyone who can read the file would know the secret.
    private static void refusePlaceholder(String key, String text) {
        if (PLACEHOLDER.matcher(text).find()) {
            throw new RdmaStartupException(
                    key,
                    "It has a placeholder that does not resolve.",
                    "Set the variable or property that the placeholder names.",
                    null);
        }
    }

    // A comma that is part of one secret would otherwise turn it into two weak ones.
    private static List<String> split(String key, String text) {
        List<String> parts =
                Arrays.stream(text.split(",", -1)).map(String::strip).toList();
        if (parts.stream().anyMatch(part -> part.length() < SHORTEST_BETWEEN_COMMAS)) {
            throw new RdmaStartupException(
                    key,
                    "Its commas would split it into secrets of under %d characters.".formatted(SHORTEST_BETWEEN_COMMAS),
                    "Write it as a list (secret[0], secret[1]), whose entries are taken whole.",
                    null);
        }
        return parts;
    }
}
