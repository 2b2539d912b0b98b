package dev.rdmaspring.transport;

class ShmBufferTest extends BufferBehaviour {
    @Override
    Medium newMedium() {
        return new ShmHost();
    }
}
