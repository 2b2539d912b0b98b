package dev.rdmaspring.transport;

class SimulatedSpreadTest extends SpreadBehaviour {
    @Override
    Medium newMedium() {
        return new SimulatedMedium();
    }
}
