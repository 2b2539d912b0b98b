package dev.rdmaspring.transport;

class SimulatedTopicTest extends TopicBehaviour {
    @Override
    Medium newMedium() {
        return new SimulatedMedium();
    }
}
