package dev.rdmaspring.transport;

class ShmMessagingTest extends MessagingBehaviour {
    @Override
    Medium newMedium() {
        return new ShmHost();
    }
}
