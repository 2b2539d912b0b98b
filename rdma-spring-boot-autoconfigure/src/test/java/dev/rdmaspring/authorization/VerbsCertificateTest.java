package dev.rdmaspring.authorization;

import org.junit.jupiter.api.Tag;

@Tag("device")
class VerbsCertificateTest extends CertificateBehaviour {
    @Override
    String provider() {
        return "verbs";
    }

    @Override
    String serverHost() {
        return "192.0.2.2";
    }

    @Override
    String clientHost() {
        return "192.0.2.1";
    }
}
