package dev.rdmaspring.transport;

class ShmRestartTest extends RestartBehaviour {
    @Override
    Medium newMedium() {
        return new ShmHost();
    }
}
