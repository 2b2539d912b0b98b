package dev.rdmaspring.transport;

class SimulatedBufferTest extends BufferBehaviour {
    @Override
    Medium newMedium() {
        return new SimulatedMedium();
    }
}
