package dev.rdmaspring.transport.internal.region;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.internal.buffer.Slab;
import dev.rdmaspring.transport.internal.link.Memory;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.loop.Timer;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;

/**
 * The slabs of the pool that are registered for an endpoint's transfers. Registering is slow, so a slab stays registered until
 * the pool has dropped it, or no transfer has used it for a while. Loop only.
 */
final class SlabRegistrations {
    private static final long CHECK_NANOS = 500_000_000;
    private static final long IDLE_NANOS = 10_000_000_000L;

    private final Loop loop;
    private final Consumer<Memory> deregister;
    private final Map<Slab, Registration> registrations = new LinkedHashMap<>();
    private final Timer check = Timer.of(this::deregisterUnused);

    SlabRegistrations(Loop loop, Consumer<Memory> deregister) {
        this.loop = loop;
        this.deregister = deregister;
    }

    /** The slab's memory, which a link registers when it first needs it. */
    Memory beginTransfer(Slab slab) {
        Registration registration = registrations.computeIfAbsent(slab, Registration::new);
        registration.transfers++;
        if (!check.isScheduled()) {
            loop.schedule(check, loop.now() + CHECK_NANOS);
        }
        return registration.memory;
    }

    void endTransfer(Slab slab) {
        Registration registration = requireNonNull(registrations.get(slab));
        registration.transfers--;
        registration.lastUsedAt = loop.now();
    }

    private void deregisterUnused() {
        for (Iterator<Registration> all = registrations.values().iterator(); all.hasNext(); ) {
            Registration each = all.next();
            if (each.transfers == 0 && (each.slab.isDropped() || loop.now() - each.lastUsedAt >= IDLE_NANOS)) {
                all.remove();
                deregister.accept(each.memory);
            }
        }
        if (!registrations.isEmpty()) {
            loop.schedule(check, loop.now() + CHECK_NANOS);
        }
    }

    /** Forgets the slabs that no transfer uses. Their registrations go with the domains, which are closing. */
    void close() {
        loop.cancel(check);
        registrations.values().removeIf(each -> each.transfers == 0);
    }

    private static final class Registration {
        final Slab slab;
        final Memory memory;
        int transfers;
        long lastUsedAt;

        Registration(Slab slab) {
            this.slab = slab;
            memory = Memory.of(slab);
        }
    }
}
