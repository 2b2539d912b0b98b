package dev.rdmaspring.transport.internal.verbs.simulated;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.internal.verbs.MemoryWindow;
import dev.rdmaspring.transport.internal.verbs.Operation;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A window of type 2B. Its keys go to the next window once it closes, which is the worst that can happen. */
final class SimWindow implements MemoryWindow {
    /** Tells a window's key from a region's. */
    private static final int TAG = 1 << 31;

    private final SimDomain domain;
    private final SimulatedNetwork network;
    private final int index;
    private int stagedKey;
    private int key;
    private boolean closed;

    private @Nullable SimQueuePair queuePair;
    private SimDomain.@Nullable Region region;
    private int offset;
    private int length;

    SimWindow(SimDomain domain) {
        this.domain = domain;
        this.network = domain.device.host.network;
        List<@Nullable SimWindow> windows = domain.device.windows;
        if (!windows.contains(null)) {
            windows.add(null);
        }
        index = windows.indexOf(null);
        windows.set(index, this);
        key = TAG | (index * KEYS);
        stagedKey = key;
        domain.users++;
        network.count("memory window", 1);
    }

    static boolean isWindowKey(int key) {
        return (key & TAG) != 0;
    }

    /** The window that is bound with that key on that queue pair, or null. */
    static @Nullable SimWindow find(SimQueuePair queuePair, int key) {
        int index = (key & ~TAG) / KEYS;
        List<@Nullable SimWindow> windows = queuePair.device.windows;
        SimWindow window = isWindowKey(key) && index < windows.size() ? windows.get(index) : null;
        return window != null && window.key == key && queuePair.equals(window.queuePair) ? window : null;
    }

    @Override
    public int key() {
        return stagedKey;
    }

    void onStaged(int newKey) {
        stagedKey = newKey;
    }

    boolean isClosed() {
        return closed;
    }

    /** Carries out a bind request, and returns whether it was valid. */
    boolean bind(SimQueuePair on, SimDomain in, SimWorkRequest request) {
        if (closed
                || region != null
                || !in.equals(domain)
                || request.key == key
                || (request.key & -KEYS) != (key & -KEYS)
                || request.length <= 0
                || domain.resolve(request) == null
                || !(request.region instanceof SimDomain.Region target)
                || !target.bindable) {
            return false;
        }
        key = request.key;
        queuePair = on;
        region = target;
        offset = request.offset;
        length = request.length;
        target.boundWindows++;
        on.boundWindows++;
        return true;
    }

    /** Whether the request is a READ within its range. */
    boolean allows(SimWorkRequest request) {
        long start = region == null ? -1 : request.address - region.address() - offset;
        return request.operation == Operation.READ && start >= 0 && start <= length - request.length;
    }

    /** Carries out a READ that it allows. */
    void read(SimWorkRequest request, ByteBuffer local) {
        SimDomain.Region source = requireNonNull(region);
        network.read(local, request.offset, source.memory, (int) (request.address - source.address()), request.length);
    }

    void invalidate() {
        if (region != null && queuePair != null) {
            region.boundWindows--;
            queuePair.boundWindows--;
        }
        region = null;
        queuePair = null;
    }

    @Override
    public void close() {
        synchronized (network.lock) {
            if (!closed) {
                closed = true;
                invalidate();
                domain.device.windows.set(index, null);
                domain.users--;
                network.count("memory window", -1);
            }
        }
    }
}
