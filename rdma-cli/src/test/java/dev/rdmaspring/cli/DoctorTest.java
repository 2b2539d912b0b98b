package dev.rdmaspring.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaDelivery;
import dev.rdmaspring.transport.RdmaDoctor;
import java.io.IOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

class DoctorTest {
    private static List<String> stages(JsonNode verdict) {
        return verdict.at("/connection/stages")
                .valueStream()
                .map(step ->
                        step.get("stage").asString() + " " + step.get("result").asString())
                .toList();
    }

    @Test
    void printsEveryFindingOfThisHostAndExitsByThem() {
        List<RdmaDoctor.Finding> findings = RdmaDoctor.checkHost();
        int code = findings.stream().anyMatch(finding -> finding.level() == RdmaDoctor.Level.PROBLEM) ? 1 : 0;
        String text = Run.expect(code, "doctor").out();
        assertThat(findings)
                .isNotEmpty()
                .allSatisfy(finding -> assertThat(text)
                        .contains(
                                finding.check(),
                                finding.failure() == null
                                        ? "OK"
                                        : finding.failure().remedy()));
        assertThat(Run.expect(code, "--json doctor").event("doctor").get("findings"))
                .hasSameSizeAs(findings);
    }

    @Test
    void aHostWithNoAdapterHearsThatBeforeAnyAdviceAboutModules() {
        assumeTrue(
                RdmaDoctor.checkHost().stream()
                        .anyMatch(finding -> finding.detail().contains("no RDMA device")),
                "This host has an adapter");

        assertThat(Run.expect(1, "doctor").out().lines().limit(3))
                .last()
                .asString()
                .containsAnyOf("no RDMA device", "need Linux");
    }

    @Test
    void aSecretFileMayHaveTheMarginsThatAnApplicationIgnores(@TempDir Path folder) throws IOException {
        Path plain = Files.writeString(folder.resolve("plain"), "open sesame, please");
        Path saved = Files.writeString(folder.resolve("saved"), "\uFEFF open sesame, please\u00A0 \r\n");
        try (Run server = Run.start("ping server 127.0.0.1:0 --provider socket --json --secret-file " + plain)) {
            Run.expect(0, "doctor --provider socket " + server.listening(1) + " --secret-file " + saved);
        }
    }

    @Test
    void reachesAnApplicationWithoutSendingItAMessage() {
        AtomicInteger heard = new AtomicInteger();
        try (StandIn app =
                new StandIn("app\u001b[2J\n\"é", QpType.RC, StandIn.route("", delivery -> heard.incrementAndGet()))) {
            JsonNode verdict = Run.expect(0, "doctor --json " + app.address()).event("doctor");
            assertThat(stages(verdict)).containsExactly("RESOLVE_ADDRESS OK", "CONNECT OK", "HANDSHAKE OK");
            assertThat(verdict.at("/connection/peer").asString()).endsWith("\"é");
            assertThat(Run.expect(0, "doctor " + app.address()).out())
                    .contains("Reached app?[2J?", "not RDMA")
                    .doesNotContain("\u001b");
        }
        assertThat(heard).hasValue(0);
    }

    @Test
    void aDatagramEndpointThatLacksTheRouteHasStillAnswered() {
        try (StandIn app = new StandIn("app", QpType.UD, StandIn.route("other", RdmaDelivery::complete))) {
            assertThat(stages(Run.expect(0, "doctor --json --qp-type ud " + app.address())
                            .event("doctor")))
                    .endsWith("TRANSFER OK");
        }
    }

    @Test
    void aSilentDatagramPortStopsAtTransfer() throws IOException {
        try (DatagramSocket silent = new DatagramSocket(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))) {
            assertThat(Run.expect(
                                    1,
                                    "doctor --provider socket --qp-type ud --connect-timeout 10ms 127.0.0.1:"
                                            + silent.getLocalPort())
                            .out())
                    .contains("did not answer", "stops at TRANSFER");
        }
    }

    @Test
    void theWrongPortSpaceStopsAtConnect() {
        try (Run server = Run.start("ping server 192.0.2.100:0 --provider simulated --json")) {
            String line = "doctor --provider simulated --port-space ib " + server.listening(1);
            JsonNode verdict = Run.expect(1, line + " --json").event("doctor");
            assertThat(stages(verdict)).endsWith("REGISTER_MEMORY OK", "CONNECT FAILED", "HANDSHAKE NOT_REACHED");
            assertThat(verdict.at("/connection/failure/cause").asString()).isEqualTo("NO_LISTENER");
            assertThat(Run.expect(1, line).out())
                    .contains(verdict.at("/connection/failure/remedy").asString(), "stops at CONNECT");
        }
    }

    @Test
    void theWrongSecretStopsAtTheHandshake(@TempDir Path folder) throws IOException {
        Path right = Files.writeString(folder.resolve("right"), "open sesame, please\n");
        Path wrong = Files.writeString(folder.resolve("wrong"), "open barley, please\n");
        try (Run server = Run.start("ping server 127.0.0.1:0 --provider socket --json --secret-file " + right)) {
            String line = "doctor --json --provider socket " + server.listening(1) + " --secret-file ";
            Run refused = Run.expect(1, line + wrong);
            assertThat(stages(refused.event("doctor"))).endsWith("CONNECT OK", "HANDSHAKE FAILED");
            assertThat(refused.out()).doesNotContain("barley");
            Run.expect(0, line + right);
        }
    }
}
