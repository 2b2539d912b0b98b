package dev.rdmaspring.authorization;

class SocketCertificateTest extends CertificateBehaviour {
    @Override
    String provider() {
        return "socket";
    }

    @Override
    String serverHost() {
        return "127.0.0.1";
    }

    @Override
    String clientHost() {
        return "127.0.0.1";
    }
}
