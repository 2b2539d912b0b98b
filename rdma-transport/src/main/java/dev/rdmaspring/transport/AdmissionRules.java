package dev.rdmaspring.transport;

import java.time.Duration;
import java.util.List;
import java.util.Locale;

/** What the settings that decide who is admitted must respect. An empty value never turns a check off. */
final class AdmissionRules {
    /** As many as a handshake has proofs for. */
    private static final int MAX_SECRETS = 4;

    /** Whoever sees a handshake can try secrets offline. */
    private static final int SHORTEST_SECRET = 16;

    private AdmissionRules() {}

    static void check(EndpointSettings settings, boolean secretGiven, boolean peersGiven) {
        Checks.range("max-connections", settings.maxConnections(), 1, 1_000_000);
        SslSettings ssl = settings.ssl();
        if (ssl != null) {
            checkSsl(settings, ssl);
        }
        if (secretGiven) {
            checkSecrets(settings.secrets());
        }
        if (peersGiven) {
            checkAllowedPeers(settings);
        }
    }

    private static void checkSsl(EndpointSettings settings, SslSettings ssl) {
        if (settings.qpType() != QpType.RC) {
            throw Checks.bad(
                    "ssl.bundle",
                    "TLS needs a link that loses nothing, and qp-type is %s."
                            .formatted(settings.qpType().name().toLowerCase(Locale.ROOT)),
                    "Use qp-type rc, or remove ssl.");
        }
        if (settings.framing() != Framing.MESSAGE) {
            throw Checks.bad(
                    "ssl.bundle",
                    "A raw endpoint sends each payload as it is, so it cannot have TLS.",
                    "Use framing message, or remove ssl.");
        }
        if (settings.resumeWindow().compareTo(Duration.ofSeconds(1)) < 0) {
            throw Checks.bad(
                    "resume-window",
                    "With TLS, resume-window is under a second, so renewing a certificate would end every session.",
                    "Set it to 1s or more.");
        }
        if (ssl.serverName() != null && ssl.serverName().isBlank()) {
            throw Checks.bad(
                    "ssl.server-name",
                    "ssl.server-name is empty.",
                    "Give the name that the server's certificate has, or leave the key out.");
        }
    }

    private static void checkSecrets(List<String> secrets) {
        if (secrets.isEmpty()) {
            throw Checks.bad(
                    "secret", "The list of secrets is empty.", "Give it a key, or call noSecret() to do without one.");
        }
        if (secrets.size() > MAX_SECRETS) {
            throw Checks.bad(
                    "secret",
                    "secret has more than %d entries.".formatted(MAX_SECRETS),
                    "List the current key, and during a rotation the next one.");
        }
        if (secrets.stream().anyMatch(secret -> secret.strip().codePoints().count() < SHORTEST_SECRET)) {
            throw Checks.bad(
                    "secret",
                    "A secret has fewer than %d characters.".formatted(SHORTEST_SECRET),
                    "Use a random one, such as the output of: openssl rand -base64 32");
        }
    }

    private static void checkAllowedPeers(EndpointSettings settings) {
        List<CidrBlock> blocks = settings.allowedPeers();
        if (blocks.isEmpty()) {
            throw Checks.bad(
                    "allowed-peers",
                    "The list of allowed peers is empty.",
                    "List the addresses, or CidrBlock.ANY to admit all.");
        }
        if (blocks.contains(CidrBlock.ANY)) {
            if (blocks.size() > 1) {
                throw Checks.bad(
                        "allowed-peers",
                        "allowed-peers has other entries beside any, which admits every address.",
                        "Remove any, or the others.");
            }
        } else if (settings.listen() == null && settings.qpType() != QpType.UD) {
            throw Checks.bad(
                    "allowed-peers",
                    "allowed-peers says who may connect, and this endpoint does not listen.",
                    "Set it on the listening end.");
        }
    }
}
