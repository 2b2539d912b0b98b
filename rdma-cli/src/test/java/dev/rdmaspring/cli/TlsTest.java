package dev.rdmaspring.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.certificates.Certificates;
import dev.rdmaspring.certificates.Certificates.Credentials;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

class TlsTest {
    private static final String PING_SERVER = "ping server 127.0.0.1:0 --provider socket --json";
    private static final String BENCH_SERVER = "bench server 127.0.0.1:0 --provider socket --json";
    private static final String QUICK_BENCH =
            "bench client --provider socket --sizes 64,65536 --duration 50ms --warmup 0ms ";

    private final Certificates authority = new Certificates();
    private final Credentials pricing = authority.issue("pricing", "127.0.0.1");
    private final Credentials orders = authority.issue("orders", "spiffe://acme/orders");

    @TempDir
    Path folder;

    /** Writes the files, and returns the options that name them. */
    static String options(Credentials credentials, Path folder) throws IOException {
        Path files = credentials.writeTo(Files.createTempDirectory(folder, "tls"));
        return " --cert %s --key %s --ca %s"
                .formatted(files.resolve("tls.crt"), files.resolve("tls.key"), files.resolve("ca.crt"));
    }

    private String options(Credentials credentials) throws IOException {
        return options(credentials, folder);
    }

    private String onlyAuthority() {
        return " --ca " + orders.writeTo(folder).resolve("ca.crt");
    }

    private static void assertDiagnosis(String serverOptions, String clientOptions, String cause, String advice) {
        try (Run server = Run.start(PING_SERVER + serverOptions)) {
            JsonNode connection = Run.expect(
                            1, "doctor --json --provider socket " + server.listening(1) + clientOptions)
                    .event("doctor")
                    .get("connection");
            assertThat(connection.at("/failure/cause").asString())
                    .as("%s", connection)
                    .isEqualTo(cause);
            assertThat(connection.at("/failure/remedy").asString()).contains(advice);
            assertThat(connection.get("stoppedAt").asString()).isEqualTo("HANDSHAKE");
        }
    }

    @Test
    void eachEndOfAPingShowsWhoTheOtherIs() throws IOException {
        try (Run server = Run.start(PING_SERVER + options(pricing))) {
            String peer = " --provider socket " + server.listening(1) + options(orders);
            assertThat(Run.expect(0, "ping client -c 1" + peer).out())
                    .contains("The server is CN=pricing.", "1 came back");
            assertThat(Run.expect(0, "ping client -c 1 --json" + peer)
                            .event("summary")
                            .get("principal")
                            .asString())
                    .isEqualTo("CN=pricing");
            assertThat(Run.expect(0, "doctor" + peer).out()).contains("The server is CN=pricing.", "No problem found.");
            await().untilAsserted(() -> assertThat(server.events("peer"))
                    .isNotEmpty()
                    .allMatch(event -> event.get("principal").asString().equals("spiffe://acme/orders")));
        }
    }

    @Test
    void aServerMayAdmitClientsWithNoCertificate() throws IOException {
        try (Run server = Run.start(PING_SERVER + options(pricing) + " --client-auth none")) {
            assertThat(Run.expect(0, "ping client -c 1 --provider socket " + server.listening(1) + onlyAuthority())
                            .out())
                    .contains("CN=pricing");
        }
    }

    @Test
    void doctorSaysThatOnlyOneEndHasTls() throws IOException {
        assertDiagnosis(options(pricing), "", "TLS_MISMATCH", "add --ca");
        assertDiagnosis("", options(orders), "TLS_MISMATCH", "leave out the certificates");
    }

    @Test
    void doctorSaysThatEitherCertificateHasExpired() throws IOException {
        String expired = options(authority.issue(Instant.now().minusSeconds(60), "old", "127.0.0.1"));
        assertDiagnosis(expired, options(orders), "CERTIFICATE_EXPIRED", "dates");
        assertDiagnosis(options(pricing), expired, "CERTIFICATE_EXPIRED", "dates");
    }

    @Test
    void doctorSaysThatEitherCertificateIsUntrusted() throws IOException {
        String stranger =
                options(new Certificates().issue("stranger", "127.0.0.1").trusting(authority));
        assertDiagnosis(stranger, options(orders), "CERTIFICATE_UNTRUSTED", "--ca");
        assertDiagnosis(options(pricing), stranger, "CERTIFICATE_UNTRUSTED", "--cert");
    }

    @Test
    void doctorSaysThatTheNameIsWrongAndItsRemedyWorks() throws IOException {
        String named = options(authority.issue("pricing.internal"));
        assertDiagnosis(named, options(orders), "CERTIFICATE_WRONG_NAME", "--server-name");
        try (Run server = Run.start(PING_SERVER + named)) {
            Run.expect(
                    0,
                    "doctor --provider socket --server-name pricing.internal " + server.listening(1) + options(orders));
        }
    }

    @Test
    void doctorSaysThatTheClientCertificateIsMissing() throws IOException {
        assertDiagnosis(options(pricing), onlyAuthority(), "CERTIFICATE_MISSING", "add --cert");
    }

    @Test
    void benchServesAndMeasuresOnlyRc() throws IOException {
        try (Run server = Run.start(BENCH_SERVER + options(pricing))) {
            JsonNode run = Run.expect(0, QUICK_BENCH + server.listening(1) + " --json" + options(orders))
                    .event("bench");
            assertThat(run.get("measurements"))
                    .hasSize(2)
                    .allMatch(row -> row.get("qpType").asString().equals("RC")
                            && row.at("/oneWay/received").asLong() > 0);
            assertThat(run.get("tls").asBoolean()).isTrue();
            assertThat(run.get("server").asString()).contains("TLS 1.3");
            assertThat(server.event("listening").get("tls").asBoolean()).isTrue();
        }
    }

    @Test
    void noOtherTypeRunsInTheClear() throws IOException {
        for (String command : List.of(
                QUICK_BENCH + "127.0.0.1:0 --qp-types rc,ud",
                "ping client 127.0.0.1:0 --qp-type uc",
                "ping server 127.0.0.1:0 --qp-type ud",
                "doctor 127.0.0.1:0 --qp-type ud")) {
            assertThat(Run.expect(2, command + options(orders)).err()).contains("Only rc has TLS");
        }
    }

    @Test
    void aServerNeedsACertificateAndAnAuthority() {
        Path files = pricing.writeTo(folder);
        assertThat(Run.expect(2, PING_SERVER + " --client-auth need").out()).contains("a certificate of its own");
        assertThat(Run.expect(
                                2,
                                BENCH_SERVER
                                        + " --cert %s --key %s"
                                                .formatted(files.resolve("tls.crt"), files.resolve("tls.key")))
                        .out())
                .contains("Add --ca, or --client-auth none");
    }
}
