package dev.rdmaspring.transport.internal.link.rdma.connected;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.internal.buffer.Block;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.Window;
import dev.rdmaspring.transport.internal.link.rdma.device.QueuePairResources;
import dev.rdmaspring.transport.internal.link.rdma.device.RegistrationCache;
import dev.rdmaspring.transport.internal.link.rdma.device.RegistrationCache.Registration;
import dev.rdmaspring.transport.internal.link.rdma.device.SendRing;
import dev.rdmaspring.transport.internal.link.rdma.device.WindowPool;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.Teardown;
import dev.rdmaspring.transport.internal.verbs.MemoryRegion;
import dev.rdmaspring.transport.internal.verbs.MemoryWindow;
import dev.rdmaspring.transport.internal.verbs.VerbsException;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The memory windows through which one link's peer may read, from their bind requests to their release. */
final class ExposedWindows {
    private static final int REVOKED_KEYS_KEPT = 4096;

    private final SendRing sends;
    private final RegistrationCache registrations;
    private final WindowPool pool;
    private final Owner owner;
    private final Map<Integer, Exposure> byKey = new HashMap<>();
    private final ArrayDeque<Exposure> unbound = new ArrayDeque<>();
    /** A device may give a deallocated window's keys to a new one, which a late READ must not reach. */
    private final Set<Integer> revokedKeys = new LinkedHashSet<>();

    /** The link. */
    interface Owner {
        /** Posts what is staged. */
        void flush();

        /** A window could not be deallocated, so only stopping the queue pair ends the peer's access. */
        void onRevocationFailed(VerbsException cause);
    }

    ExposedWindows(QueuePairResources queues, Owner owner) {
        this.sends = queues.sends;
        this.registrations = queues.context().registrations();
        this.pool = queues.context().windows();
        this.owner = owner;
    }

    /** As {@link Link#expose}. The bind request waits for {@link #stageBind()}. */
    @Nullable
    Window expose(Block block, int offset, int length) {
        Objects.checkFromIndexSize(offset, length, block.capacity());
        Registration registration = length == 0 ? null : registrations.acquire(block.slab);
        if (registration == null) {
            return null;
        }
        MemoryWindow window = takeWindow();
        if (window == null) {
            registration.release();
            return null;
        }
        MemoryRegion own = null;
        if (pool.needsOwnRegions()) {
            own = pool.register(block.memory.slice(offset, length));
            if (own == null) {
                pool.give(window);
                registration.release();
                return null;
            }
        }
        Exposure exposure = new Exposure(
                window,
                nextKey(window),
                registration,
                own,
                block.retain(),
                own != null ? 0 : block.slabOffset + offset,
                length);
        byKey.put(exposure.key, exposure);
        unbound.add(exposure);
        return exposure;
    }

    private @Nullable MemoryWindow takeWindow() {
        MemoryWindow window = pool.take();
        if (window == null || nextKey(window) != window.key()) {
            return window;
        }
        MemoryWindow other = takeWindow();
        pool.give(window);
        return other;
    }

    /** The window's next key that was not revoked here, or its present one if there is none. */
    private int nextKey(MemoryWindow window) {
        int key = MemoryWindow.nextKey(window.key());
        while (!revokedKeys.isEmpty() && key != window.key() && revokedKeys.contains(key)) {
            key = MemoryWindow.nextKey(key);
        }
        return key;
    }

    boolean isBindDue() {
        return !unbound.isEmpty();
    }

    void stageBind() {
        Exposure next = unbound.remove();
        next.bound = true;
        sends.stageBind(next.window, next.key, next.region, next.offset, next.length);
    }

    /** The peer has invalidated that key. Returns its window, or null if that is not one of ours. */
    @Nullable
    Window onInvalidated(int key) {
        Exposure exposure = byKey.get(key);
        if (exposure == null || !exposure.bound) {
            return null;
        }
        pool.give(exposure.window);
        exposure.end();
        return exposure;
    }

    /** Whether the peer may know a key that no longer works. */
    boolean hasRevoked() {
        return !revokedKeys.isEmpty();
    }

    boolean wasRevoked(int key) {
        return revokedKeys.contains(key);
    }

    void revokeAll() {
        List.copyOf(byKey.values()).forEach(Exposure::revoke);
    }

    private final class Exposure implements Window {
        final MemoryWindow window;
        final int key;
        final Registration registration;
        final MemoryRegion region;
        final boolean ownsRegion;
        final int offset;
        final int length;
        boolean bound;

        private final long address;
        private @Nullable Block block;

        Exposure(
                MemoryWindow window,
                int key,
                Registration registration,
                @Nullable MemoryRegion own,
                Block block,
                int offset,
                int length) {
            this.window = window;
            this.key = key;
            this.registration = registration;
            this.block = block;
            this.offset = offset;
            this.length = length;
            this.region = own != null ? own : registration.region();
            this.ownsRegion = own != null;
            this.address = region.address() + offset;
        }

        @Override
        public long address() {
            return address;
        }

        @Override
        public int key() {
            return key;
        }

        @Override
        public void revoke() {
            if (block != null && bound) {
                // A staged bind request points at the window.
                owner.flush();
            }
            Block exposed = block;
            if (exposed == null) {
                return;
            }
            if (revokedKeys.add(key) && revokedKeys.size() > REVOKED_KEYS_KEPT) {
                revokedKeys.remove(revokedKeys.iterator().next());
            }
            if (!bound) {
                unbound.remove(this);
                pool.give(window);
                end();
                return;
            }
            try {
                window.close();
                end();
            } catch (VerbsException e) {
                exposed.markLost();
                end();
                owner.onRevocationFailed(e);
            }
        }

        void end() {
            byKey.remove(key);
            if (ownsRegion) {
                Teardown.attempt(region::close);
            }
            registration.release();
            requireNonNull(block).release();
            block = null;
        }
    }
}
