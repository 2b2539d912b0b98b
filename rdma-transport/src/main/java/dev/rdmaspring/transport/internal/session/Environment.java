package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.DeviceSettings;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.internal.carrier.PeerEvents;
import dev.rdmaspring.transport.internal.dispatch.Dispatcher;
import dev.rdmaspring.transport.internal.link.LinkProvider;
import dev.rdmaspring.transport.internal.link.SharedMemory;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.message.Faults;
import dev.rdmaspring.transport.internal.send.Outbox;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * What an endpoint's sessions need from outside. A simulation supplies its own loop, links, names and randomness.
 *
 * @param links the link provider of this endpoint's loop, by kind
 * @param sharedMemory gives that of this endpoint's loop, or null if the settings rule it out
 * @param provider the kind that the endpoint prefers
 * @param instanceId gives this endpoint's id from the listening port, which is 0 if there is none
 * @param runs gives the id of a new run
 * @param secrets where ids and nonces come from
 * @param resolver looks up a host name; it may block, so it runs on the workers
 * @param features the features of the wire format that it may offer
 */
public record Environment(
        EndpointSettings settings,
        @Nullable DeviceSettings device,
        Loop loop,
        Function<Provider, LinkProvider> links,
        Supplier<@Nullable SharedMemory> sharedMemory,
        Provider provider,
        Outbox outbox,
        Dispatcher dispatcher,
        Faults faults,
        PeerEvents events,
        IntFunction<String> instanceId,
        Supplier<String> runs,
        RandomGenerator secrets,
        Resolver resolver,
        Executor workers,
        long features) {

    /** The room in a buffer for the headers of the link, the packet and the frame. */
    private static final int PACKET_OVERHEAD = 64;

    private static final int LARGEST_PACKET = 64 << 10;

    /** The endpoint's largest message, which on {@code uc} must fit one packet. */
    public int maxMessageSize() {
        int packet = Math.min(settings.bufferSize(), LARGEST_PACKET);
        return settings.qpType() == QpType.UC
                ? Math.min(settings.maxMessageSize(), packet - PACKET_OVERHEAD)
                : settings.maxMessageSize();
    }

    public boolean dials() {
        return !settings.connect().isEmpty() || settings.peerSource() != null;
    }

    public boolean hasFallback() {
        return settings.fallback() && provider != Provider.SOCKET;
    }

    /** Looks up host names. */
    public interface Resolver {

        /** All the addresses of a host. */
        InetAddress[] resolve(String host) throws UnknownHostException;
    }

    /** The same endpoint, as another of its loops sees it. */
    public Environment on(
            Loop other,
            Function<Provider, LinkProvider> itsLinks,
            Supplier<@Nullable SharedMemory> itsMemory,
            Outbox itsOutbox,
            Dispatcher itsDispatcher) {
        return new Environment(
                settings,
                device,
                other,
                itsLinks,
                () -> sharedMemory.get() == null ? null : itsMemory.get(),
                provider,
                itsOutbox,
                itsDispatcher,
                faults,
                events,
                instanceId,
                runs,
                secrets,
                resolver,
                workers,
                features);
    }
}
