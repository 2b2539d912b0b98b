package dev.rdmaspring.transport.internal.link.rdma;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.internal.link.DatagramPort;
import dev.rdmaspring.transport.internal.verbs.AddressHandle;
import dev.rdmaspring.transport.internal.verbs.Destination;
import dev.rdmaspring.transport.internal.verbs.VerbsException;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A destination with its address handle. The handle is made on first use, since most senders are never answered. */
class RdmaWay implements DatagramPort.Way {
    final RdmaDatagramPort port;

    @Nullable
    RdmaFailure failure;

    /** The MTU of its route, or 0 if only the port's is known. */
    int pathMtu;

    private @Nullable Berth berth;
    private @Nullable Destination destination;
    private @Nullable AddressHandle handle;

    RdmaWay(RdmaDatagramPort port) {
        this.port = port;
        port.ways.add(this);
    }

    /** Points it somewhere, or with nulls nowhere. */
    final void set(@Nullable Berth from, @Nullable Destination to) {
        if (!Objects.equals(berth, from) || !Objects.equals(destination, to)) {
            if (berth != null && handle != null) {
                berth.retire(handle);
            }
            handle = null;
            berth = from;
            destination = to;
        }
    }

    final boolean isOn(Berth other) {
        return other.equals(berth);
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
        return berth == null ? 0 : Handshake.narrower(berth.mtu(), pathMtu);
    }

    @Override
    public final @Nullable RdmaFailure failure() {
        return failure;
    }

    @Override
    public final @Nullable ByteBuffer claim() {
        if (berth == null || destination == null || !beforeUse()) {
            return null;
        }
        if (handle == null) {
            try {
                handle = berth.queues.domain().createAddressHandle(destination.path());
            } catch (VerbsException e) {
                onStale(SetupFailures.of(Stage.RESOLVE_ROUTE, e));
                port.handler.onChange();
                return null;
            }
        }
        return berth.claim();
    }

    @Override
    public final @Nullable RdmaFailure commit(long immediate) {
        requireNonNull(berth).commit(requireNonNull(handle), requireNonNull(destination), immediate);
        return null;
    }

    @Override
    public void close() {
        set(null, null);
        port.ways.remove(this);
    }
}
