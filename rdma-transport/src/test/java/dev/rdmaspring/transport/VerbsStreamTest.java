package dev.rdmaspring.transport;

import org.junit.jupiter.api.Tag;

@Tag("device")
class VerbsStreamTest extends StreamBehaviour {
    @Override
    Medium newMedium() {
        return new LabMedium();
    }
}
