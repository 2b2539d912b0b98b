package dev.rdmaspring.transport.fuzz;

import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.internal.link.DatagramPort;
import dev.rdmaspring.transport.internal.link.LinkListener;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;

/** A datagram port whose network is the test. It is also its own way to everywhere. */
public final class StubPort implements DatagramPort, DatagramPort.Route {
    static final int MTU = 1024;
    public final ArrayDeque<byte[]> sent = new ArrayDeque<>();
    public final Handler handler;
    private final LinkListener listener;
    private final ByteBuffer buffer = Wire.wrap(new byte[MTU]);
    private boolean full;

    StubPort(Handler handler, LinkListener listener) {
        this.handler = handler;
        this.listener = listener;
    }

    void toggleFull() {
        full = !full;
        handler.onWritable();
    }

    @Override
    public LinkListener listen(InetSocketAddress address, LinkListener.Owner keeper) {
        return listener;
    }

    @Override
    public Route routeTo(InetSocketAddress address) {
        return this;
    }

    @Override
    public Route routeBack(Origin sender) {
        return this;
    }

    @Override
    public void join(InetSocketAddress group) {}

    @Override
    public void leave(InetSocketAddress group) {}

    @Override
    public boolean isMember(InetSocketAddress group) {
        return true;
    }

    @Override
    public void flush() {}

    @Override
    public List<EndpointStatus.QueuePair> queuePairs() {
        return List.of();
    }

    @Override
    public int maxSize() {
        return MTU;
    }

    @Override
    public RdmaFailure failure() {
        return null;
    }

    @Override
    public ByteBuffer claim() {
        return full ? null : buffer.clear();
    }

    @Override
    public RdmaFailure commit(long immediate) {
        byte[] datagram = new byte[buffer.position()];
        buffer.get(0, datagram);
        sent.add(datagram);
        return null;
    }

    @Override
    public void close() {}
}
