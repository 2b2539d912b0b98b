package dev.rdmaspring.transport;

class SimulatedMessagingTest extends MessagingBehaviour {
    @Override
    Medium newMedium() {
        return new SimulatedMedium();
    }
}
