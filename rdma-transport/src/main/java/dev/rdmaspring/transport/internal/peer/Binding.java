package dev.rdmaspring.transport.internal.peer;

import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.internal.link.ConnectRequest;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.LinkHandler;
import dev.rdmaspring.transport.internal.link.LinkListener;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.session.Environment;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One provider's hold on an endpoint's listening address. If it breaks, it binds again until that works. */
public final class Binding implements LinkListener.Acceptor {
    /** Decides about those who knock. */
    public interface Gate {
        /** Why a peer may not even begin to connect, or null if it may. */
        @Nullable
        RdmaFailure refusalOfLink(InetSocketAddress remote);

        /** Takes a link that is not open yet, and returns its handler. */
        LinkHandler accept(Link link);

        /** See {@link LinkListener.Acceptor#dispatcher()}. */
        default @Nullable Consumer<ConnectRequest> dispatcher() {
            return null;
        }
    }

    private static final long REBIND_NANOS = 1_000_000_000;
    private static final int TRIES_FOR_A_COMMON_PORT = 20;

    private final Environment environment;
    private final Gate acceptor;
    private final BiFunction<InetSocketAddress, LinkListener.Acceptor, LinkListener> binder;
    private final Timer rebind = Timer.of(this::rebind);
    private volatile @Nullable LinkListener listener;
    private volatile boolean cutOff;
    private final InetSocketAddress address;

    private Binding(Environment environment, Gate acceptor, Provider provider, InetSocketAddress wanted) {
        this(
                environment,
                acceptor,
                (at, self) -> environment
                        .links()
                        .apply(provider)
                        .listen(environment.settings(), environment.device(), at, self),
                wanted);
    }

    /** Binds now, or throws {@link RdmaException}. */
    public Binding(
            Environment environment,
            Gate acceptor,
            BiFunction<InetSocketAddress, LinkListener.Acceptor, LinkListener> binder,
            InetSocketAddress wanted) {
        this.environment = environment;
        this.acceptor = acceptor;
        this.binder = binder;
        address = listen(wanted).address();
    }

    /** Binds the endpoint's provider and, with fallback, TCP on the same port. */
    static List<Binding> open(Environment environment, Gate acceptor, InetSocketAddress wanted) {
        for (int tries = 1; ; tries++) {
            Binding first = new Binding(environment, acceptor, environment.provider(), wanted);
            if (!environment.hasFallback()) {
                return List.of(first);
            }
            try {
                return List.of(
                        first,
                        new Binding(
                                environment,
                                acceptor,
                                Provider.SOCKET,
                                new InetSocketAddress(wanted.getAddress(), first.address.getPort())));
            } catch (RdmaException e) {
                first.close();
                if (wanted.getPort() != 0 || tries == TRIES_FOR_A_COMMON_PORT) {
                    throw e;
                }
            }
        }
    }

    /** The address of the first that is bound, or null. Any thread. */
    static @Nullable InetSocketAddress addressOf(List<Binding> bindings) {
        return bindings.stream()
                .map(Binding::listeningAddress)
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
    }

    private LinkListener listen(InetSocketAddress at) {
        cutOff = false;
        LinkListener bound = binder.apply(at, this);
        listener = bound;
        return bound;
    }

    /** Its address, or null while it is not bound. Any thread. */
    public @Nullable InetSocketAddress listeningAddress() {
        return listener == null ? null : address;
    }

    /** Whether it listens and its port is up. Any thread. */
    public boolean isReachable() {
        return listener != null && !cutOff;
    }

    @Override
    public void onOutage(RdmaFailure failure) {
        environment.faults().report(failure);
        cutOff = true;
    }

    @Override
    public void onRestored() {
        cutOff = false;
        environment.faults().inform("Peers can reach " + Text.address(address) + " again.");
    }

    @Override
    public @Nullable RdmaFailure refusal(InetSocketAddress remote) {
        return acceptor.refusalOfLink(remote);
    }

    @Override
    public LinkHandler accept(Link link) {
        return acceptor.accept(link);
    }

    @Override
    public @Nullable Consumer<ConnectRequest> dispatcher() {
        return acceptor.dispatcher();
    }

    @Override
    public void onClosed(RdmaFailure failure) {
        listener = null;
        environment.faults().report(failure);
        Loop loop = environment.loop();
        loop.schedule(rebind, loop.now() + loop.random().nextLong(REBIND_NANOS / 2, REBIND_NANOS));
    }

    private void rebind() {
        try {
            listen(address);
            environment.faults().inform("Listening on " + Text.address(address) + " again.");
        } catch (RdmaException e) {
            onClosed(Objects.requireNonNull(e.failure()));
        }
    }

    public void close() {
        environment.loop().cancel(rebind);
        LinkListener bound = listener;
        listener = null;
        if (bound != null) {
            bound.close();
        }
    }
}
