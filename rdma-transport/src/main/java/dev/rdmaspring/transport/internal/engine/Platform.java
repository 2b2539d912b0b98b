package dev.rdmaspring.transport.internal.engine;

import dev.rdmaspring.transport.Polling;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.TransportSettings;
import dev.rdmaspring.transport.internal.link.Fabric;
import dev.rdmaspring.transport.internal.link.shm.ShmDirectory;
import dev.rdmaspring.transport.internal.loop.EventLoop;
import dev.rdmaspring.transport.internal.loop.SharedLoop;
import dev.rdmaspring.transport.internal.loop.Threads;
import dev.rdmaspring.transport.internal.session.Environment;
import dev.rdmaspring.transport.internal.wire.Hello;
import java.net.InetAddress;
import java.security.SecureRandom;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadFactory;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * What an engine takes from the machine. Tests and simulations replace parts of it.
 *
 * @param hostName what default instance ids begin with
 * @param fabrics opens a provider, or throws {@link RdmaException}; never asked for {@code AUTO}
 * @param loops makes a loop from its name and its way of polling
 * @param workers runs listeners and completions; shut down with the engine if it is a {@link Workers}
 * @param secrets where ids and nonces come from
 * @param resolver looks up host names
 * @param features the features of the wire format that it may offer; a test plays an earlier release with fewer
 * @param sharedMemory null if connections never move to shared memory
 */
public record Platform(
        String hostName,
        Function<Provider, Fabric> fabrics,
        BiFunction<String, Polling, SharedLoop> loops,
        Executor workers,
        RandomGenerator secrets,
        Environment.Resolver resolver,
        long features,
        @Nullable ShmDirectory sharedMemory) {

    /** With every feature, and no shared memory. */
    public Platform(
            String hostName,
            Function<Provider, Fabric> fabrics,
            BiFunction<String, Polling, SharedLoop> loops,
            Executor workers,
            RandomGenerator secrets,
            Environment.Resolver resolver) {
        this(hostName, fabrics, loops, workers, secrets, resolver, Hello.ALL_FEATURES, null);
    }

    /** The same platform with other features. */
    public Platform withFeatures(long other) {
        return new Platform(hostName, fabrics, loops, workers, secrets, resolver, other, sharedMemory);
    }

    /** The real machine. */
    public static Platform of(TransportSettings settings) {
        ThreadFactory own = settings.threadFactory();
        return new Platform(
                HostName.VALUE,
                Providers::open,
                (name, polling) ->
                        new EventLoop(name, polling, System::nanoTime, own != null ? own : Threads.daemons(name + "-")),
                new Workers(),
                new SecureRandom(),
                InetAddress::getAllByName,
                Hello.ALL_FEATURES,
                ShmDirectory.ofThisHost());
    }

    /** The same platform with other providers. */
    public Platform withFabrics(Function<Provider, Fabric> other) {
        return new Platform(hostName, other, loops, workers, secrets, resolver, features, sharedMemory);
    }

    /** The same platform with another folder for shared memory. */
    public Platform withSharedMemory(ShmDirectory other) {
        return new Platform(hostName, fabrics, loops, workers, secrets, resolver, features, other);
    }
}
