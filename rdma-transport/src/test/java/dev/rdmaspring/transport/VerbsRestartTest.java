package dev.rdmaspring.transport;

import org.junit.jupiter.api.Tag;

@Tag("device")
class VerbsRestartTest extends RestartBehaviour {
    @Override
    Medium newMedium() {
        return new LabMedium();
    }
}
