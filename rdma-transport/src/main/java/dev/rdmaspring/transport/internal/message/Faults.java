package dev.rdmaspring.transport.internal.message;

import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RecentFailure;
import dev.rdmaspring.transport.internal.link.FailureHistory;
import dev.rdmaspring.transport.internal.loop.SharedLoop;
import dev.rdmaspring.transport.internal.loop.Throttle;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps an endpoint's latest failure, and logs failures at a bounded rate. Thread-safe. */
public final class Faults {
    private static final Logger log = LoggerFactory.getLogger(RdmaEndpoint.class);

    private final String endpoint;
    private final List<SharedLoop> loops;
    /** Copied on each write, which takes no lock. */
    private final AtomicReference<Map<Object, Throttle>> throttles = new AtomicReference<>(Map.of());

    private final FailureHistory history = new FailureHistory();
    private volatile @Nullable RdmaFailure last;

    /** For the endpoint of this name, which uses these loops. */
    public Faults(String endpoint, List<SharedLoop> loops) {
        this.endpoint = endpoint;
        this.loops = loops;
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
            write(() -> log.info("RDMA endpoint '{}': {}{}", endpoint, event, suffix));
        } else if (log.isDebugEnabled()) {
            write(() -> log.debug("RDMA endpoint '{}': {}", endpoint, event));
        }
    }

    /** Logs unless another line of this kind was logged lately. The kinds must be few. */
    public void warn(Object kind, Object text, @Nullable Throwable error) {
        String suffix = pass(kind);
        if (suffix != null) {
            write(() -> writeWarning(text, suffix, error));
        }
    }

    private void writeWarning(Object text, String suffix, @Nullable Throwable error) {
        try {
            log.atWarn().setCause(error).log("RDMA endpoint '{}': {}{}", endpoint, text, suffix);
        } catch (RuntimeException | Error e) {
            // The caller may be in the middle of ending a message, and an exception's own getMessage can throw.
            log.warn("RDMA endpoint '{}': {}{}", endpoint, text, suffix);
        }
    }

    /** Off the loops it logs in place, which keeps the thread's logging context. */
    private void write(Runnable statement) {
        for (SharedLoop loop : loops) {
            if (loop.isOnLoop()) {
                loop.log(statement);
                return;
            }
        }
        statement.run();
    }

    private @Nullable String pass(Object kind) {
        while (true) {
            Map<Object, Throttle> known = Objects.requireNonNull(throttles.get());
            Throttle throttle = known.get(kind);
            if (throttle != null) {
                return throttle.pass(loops.get(0).readClock());
            }
            Map<Object, Throttle> more = new HashMap<>(known);
            more.put(kind, new Throttle());
            throttles.compareAndSet(known, more);
        }
    }
}
