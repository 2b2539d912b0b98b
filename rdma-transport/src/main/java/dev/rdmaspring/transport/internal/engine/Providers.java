package dev.rdmaspring.transport.internal.engine;

import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaTransport;
import dev.rdmaspring.transport.internal.link.Fabric;
import dev.rdmaspring.transport.internal.link.Simulator;
import dev.rdmaspring.transport.internal.link.rdma.RdmaFabric;
import dev.rdmaspring.transport.internal.link.socket.SocketFabric;
import dev.rdmaspring.transport.internal.verbs.jna.JnaVerbs;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens each provider once, and settles what {@code auto} means on this host. */
final class Providers {
    private static final Logger log = LoggerFactory.getLogger(RdmaTransport.class);

    /** A provider that is open, and the sentence that says why it is used. */
    record Choice(Fabric fabric, String reason, boolean isAutomatic) {}

    private final Function<Provider, Fabric> opener;
    private final Map<Provider, Fabric> open = new ConcurrentSkipListMap<>();
    private @Nullable Choice automatic;

    Providers(Function<Provider, Fabric> opener) {
        this.opener = opener;
    }

    static Fabric open(Provider provider) {
        return switch (provider) {
            case VERBS -> new RdmaFabric(JnaVerbs.open());
            case SIMULATED -> simulator().open();
            case SOCKET -> new SocketFabric();
            case SHM ->
                throw new RdmaException(new RdmaFailure(
                                RdmaFailure.Stage.CONFIGURE,
                                RdmaFailure.Cause.BAD_SETTING,
                                "shm cannot be asked for, since a connection begins on RDMA or TCP.",
                                "Use auto, under which peers on one host move to shared memory by themselves.")
                        .about("provider"));
            case AUTO -> throw new IllegalArgumentException("AUTO must be settled first");
        };
    }

    private static Simulator simulator() {
        return ServiceLoader.load(Simulator.class, Simulator.class.getClassLoader())
                .findFirst()
                .orElseThrow(() -> new RdmaException(new RdmaFailure(
                                RdmaFailure.Stage.CONFIGURE,
                                RdmaFailure.Cause.BAD_SETTING,
                                "The simulated provider is not on the class path.",
                                "Add dev.rdmaspring:rdma-spring-boot-test, or without Spring dev.rdmaspring:rdma-simulator, to the tests' dependencies.")
                        .about("provider")));
    }

    Fabric fabric(Provider provider) {
        return open.computeIfAbsent(provider, opener);
    }

    synchronized Choice choose(Provider wanted) {
        if (wanted != Provider.AUTO) {
            return new Choice(fabric(wanted), "The settings ask for it.", false);
        }
        if (automatic == null) {
            automatic = detect();
            log.info(
                    "RDMA provider is {}. {}",
                    automatic.fabric().provider().name().toLowerCase(Locale.ROOT),
                    automatic.reason());
        }
        return automatic;
    }

    private Choice detect() {
        try {
            Fabric verbs = fabric(Provider.VERBS);
            return new Choice(
                    verbs, "This host has RDMA devices: " + String.join(", ", verbs.deviceNames()) + ".", true);
        } catch (RdmaException e) {
            RdmaFailure failure = e.failure();
            // A device that is present but unusable is an error, never a silent switch to a slower path.
            if (failure == null || !JnaVerbs.isAbsence(e)) {
                throw e;
            }
            return new Choice(fabric(Provider.SOCKET), failure.description(), true);
        }
    }

    List<Fabric> opened() {
        return List.copyOf(open.values());
    }

    void close() {
        opened().forEach(Fabric::close);
    }
}
