package dev.rdmaspring.actuate.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.RdmaFailure;
import java.util.List;
import org.junit.jupiter.api.Test;

class DetailsTest {
    @Test
    void aFailureShowsItsEvidenceWhenItHasAny() {
        RdmaFailure failure = new RdmaFailure(
                RdmaFailure.Stage.CONNECT, RdmaFailure.Cause.TIMEOUT, "No answer.", "Check the switch.");
        assertThat(Details.failure(failure)).doesNotContainKey("evidence");
        assertThat(Details.failure(failure.withEvidence(List.of("TCP passes."))))
                .containsEntry("evidence", List.of("TCP passes."));
    }
}
