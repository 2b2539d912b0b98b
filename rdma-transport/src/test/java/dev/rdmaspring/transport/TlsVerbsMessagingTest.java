package dev.rdmaspring.transport;

import org.junit.jupiter.api.Tag;

@Tag("device")
class TlsVerbsMessagingTest extends VerbsMessagingTest {
    TlsVerbsMessagingTest() {
        Tls.use(this);
    }
}
