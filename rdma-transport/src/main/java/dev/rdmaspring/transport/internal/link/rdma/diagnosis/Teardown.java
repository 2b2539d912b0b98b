package dev.rdmaspring.transport.internal.link.rdma.diagnosis;

import dev.rdmaspring.transport.internal.loop.Throttle;
import dev.rdmaspring.transport.internal.verbs.VerbsException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the steps of a teardown, which has no caller to throw to. */
public final class Teardown {
    private static final Logger LOG = LoggerFactory.getLogger(Teardown.class);

    // When a device goes, every object on it can fail at once.
    private static final Throttle WARNINGS = new Throttle();

    private Teardown() {}

    /** Frees something, and says so if that fails. */
    public static void attempt(Runnable step) {
        try {
            step.run();
        } catch (VerbsException e) {
            String suffix = WARNINGS.pass(System.nanoTime());
            if (suffix != null) {
                LOG.warn(
                        "Could not free an RDMA resource, which stays until the process ends: {}{}",
                        e.getMessage(),
                        suffix);
            }
        }
    }

    /** Tells the peer or the device something that fails harmlessly when either has gone already. */
    public static void bestEffort(Runnable step) {
        try {
            step.run();
        } catch (VerbsException e) {
            LOG.debug("Ignored: {}", e.getMessage());
        }
    }
}
