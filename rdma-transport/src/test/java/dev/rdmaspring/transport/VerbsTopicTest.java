package dev.rdmaspring.transport;

import org.junit.jupiter.api.Tag;

@Tag("device")
class VerbsTopicTest extends TopicBehaviour {
    @Override
    Medium newMedium() {
        return new LabMedium();
    }
}
