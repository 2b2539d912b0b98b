package dev.rdmaspring.transport.internal.link.rdma.datagram;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.internal.link.DatagramPort;
import dev.rdmaspring.transport.internal.link.rdma.device.DeviceChecks;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.SetupFailures;
import dev.rdmaspring.transport.internal.verbs.AddressHandle;
import dev.rdmaspring.transport.internal.verbs.Destination;
import dev.rdmaspring.transport.internal.verbs.VerbsException;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A destination with its address handle. The handle is made on first use, since most senders are never answered. */
class DatagramRoute implements DatagramPort.Route {
    final RdmaDatagramPort port;

    @Nullable
    RdmaFailure failure;

    /** The MTU of its route, or 0 if only the port's is known. */
    int pathMtu;

    private @Nullable PartitionQueuePair localQueuePair;
    private @Nullable Destination destination;
    private @Nullable AddressHandle handle;

    DatagramRoute(RdmaDatagramPort port) {
        this.port = port;
        port.routes.add(this);
    }

    /** Points it somewhere, or with nulls nowhere. */
    final void set(@Nullable PartitionQueuePair from, @Nullable Destination to) {
        if (!Objects.equals(localQueuePair, from) || !Objects.equals(destination, to)) {
            if (localQueuePair != null && handle != null) {
                localQueuePair.retire(handle);
            }
            handle = null;
            localQueuePair = from;
            destination = to;
        }
    }

    final boolean isOn(PartitionQueuePair other) {
        return other.equals(localQueuePair);
    }

    final @Nullable Destination destination() {
        return destination;
    }

    /** Hears that a datagram is about to leave, and returns false if it must wait until the handler is told. */
    boolean beforeUse() {
        return true;
    }

    /** Its queue pair is gone, or the fabric has changed. */
    void onStale(RdmaFailure why) {
        set(null, null);
        failure = why;
    }

    @Override
    public final int maxSize() {
        return localQueuePair == null ? 0 : DeviceChecks.narrower(localQueuePair.mtu(), pathMtu);
    }

    @Override
    public final @Nullable RdmaFailure failure() {
        return failure;
    }

    @Override
    public final @Nullable ByteBuffer claim() {
        if (localQueuePair == null || destination == null || !beforeUse()) {
            return null;
        }
        if (handle == null) {
            try {
                handle = localQueuePair.queues.domain().createAddressHandle(destination.path());
            } catch (VerbsException e) {
                onStale(SetupFailures.of(Stage.RESOLVE_ROUTE, e));
                port.handler.onChange();
                return null;
            }
        }
        return localQueuePair.claim();
    }

    @Override
    public final @Nullable RdmaFailure commit(long immediate) {
        requireNonNull(localQueuePair).commit(requireNonNull(handle), requireNonNull(destination), immediate);
        return null;
    }

    @Override
    public void close() {
        set(null, null);
        port.routes.remove(this);
    }
}
