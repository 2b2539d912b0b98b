package dev.rdmaspring.transport;

class ShmTopicTest extends TopicBehaviour {
    @Override
    Medium newMedium() {
        return new ShmHost();
    }
}
