package dev.rdmaspring.transport.internal.link.socket;

import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.internal.link.ClientHello;
import dev.rdmaspring.transport.internal.link.ConnectRequest;
import dev.rdmaspring.transport.internal.link.LinkListener;
import dev.rdmaspring.transport.internal.link.LinkProvider;
import dev.rdmaspring.transport.internal.loop.Timer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/** An accepted socket, which stays with its listener until its preface, or the first record of TLS, has given the affinity. */
final class SocketConnectRequest implements ConnectRequest, SocketPoller.Ready {
    private final SocketListener listener;
    private final SocketLinks origin;
    private final SocketChannel channel;
    private final InetSocketAddress remote;
    private ByteBuffer preface = ByteBuffer.allocate(Preface.SIZE).order(ByteOrder.LITTLE_ENDIAN);
    private final Timer deadline = Timer.of(this::drop);
    private @Nullable SelectionKey key;

    SocketConnectRequest(SocketListener listener, SocketLinks origin, SocketChannel channel, InetSocketAddress remote) {
        this.listener = listener;
        this.origin = origin;
        this.channel = channel;
        this.remote = remote;
    }

    void awaitPreface(long nanos) {
        origin.loop.schedule(deadline, origin.loop.now() + nanos);
        try {
            channel.configureBlocking(false);
            key = origin.poller.register(channel, SelectionKey.OP_READ, this);
        } catch (IOException e) {
            drop();
        }
    }

    @Override
    public int onReady() {
        if (key == null || !deadline.isScheduled()) {
            return 0;
        }
        try {
            if (channel.read(preface) < 0) {
                drop();
            } else if (!preface.hasRemaining() && isClientHello() && ClientHello.size(preface) > preface.capacity()) {
                preface = ByteBuffer.allocate(ClientHello.size(preface)).put(preface.flip());
            } else if (!preface.hasRemaining()) {
                key.interestOps(0);
                origin.loop.cancel(deadline);
                listener.pass(this);
            }
        } catch (IOException e) {
            drop();
        }
        return 1;
    }

    private boolean isClientHello() {
        return listener.hasTls && ClientHello.beginsAt(preface, 0);
    }

    /** Gives up on its preface. On the listener's loop. */
    void drop() {
        origin.loop.cancel(deadline);
        listener.forget(this);
        discard();
    }

    @Override
    public Provider provider() {
        return Provider.SOCKET;
    }

    @Override
    public int affinity() {
        return isClientHello() ? ClientHello.affinityOf(preface.array()) : Preface.affinityOf(preface);
    }

    @Override
    public void admit(LinkProvider links, LinkListener.Admission admission) {
        // On the same selector the link takes the key over: a cancelled one could not be registered again at once.
        if (key != null && !links.equals(origin)) {
            key.cancel();
            origin.poller.wake();
        }
        RdmaFailure refusal = admission.refusal(remote);
        if (refusal != null) {
            Preface.refuse(channel, refusal);
            return;
        }
        SocketLink link = ((SocketLinks) links).add(remote, 0, listener.hasTls);
        link.adopt(channel, admission.accept(link));
        link.takePreface(preface.flip());
    }

    @Override
    public void discard() {
        SocketFaults.closeQuietly(channel);
        origin.poller.wake();
    }
}
