package dev.rdmaspring.transport;

class ShmSpreadTest extends SpreadBehaviour {
    @Override
    Medium newMedium() {
        return new ShmHost();
    }
}
