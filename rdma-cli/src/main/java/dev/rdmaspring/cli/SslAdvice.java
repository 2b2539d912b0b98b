package dev.rdmaspring.cli;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.RdmaFailure;

/** Adds the command line's options to a remedy for TLS, which the transport words for an application. */
final class SslAdvice {
    private SslAdvice() {}

    static RdmaFailure addTo(RdmaFailure failure, EndpointSettings settings) {
        String advice = switch (failure.cause()) {
            case TLS_MISMATCH ->
                settings.ssl() == null
                        ? "Here, add --ca, and --cert and --key if the server asks for a certificate."
                        : "Here, leave out the certificates to connect in the clear.";
            case CERTIFICATE_EXPIRED -> "rdma-cli doctor --cert FILE --key FILE shows a certificate's dates.";
            case CERTIFICATE_UNTRUSTED ->
                "Here, --ca must hold the server's authority, and --cert must come from one that the server trusts.";
            case CERTIFICATE_WRONG_NAME -> "Here, give --server-name a name that the server's certificate has.";
            case CERTIFICATE_MISSING -> "Here, add --cert and --key, or --key-store.";
            default -> null;
        };
        return advice == null
                ? failure
                : new RdmaFailure(
                        failure.stage(),
                        failure.cause(),
                        failure.description(),
                        failure.remedy() + " " + advice,
                        failure.device(),
                        failure.setting(),
                        failure.evidence());
    }
}
