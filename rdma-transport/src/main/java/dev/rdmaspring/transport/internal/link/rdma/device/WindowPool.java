package dev.rdmaspring.transport.internal.link.rdma.device;

import dev.rdmaspring.transport.internal.link.rdma.diagnosis.SetupFailures;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.Teardown;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.verbs.MemoryRegion;
import dev.rdmaspring.transport.internal.verbs.MemoryWindow;
import dev.rdmaspring.transport.internal.verbs.ProtectionDomain;
import dev.rdmaspring.transport.internal.verbs.VerbsException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The free memory windows of one protection domain. Allocating one is a system call, and binding it again is not. */
public final class WindowPool {
    private static final int MOST_IDLE = 1024;
    private static final long REFUSAL_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final ProtectionDomain domain;
    private final DeviceUsage usage;
    private final Loop loop;
    private final ArrayDeque<MemoryWindow> idle = new ArrayDeque<>();
    private long refusedUntil;

    WindowPool(ProtectionDomain domain, DeviceUsage usage, Loop loop) {
        this.domain = domain;
        this.usage = usage;
        this.loop = loop;
        this.refusedUntil = loop.now();
    }

    /** A free window, or null if the device has none left. */
    public @Nullable MemoryWindow take() {
        MemoryWindow window = idle.poll();
        if (window != null || loop.now() - refusedUntil < 0) {
            return window;
        }
        try {
            return domain.allocateWindow();
        } catch (VerbsException e) {
            refusedUntil = loop.now() + REFUSAL_NANOS;
            usage.report(SetupFailures.memoryWindow(e));
            return null;
        }
    }

    /** Soft-RoCE checks a READ against the window's region only, so there each window needs a region of exactly its range. */
    public boolean needsOwnRegions() {
        return usage.isSoftRoce();
    }

    /** A region for one window, which the caller closes, or null if it cannot be registered. */
    public @Nullable MemoryRegion register(ByteBuffer range) {
        try {
            return domain.registerLocal(range);
        } catch (VerbsException e) {
            usage.report(SetupFailures.memoryWindow(e));
            return null;
        }
    }

    /** Takes back a window that is not bound. Windows take turns, so that a key comes round as late as it can. */
    public void give(MemoryWindow window) {
        if (idle.size() < MOST_IDLE) {
            idle.add(window);
        } else {
            Teardown.attempt(window::close);
        }
    }

    public void close() {
        idle.forEach(window -> Teardown.attempt(window::close));
        idle.clear();
    }
}
