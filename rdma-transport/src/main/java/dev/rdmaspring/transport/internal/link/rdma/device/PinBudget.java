package dev.rdmaspring.transport.internal.link.rdma.device;

import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.SetupFailures;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.verbs.Errno;
import dev.rdmaspring.transport.internal.verbs.MemoryRegion;
import dev.rdmaspring.transport.internal.verbs.Verbs;
import dev.rdmaspring.transport.internal.verbs.VerbsException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Shares the locked-memory limit between what cannot work unpinned, which is connections' own buffers and regions, and the payload
 * slabs of all loops, which can be copied instead. Thread-safe.
 */
public final class PinBudget {
    /** Left free for the next connection, which cannot wait for another loop to unpin something. */
    private static final long HEADROOM = 1 << 20;
    /** Long enough for a peer that was refused to dial again. */
    private static final long YIELD_NANOS = TimeUnit.SECONDS.toNanos(10);

    private static final long CONTENTION_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final Verbs verbs;
    private final AtomicLong essentialBytes = new AtomicLong();
    private final AtomicLong payloadBytes = new AtomicLong();
    private final List<RegistrationCache> caches = new CopyOnWriteArrayList<>();
    private volatile @Nullable Long essentialRefusedAt;
    private volatile @Nullable Long payloadRefusedAt;

    public PinBudget(Verbs verbs) {
        this.verbs = verbs;
    }

    /** The bytes that the process may lock, or -1. */
    long limit() {
        return verbs.lockedMemoryLimit();
    }

    /**
     * Registers memory that has no slower alternative, at the expense of payload slabs.
     *
     * @throws RdmaException with the figures, if that fails
     */
    public MemoryRegion pinEssential(
            Loop loop, DeviceUsage usage, int bytes, String purpose, Supplier<MemoryRegion> register) {
        while (true) {
            try {
                MemoryRegion region = register.get();
                essentialBytes.addAndGet(bytes);
                usage.addPinned(bytes);
                if (payloadExcess(loop.now()) > 0) {
                    caches.forEach(RegistrationCache::shedSoon);
                }
                return region;
            } catch (VerbsException e) {
                if (e.errno() != Errno.ENOMEM || !reclaim(loop)) {
                    throw new RdmaException(
                            SetupFailures.registration(e, bytes, purpose, usage.pinnedBytes(), limit())
                                    .onDevice(usage.name()),
                            e);
                }
            }
        }
    }

    /** Whether buffers that only add speed may take that much more. They too come before payload slabs. */
    boolean hasRoomForOptional(int bytes) {
        long limit = limit();
        return limit < 0 || essentialBytes.get() + bytes + Math.min(HEADROOM, limit / 8) <= limit;
    }

    public void unpinEssential(DeviceUsage usage, MemoryRegion region, int bytes) {
        region.close();
        essentialBytes.addAndGet(-bytes);
        usage.addPinned(-bytes);
    }

    /** Unpins an idle slab of this loop's. If it has none, makes all loops give up theirs for a while, and returns false. */
    private boolean reclaim(Loop loop) {
        if (caches.stream().anyMatch(cache -> cache.isOn(loop) && cache.evictOldestIdle())) {
            return true;
        }
        if (payloadBytes.get() > 0) {
            essentialRefusedAt = loop.now();
            caches.forEach(RegistrationCache::shedSoon);
        }
        return false;
    }

    /** What payload slabs may take in all. */
    long payloadAllowance(long now) {
        if (isWithin(essentialRefusedAt, YIELD_NANOS, now)) {
            return 0;
        }
        long limit = limit();
        return limit < 0 ? Long.MAX_VALUE : Math.max(0, Math.min(limit / 2, limit - essentialBytes.get() - HEADROOM));
    }

    /** By how much they exceed that. */
    long payloadExcess(long now) {
        long bytes = payloadBytes.get();
        return bytes == 0 ? 0 : bytes - payloadAllowance(now);
    }

    boolean tryTakePayload(int bytes, long allowance) {
        return payloadBytes.getAndUpdate(taken -> taken <= allowance - bytes ? taken + bytes : taken)
                <= allowance - bytes;
    }

    void givePayload(int bytes) {
        payloadBytes.addAndGet(-bytes);
    }

    void onPayloadRefused(long now) {
        payloadRefusedAt = now;
    }

    /** Whether some loop has lately wanted more than was left. */
    boolean isContended(long now) {
        return isWithin(payloadRefusedAt, CONTENTION_NANOS, now);
    }

    private static boolean isWithin(@Nullable Long time, long nanos, long now) {
        return time != null && now - time < nanos;
    }

    void add(RegistrationCache cache) {
        caches.add(cache);
    }

    void remove(RegistrationCache cache) {
        caches.remove(cache);
    }
}
