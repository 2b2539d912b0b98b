package dev.rdmaspring.transport.internal.verbs.simulated;

import dev.rdmaspring.transport.internal.verbs.Errno;
import dev.rdmaspring.transport.internal.verbs.MemoryRegion;
import dev.rdmaspring.transport.internal.verbs.SharedReceiveQueue;
import dev.rdmaspring.transport.internal.verbs.VerbsException;

/** A shared receive queue. */
final class SimSharedReceiveQueue implements SharedReceiveQueue {
    final SimDomain domain;
    final SimWorkQueue receives;
    int users;
    boolean failed;

    private final SimulatedNetwork network;
    private boolean closed;

    SimSharedReceiveQueue(SimDomain domain, int depth) {
        this.domain = domain;
        this.network = domain.device.host.network;
        this.receives = new SimWorkQueue(depth);
        domain.users++;
        domain.device.sharedQueues.add(this);
        network.count("shared receive queue", 1);
    }

    @Override
    public void stageReceive(long id, MemoryRegion region, int offset, int length) {
        receives.stage(id, region, offset, length, 0);
    }

    @Override
    public int postReceives() {
        synchronized (network.lock) {
            if (closed) {
                throw new IllegalStateException("The shared receive queue was destroyed");
            }
            network.countCall(0);
            return receives.postChain(domain.device.host.takeFailure("ibv_post_srq_recv"));
        }
    }

    void lose(int count) {
        for (int i = 0; i < count && receives.finished < receives.posted; i++) {
            receives.finish();
        }
    }

    @Override
    public void close() {
        synchronized (network.lock) {
            if (users > 0) {
                throw new VerbsException("ibv_destroy_srq", Errno.EBUSY);
            }
            if (!closed) {
                closed = true;
                domain.users--;
                domain.device.sharedQueues.remove(this);
                network.count("shared receive queue", -1);
            }
        }
    }
}
