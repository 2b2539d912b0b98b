package dev.rdmaspring.transport.internal.link.rdma.connected;

import dev.rdmaspring.transport.internal.link.rdma.device.QueuePairResources;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** No flow control of ours: the adapters retry when a receiver is not ready. Every burst ends in a completion. */
final class PlainFlow extends Flow {
    long immediate = -1;
    boolean held;

    PlainFlow(QueuePairResources queues) {
        super(queues);
    }

    @Override
    void start(int peerBuffers) {}

    @Override
    int credits() {
        return 0;
    }

    @Override
    boolean hasRoom() {
        return sends.hasRoomForData();
    }

    @Override
    @Nullable
    ByteBuffer claim(boolean lossy) {
        return hasRoom() ? sends.claim(0) : null;
    }

    @Override
    void commit() {
        sends.stage(sends.claimedLength(0), false).withImmediate(immediate);
    }

    @Override
    int read(ByteBuffer memory, int offset, int length) {
        return 0;
    }

    @Override
    boolean isRepostDue() {
        return !held && receives.isRepostDue();
    }

    @Override
    boolean isDue() {
        return false;
    }

    @Override
    void stageDue() {}

    @Override
    void beforePost() {
        sends.signalLast();
    }

    @Override
    void beginClose() {}
}
