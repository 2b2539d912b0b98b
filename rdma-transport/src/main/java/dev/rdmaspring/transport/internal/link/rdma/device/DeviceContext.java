package dev.rdmaspring.transport.internal.link.rdma.device;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.LinkFailures;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.SetupFailures;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.Teardown;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.verbs.AsyncEvent;
import dev.rdmaspring.transport.internal.verbs.Device;
import dev.rdmaspring.transport.internal.verbs.EventChannel;
import dev.rdmaspring.transport.internal.verbs.MemoryRegion;
import dev.rdmaspring.transport.internal.verbs.ProtectionDomain;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One loop's protection domain and completion queues on one device. They exist only while links need them. */
public final class DeviceContext {
    // One less than a power of two, which is what drivers round up to.
    private static final int FIRST_QUEUE = 4095;
    private static final int LARGEST_QUEUE = 65_535;

    private static final long OVER_BUDGET_NANOS = TimeUnit.SECONDS.toNanos(1);
    /** The JVM collects garbage and sleeps before it refuses direct memory. */
    private static final long REFUSED_NANOS = TimeUnit.SECONDS.toNanos(10);

    private final Device device;
    private final DeviceUsage usage;
    private final ProtectionDomain domain;
    private final PinBudget budget;
    private final Loop loop;
    private final RingAllocator allocator;
    private final RegistrationCache registrations;
    private final WindowPool windows;
    private final List<SharedCompletionQueue> queues = new ArrayList<>();
    private long optionalRefusedUntil;

    DeviceContext(Device device, DeviceUsage usage, PinBudget budget, Loop loop, RingAllocator allocator) {
        this.device = device;
        this.usage = usage;
        this.domain = device.allocateProtectionDomain();
        this.budget = budget;
        this.loop = loop;
        this.optionalRefusedUntil = loop.now();
        this.allocator = allocator;
        this.registrations = new RegistrationCache(domain, usage, budget, loop);
        this.windows = new WindowPool(domain, usage, loop);
    }

    public Device device() {
        return device;
    }

    DeviceUsage usage() {
        return usage;
    }

    public ProtectionDomain domain() {
        return domain;
    }

    Loop loop() {
        return loop;
    }

    public RegistrationCache registrations() {
        return registrations;
    }

    public WindowPool windows() {
        return windows;
    }

    /**
     * Pins memory for queue pairs' own buffers.
     *
     * @throws RdmaException if direct or locked memory is short
     */
    PinnedBuffer pin(int bytes, String purpose, Function<ByteBuffer, MemoryRegion> register) {
        ByteBuffer memory = allocator.take(bytes);
        try {
            return new PinnedBuffer(
                    memory, budget.pinEssential(loop, usage, bytes, purpose, () -> register.apply(memory)));
        } catch (RdmaException e) {
            usage.report(requireNonNull(e.failure()));
            allocator.give(memory);
            throw e;
        }
    }

    boolean hasRoomForOptional(int bytes) {
        return budget.hasRoomForOptional(bytes);
    }

    /** Pins buffers that only add speed, or tells the device's status why not and returns null. */
    @Nullable
    PinnedBuffer pinOptional(int bytes, String purpose) {
        if (loop.now() - optionalRefusedUntil < 0) {
            return null;
        }
        if (!hasRoomForOptional(bytes)) {
            optionalRefusedUntil = loop.now() + OVER_BUDGET_NANOS;
            usage.report(SetupFailures.noRoomToGrow(bytes, purpose, budget.limit()));
            return null;
        }
        try {
            return pin(bytes, purpose, domain::registerLocal);
        } catch (RdmaException reported) {
            optionalRefusedUntil = loop.now() + REFUSED_NANOS;
            return null;
        }
    }

    /** No work request may still name it. */
    void unpin(PinnedBuffer buffer) {
        budget.unpinEssential(usage, buffer.region(), buffer.memory().capacity());
        allocator.give(buffer.memory());
    }

    List<SharedCompletionQueue> queues() {
        return queues;
    }

    /** A queue with that much room. Each new one is larger, since every queue costs a native call on each pass. */
    SharedCompletionQueue queueFor(int entries, EventChannel channel) {
        int size = FIRST_QUEUE;
        for (SharedCompletionQueue queue : queues) {
            if (queue.hasRoom(entries)) {
                return queue;
            }
            size = Math.min(LARGEST_QUEUE, 4 * size + 3);
        }
        size = Math.min(Math.max(size, entries), device.limits().completionQueueSize());
        SharedCompletionQueue queue =
                new SharedCompletionQueue(channel.createCompletionQueue(device, size), usage, loop);
        queues.add(queue);
        return queue;
    }

    /** Frees what no link uses, and returns whether that was everything. */
    boolean trim() {
        for (SharedCompletionQueue queue : List.copyOf(queues)) {
            if (queue.isUnused()) {
                queues.remove(queue);
                Teardown.attempt(queue::close);
            }
        }
        if (queues.isEmpty()) {
            windows.close();
            registrations.close();
            Teardown.attempt(domain::close);
        }
        return queues.isEmpty();
    }

    void onEvent(AsyncEvent event) {
        switch (event.type()) {
            case CQ_ERR ->
                queues.stream()
                        .filter(queue -> queue.queue().equals(event.completionQueue()))
                        .forEach(queue -> queue.fail("the device raised IBV_EVENT_CQ_ERR"));
            case DEVICE_FATAL -> {
                RdmaFailure failure =
                        LinkFailures.deviceGone(RdmaFailure.Stage.TRANSFER, "raised IBV_EVENT_DEVICE_FATAL");
                usage.report(failure);
                links().forEach(link -> link.abort(failure));
            }
            // Connections can outlive a short flap, so they are left to fail by themselves.
            case PORT_ERR ->
                usage.report(LinkFailures.portDown(
                        RdmaFailure.Stage.TRANSFER, "Port " + event.number() + " raised IBV_EVENT_PORT_ERR."));
            case QP_FATAL, QP_REQ_ERR, QP_ACCESS_ERR, COMM_EST -> links().forEach(link -> link.onAsyncEvent(event));
            case QP_LAST_WQE_REACHED -> pools().forEach(pool -> pool.onQueuePairEvent(event));
            // It is so rare that all of them are replaced.
            case SRQ_ERR -> pools().forEach(pool -> pool.fail("the device raised IBV_EVENT_SRQ_ERR"));
            default -> {}
        }
    }

    private List<ReceivePool> pools() {
        return queues.stream().flatMap(queue -> queue.pools().stream()).toList();
    }

    private List<QueuePairOwner> links() {
        return queues.stream().flatMap(queue -> queue.links().stream()).toList();
    }
}
