package dev.rdmaspring.transport;

class TlsSocketMessagingTest extends MessagingBehaviour {
    TlsSocketMessagingTest() {
        Tls.use(this);
    }
}
