package dev.rdmaspring.transport;

import org.junit.jupiter.api.Tag;

@Tag("device")
class VerbsMessagingTest extends MessagingBehaviour {
    @Override
    Medium newMedium() {
        return new LabMedium();
    }
}
