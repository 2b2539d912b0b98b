package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TopicCoverTest {
    @ParameterizedTest
    @CsvSource({
        "a.b, a.b, true",
        "a.*, a.b, true",
        "a.*, a.*, true",
        "a.**, a, true",
        "a.**, a.*.c.**, true",
        "**.c, a.**.c, true",
        "a.b, a.*, false",
        "a.*, a.**, false",
        "a.**, **, false",
        "a.*.**, a.**, false",
        "**.c, a.**, false"
    })
    void aPatternCoversOneWhoseTopicsAreAllItsOwn(String wide, String narrow, boolean covers) {
        assertThat(TopicPattern.of(wide).covers(TopicPattern.of(narrow))).isEqualTo(covers);
    }
}
