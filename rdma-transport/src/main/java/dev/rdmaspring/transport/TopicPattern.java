package dev.rdmaspring.transport;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.Comparator;
import org.jspecify.annotations.Nullable;

/**
 * A set of topics, whose names are segments with dots between them. In a pattern, {@code *} stands for one segment and {@code **} for any
 * number, including none. Immutable. The more specific of two patterns sorts first.
 */
public final class TopicPattern implements Comparable<TopicPattern> {
    private static final int MAX_BYTES = 255;
    private static final Comparator<TopicPattern> SPECIFIC_FIRST = Comparator.<TopicPattern>comparingLong(
                    pattern -> pattern.count("*") + pattern.count("**") - pattern.segments.length)
            .thenComparingLong(pattern -> pattern.count("**"))
            .thenComparing(TopicPattern::toString, Comparator.reverseOrder());

    private final String text;
    private final String[] segments;

    private TopicPattern(String text) {
        this.text = text;
        segments = text.split("\\.", -1);
    }

    /**
     * Reads a pattern, such as {@code quotes.*}.
     *
     * @throws IllegalArgumentException if it is malformed
     */
    public static TopicPattern of(String text) {
        checkShape(text);
        TopicPattern pattern = new TopicPattern(text);
        for (String segment : pattern.segments) {
            if (segment.equals(">") || segment.equals("#") || (segment.contains("*") && !segment.matches("\\*\\*?"))) {
                throw new IllegalArgumentException(
                        "The topic pattern '%s' has the segment '%s'. A wildcard is a whole segment: * for one, and ** for any number."
                                .formatted(text, segment));
            }
        }
        return pattern;
    }

    static void checkTopic(String topic) {
        checkShape(topic);
        if (topic.contains("*")) {
            throw new IllegalArgumentException(
                    "The topic '%s' has a *, which only a subscription may. Publish to one topic.".formatted(topic));
        }
    }

    private static void checkShape(String text) {
        if (text.getBytes(UTF_8).length > MAX_BYTES) {
            throw new IllegalArgumentException("A topic or its pattern has over 255 bytes. Shorten it.");
        }
        if (text.chars().anyMatch(Character::isISOControl) || !text.equals(text.strip())) {
            throw new IllegalArgumentException(
                    "A topic or its pattern has a control character, or a space at one end. Remove that.");
        }
        if (text.isEmpty() || text.startsWith(".") || text.endsWith(".") || text.contains("..")) {
            throw new IllegalArgumentException(
                    "The topic '%s' has an empty segment. Join names with single dots, as in quotes.ACME."
                            .formatted(text));
        }
    }

    /** Whether the topic is one of the set. A name with a control character is in none. */
    public boolean matches(String topic) {
        if (topic.chars().anyMatch(Character::isISOControl)) {
            return false;
        }
        return matches(topic.split("\\.", -1), false);
    }

    /** Whether every topic of the other pattern is one of this set. It may say no where wildcards differ only in their order. */
    public boolean covers(TopicPattern other) {
        return matches(other.segments, true);
    }

    private boolean matches(String[] names, boolean wildcards) {
        // Only the latest ** is ever retried, so no pattern takes more than a step for each pair of segments.
        int retrySegment = -1;
        int retryName = 0;
        int segment = 0;
        for (int name = 0; name < names.length; ) {
            String wanted = segment < segments.length ? segments[segment] : null;
            if ("**".equals(wanted)) {
                retrySegment = ++segment;
                retryName = name;
            } else if (("*".equals(wanted) && !(wildcards && names[name].equals("**"))) || names[name].equals(wanted)) {
                segment++;
                name++;
            } else if (retrySegment >= 0) {
                segment = retrySegment;
                name = ++retryName;
            } else {
                return false;
            }
        }
        while (segment < segments.length && segments[segment].equals("**")) {
            segment++;
        }
        return segment == segments.length;
    }

    private long count(String wildcard) {
        return Arrays.stream(segments).filter(wildcard::equals).count();
    }

    /** By the number of names, most first, and then by the number of {@code **}, fewest first. */
    @Override
    public int compareTo(TopicPattern other) {
        return SPECIFIC_FIRST.compare(this, other);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof TopicPattern pattern && text.equals(pattern.text);
    }

    @Override
    public int hashCode() {
        return text.hashCode();
    }

    @Override
    public String toString() {
        return text;
    }
}
