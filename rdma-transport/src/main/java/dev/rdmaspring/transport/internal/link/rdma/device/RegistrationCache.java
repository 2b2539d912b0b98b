package dev.rdmaspring.transport.internal.link.rdma.device;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.internal.buffer.Slab;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.Teardown;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.verbs.Errno;
import dev.rdmaspring.transport.internal.verbs.MemoryRegion;
import dev.rdmaspring.transport.internal.verbs.ProtectionDomain;
import dev.rdmaspring.transport.internal.verbs.VerbsException;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The payload slabs that one protection domain has registered. A slab is registered on first use, and stays so while there is room. */
public final class RegistrationCache {
    private static final long SWEEP_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final long REFUSAL_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final int RECENT_EVICTIONS_PER_SWEEP = 16;

    private final ProtectionDomain domain;
    private final DeviceUsage usage;
    private final PinBudget budget;
    private final Loop loop;
    private final Map<Slab, Registration> registrations = new LinkedHashMap<>();
    private final Timer sweepTimer = Timer.of(this::sweep);
    private @Nullable Registration latest;
    private long uses;
    private long usesAtSweep;
    private long pinnedBytes;
    private int recentEvictions;

    // Until that time, no slab of that size or more is tried.
    private int refusedSize;
    private long refusedUntil;

    RegistrationCache(ProtectionDomain domain, DeviceUsage usage, PinBudget budget, Loop loop) {
        this.domain = domain;
        this.usage = usage;
        this.budget = budget;
        this.loop = loop;
        this.refusedUntil = loop.now();
        budget.add(this);
    }

    /** A slab's entry, which need not be pinned, or null for a slab on the heap. */
    public @Nullable Registration of(Slab slab) {
        Registration found = latest;
        return found != null && found.slab.equals(slab) ? found : lookUp(slab);
    }

    private @Nullable Registration lookUp(Slab slab) {
        Registration found = registrations.get(slab);
        if (found == null && slab.memory().isDirect()) {
            found = new Registration(slab);
            registrations.put(slab, found);
            scheduleSweep();
        }
        latest = found;
        return found;
    }

    /** A slab's entry, pinned until it is released, or null if that cannot be. */
    public @Nullable Registration acquire(Slab slab) {
        Registration found = of(slab);
        return found != null && found.acquire() ? found : null;
    }

    private boolean register(Registration wanted) {
        long now = loop.now();
        if (now - refusedUntil < 0 && wanted.size >= refusedSize) {
            return false;
        }
        long allowance = budget.payloadAllowance(now);
        if (!takeFromBudget(wanted, allowance)) {
            refuse(wanted, shortage(wanted));
            return false;
        }
        while (true) {
            try {
                wanted.region = domain.registerLocal(wanted.slab.memory());
                pinnedBytes += wanted.size;
                usage.addPinned(wanted.size);
                return true;
            } catch (VerbsException e) {
                if (e.errno() != Errno.ENOMEM || !evictForPayload()) {
                    budget.givePayload(wanted.size);
                    refuse(wanted, "%s On %s, %s.".formatted(shortage(wanted), usage.name(), e.getMessage()));
                    return false;
                }
            }
        }
    }

    private boolean takeFromBudget(Registration wanted, long allowance) {
        while (!budget.tryTakePayload(wanted.size, allowance)) {
            // Evicting is no use for a slab that cannot fit anyway.
            if (wanted.size > allowance || !evictForPayload()) {
                return false;
            }
        }
        return true;
    }

    /** Pinning costs more than copying, so slabs that do not all fit must not take turns for every message. */
    private boolean evictForPayload() {
        Registration idle = oldest(true);
        if (idle == null
                || (idle.lastUse > usesAtSweep
                        && !idle.slab.isDropped()
                        && ++recentEvictions > RECENT_EVICTIONS_PER_SWEEP)) {
            return false;
        }
        idle.unpin();
        return true;
    }

    private void refuse(Registration wanted, String why) {
        refusedSize = wanted.size;
        refusedUntil = loop.now() + REFUSAL_NANOS;
        budget.onPayloadRefused(loop.now());
        wanted.slab.onRegistrationRefused(why);
    }

    private String shortage(Registration wanted) {
        long limit = budget.limit();
        return ("Locked memory is short, so messages are copied more often: there was no room for %d KiB more under %s, of which"
                        + " payloads may take half. Raise the limit (ulimit -l, LimitMEMLOCK under systemd, --ulimit memlock for a container).")
                .formatted(wanted.size >> 10, limit < 0 ? "the limit" : "the limit of " + (limit >> 10) + " KiB");
    }

    boolean isOn(Loop other) {
        return loop.equals(other);
    }

    /** Returns false if every registration is in use. */
    boolean evictOldestIdle() {
        Registration idle = oldest(true);
        if (idle != null) {
            idle.unpin();
        }
        return idle != null;
    }

    /** Of those that are pinned and idle, or pinned and in use, the one that was used least recently. */
    private @Nullable Registration oldest(boolean idle) {
        Registration oldest = null;
        for (Registration each : registrations.values()) {
            if (each.region != null
                    && !each.evicting
                    && (each.users == 0) == idle
                    && (oldest == null || each.lastUse < oldest.lastUse)) {
                oldest = each;
            }
        }
        return oldest;
    }

    /** Has it give up what exceeds the budget. Any thread. */
    void shedSoon() {
        loop.execute(this::shed);
    }

    private void sweep() {
        boolean contended = budget.isContended(loop.now());
        latest = null;
        for (Iterator<Registration> all = registrations.values().iterator(); all.hasNext(); ) {
            Registration each = all.next();
            if (each.users == 0 && (each.slab.isDropped() || (contended && each.lastUse <= usesAtSweep))) {
                each.unpin();
            }
            if (each.region == null && each.slab.isDropped()) {
                all.remove();
            }
        }
        usesAtSweep = uses;
        recentEvictions = 0;
        shed();
        scheduleSweep();
    }

    private void shed() {
        long excess = pinnedBytes == 0 ? 0 : budget.payloadExcess(loop.now());
        while (excess > 0) {
            Registration idle = oldest(true);
            Registration victim = idle != null ? idle : oldest(false);
            if (victim == null) {
                return;
            }
            excess -= victim.size;
            victim.evicting = true;
            victim.unpinIfEvicted();
        }
    }

    private void scheduleSweep() {
        if (!registrations.isEmpty() && !sweepTimer.isScheduled()) {
            loop.schedule(sweepTimer, loop.now() + SWEEP_NANOS);
        }
    }

    /** After the domain's queue pairs and windows. */
    void close() {
        budget.remove(this);
        loop.cancel(sweepTimer);
        registrations.values().forEach(Registration::unpin);
        registrations.clear();
        latest = null;
    }

    /** One slab. */
    public final class Registration {
        /** For inline sends, which need no key. */
        public final MemoryRegion unregistered;

        private final Slab slab;
        private final int size;
        private @Nullable MemoryRegion region;
        private int users;
        private long lastUse;
        /** It takes no new users, and is unpinned after the last. */
        private boolean evicting;

        private Registration(Slab slab) {
            this.slab = slab;
            this.size = slab.memory().capacity();
            this.unregistered = domain.unregistered(slab.memory());
        }

        /** Pins it if need be, and returns whether it is usable now. */
        public boolean pin() {
            lastUse = ++uses;
            return region != null ? !evicting : register(this);
        }

        /** As {@link #pin()}, and keeps it pinned until {@link #release()}. */
        public boolean acquire() {
            if (!pin()) {
                return false;
            }
            users++;
            return true;
        }

        public void release() {
            users--;
            unpinIfEvicted();
        }

        /** While it is acquired. */
        public MemoryRegion region() {
            return requireNonNull(region);
        }

        private void unpinIfEvicted() {
            if (evicting && users == 0) {
                unpin();
            }
        }

        private void unpin() {
            MemoryRegion pinned = region;
            region = null;
            evicting = false;
            if (pinned != null) {
                Teardown.attempt(pinned::close);
                pinnedBytes -= size;
                usage.addPinned(-size);
                budget.givePayload(size);
            }
        }
    }
}
