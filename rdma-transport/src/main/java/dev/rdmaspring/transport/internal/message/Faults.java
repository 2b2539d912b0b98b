package dev.rdmaspring.transport.internal.message;

import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RecentFailure;
import dev.rdmaspring.transport.internal.link.FailureHistory;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.loop.Throttle;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps an endpoint's latest failure, and logs failures at a bounded rate. Thread-safe. */
public final class Faults {
    private static final Logger log = LoggerFactory.getLogger(RdmaEndpoint.class);

    private final String endpoint;
    private final Loop loop;
    private final Map<Object, Throttle> throttles = new ConcurrentHashMap<>();
    private final FailureHistory history = new FailureHistory();
    private volatile @Nullable RdmaFailure last;

    /** For the endpoint of this name. */
    public Faults(String endpoint, Loop loop) {
        this.endpoint = endpoint;
        this.loop = loop;
    }

    public @Nullable RdmaFailure last() {
        return last;
    }

    public List<RecentFailure> recent() {
        return history.list();
    }

    public void report(RdmaFailure failure) {
        last = failure;
        history.add(failure);
        warn(failure.cause(), failure, null);
    }

    /** Keeps a failure that is part of normal life, such as a peer's orderly stop. */
    public void note(RdmaFailure failure) {
        last = failure;
        history.add(failure);
        inform(failure.description());
    }

    /** Logs a change for the better. */
    public void inform(String event) {
        String suffix = pass(Faults.class);
        if (suffix != null) {
            log.info("RDMA endpoint '{}': {}{}", endpoint, event, suffix);
        } else {
            log.debug("RDMA endpoint '{}': {}", endpoint, event);
        }
    }

    /** Logs unless another line of this kind was logged lately. The kinds must be few. */
    public void warn(Object kind, Object text, @Nullable Throwable error) {
        String suffix = pass(kind);
        if (suffix != null) {
            try {
                log.atWarn().setCause(error).log("RDMA endpoint '{}': {}{}", endpoint, text, suffix);
            } catch (RuntimeException | Error e) {
                // The caller is in the middle of ending a message, and an exception's own getMessage can throw.
                log.warn("RDMA endpoint '{}': {}{}", endpoint, text, suffix);
            }
        }
    }

    private @Nullable String pass(Object kind) {
        return throttles.computeIfAbsent(kind, unused -> new Throttle()).pass(loop.readClock());
    }
}
