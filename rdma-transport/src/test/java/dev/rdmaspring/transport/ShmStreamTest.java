package dev.rdmaspring.transport;

class ShmStreamTest extends StreamBehaviour {
    @Override
    Medium newMedium() {
        return new ShmHost();
    }
}
