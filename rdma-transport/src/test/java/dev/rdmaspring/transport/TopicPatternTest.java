package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TopicPatternTest {
    @Test
    void itMatchesWhatItsRegularExpressionDoes() {
        Random random = new Random(1);
        for (int round = 0; round < 5000; round++) {
            List<String> pattern = pick(random, "a", "b", "*", "**");
            String topic = String.join(".", pick(random, "a", "b"));
            String expression = pattern.stream()
                    .map(segment ->
                            segment.equals("**") ? "(\\.\\w)*" : segment.equals("*") ? "\\.\\w" : "\\." + segment)
                    .collect(Collectors.joining());

            assertThat(TopicPattern.of(String.join(".", pattern)).matches(topic))
                    .as("%s on %s", pattern, topic)
                    .isEqualTo(("." + topic).matches(expression));
        }
    }

    private static List<String> pick(Random random, String... segments) {
        return random.ints(1 + random.nextInt(5), 0, segments.length)
                .mapToObj(i -> segments[i])
                .toList();
    }

    @Test
    void thePatternThatWouldTakeABacktrackingMatcherForEverEnds() {
        assertThat(TopicPattern.of("**.a.".repeat(50) + "b").matches("a.".repeat(126) + "a"))
                .isFalse();
    }

    @Test
    void theMoreSpecificSortsFirst() {
        assertThat(Stream.of("a.b", "a.*", "a.**", "*", "**")
                        .map(TopicPattern::of)
                        .toList())
                .isSorted();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "a..b", ".a", "a.", "a*", "a.***", "a.>", "a.#", " a", "a\nb"})
    void aMalformedOneIsRefused(String text) {
        assertThatThrownBy(() -> TopicPattern.of(text)).isInstanceOf(IllegalArgumentException.class);
    }
}
