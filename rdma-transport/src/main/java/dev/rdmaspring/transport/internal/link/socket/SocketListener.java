package dev.rdmaspring.transport.internal.link.socket;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.internal.link.ConnectRequest;
import dev.rdmaspring.transport.internal.link.LinkListener;
import dev.rdmaspring.transport.internal.loop.Timer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A TCP port that accepts links. */
final class SocketListener implements LinkListener, SocketPoller.Ready {
    private static final int BACKLOG = 1024;
    private static final int ACCEPTS_PER_PASS = 32;
    private static final int MAX_SILENT = 256;
    private static final long PAUSE_NANOS = 100_000_000;

    final boolean hasTls;

    private final SocketLinks owner;
    private final ServerSocketChannel channel;
    private final InetSocketAddress address;
    private final Acceptor acceptor;
    private final @Nullable Consumer<ConnectRequest> dispatcher;
    private final long prefaceNanos;
    /** Those whose preface has yet to come, oldest first. */
    private final Set<SocketConnectRequest> silent = new LinkedHashSet<>();

    private final SelectionKey key;
    private final Timer resume = Timer.of(() -> watch(SelectionKey.OP_ACCEPT));

    private SocketListener(
            SocketLinks owner,
            ServerSocketChannel channel,
            InetSocketAddress wanted,
            Acceptor acceptor,
            EndpointSettings settings)
            throws IOException {
        this.owner = owner;
        this.channel = channel;
        this.acceptor = acceptor;
        this.dispatcher = acceptor.dispatcher();
        prefaceNanos = settings.connectTimeout().toNanos();
        hasTls = settings.ssl() != null;
        // A dual-stack socket would report 0.0.0.0 as ::, which is not what was asked for.
        this.address =
                new InetSocketAddress(wanted.getAddress(), channel.socket().getLocalPort());
        this.key = owner.poller.register(channel, SelectionKey.OP_ACCEPT, this);
        owner.poller.refresh();
    }

    static SocketListener bind(
            SocketLinks owner, InetSocketAddress address, Acceptor acceptor, EndpointSettings settings) {
        ServerSocketChannel channel = null;
        try {
            channel = ServerSocketChannel.open();
            channel.configureBlocking(false);
            channel.bind(address, BACKLOG);
            return new SocketListener(owner, channel, address, acceptor, settings);
        } catch (IOException | IllegalArgumentException e) {
            SocketFaults.closeQuietly(channel);
            throw new RdmaException(SocketFaults.ofBind(address, "TCP", e).about("listen"), e);
        }
    }

    @Override
    public int onReady() {
        int count = 0;
        try {
            for (SocketChannel accepted;
                    count < ACCEPTS_PER_PASS && channel.isOpen() && (accepted = channel.accept()) != null;
                    count++) {
                InetSocketAddress remote = (InetSocketAddress) accepted.socket().getRemoteSocketAddress();
                RdmaFailure refusal = acceptor.refusal(remote);
                if (refusal != null) {
                    Preface.refuse(accepted, refusal);
                } else if (dispatcher != null) {
                    await(new SocketConnectRequest(this, owner, accepted, remote));
                } else {
                    SocketLink link = owner.add(remote, 0, hasTls);
                    link.adopt(accepted, acceptor.accept(link));
                }
            }
        } catch (IOException e) {
            // Out of descriptors. The port stays ready, so without a pause the loop would spin.
            watch(0);
            owner.loop.schedule(resume, owner.loop.now() + PAUSE_NANOS);
        }
        return count;
    }

    private void await(SocketConnectRequest request) {
        if (silent.size() == MAX_SILENT) {
            silent.iterator().next().drop();
        }
        silent.add(request);
        request.awaitPreface(prefaceNanos);
    }

    void forget(SocketConnectRequest request) {
        silent.remove(request);
    }

    void pass(SocketConnectRequest request) {
        forget(request);
        Objects.requireNonNull(dispatcher).accept(request);
    }

    private void watch(int operations) {
        key.interestOps(operations);
        owner.poller.refresh();
    }

    @Override
    public InetSocketAddress address() {
        return address;
    }

    @Override
    public void close() {
        if (channel.isOpen()) {
            owner.loop.cancel(resume);
            List.copyOf(silent).forEach(SocketConnectRequest::drop);
            owner.remove(this);
            SocketFaults.closeQuietly(channel);
            owner.poller.releaseClosed();
        }
    }
}
