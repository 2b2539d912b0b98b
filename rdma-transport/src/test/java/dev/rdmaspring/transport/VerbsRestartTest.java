package dev.rdmaspring.transport;

import dev.rdmaspring.transport.internal.verbs.jna.LabFixture;
import java.net.InetAddress;
import org.junit.jupiter.api.Tag;

@Tag("device")
class VerbsRestartTest extends RestartBehaviour {
    private final LabFixture lab = new LabFixture();

    @Override
    Provider provider() {
        return Provider.VERBS;
    }

    @Override
    InetAddress serverAddress() {
        return lab.server().address();
    }

    @Override
    InetAddress clientAddress() {
        return lab.client().address();
    }
}
