package dev.rdmaspring.transport;

import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class SimulatedTlsTest extends TlsBehaviour {
    @Override
    Medium newMedium() {
        return new SimulatedMedium();
    }

    @Test
    void theSmallestBuffersCarryTheHandshakeAndLargeMessagesThroughCuts() {
        serverSettings.bufferSize(1024).bufferCount(4);
        clientSettings.bufferSize(1024).bufferCount(4);
        listenAndCount();
        start();
        AtomicInteger rounds = new AtomicInteger();

        sendUntil(() -> medium.cutLinks() && rounds.incrementAndGet() == 4);
    }
}
