package dev.rdmaspring.transport;

class SimulatedStreamTest extends StreamBehaviour {
    @Override
    Medium newMedium() {
        return new SimulatedMedium();
    }
}
