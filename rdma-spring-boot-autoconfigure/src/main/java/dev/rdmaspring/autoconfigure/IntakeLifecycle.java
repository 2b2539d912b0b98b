package dev.rdmaspring.autoconfigure;

import dev.rdmaspring.messaging.RdmaListenerRegistry;
import dev.rdmaspring.messaging.internal.Wiring;
import dev.rdmaspring.transport.RdmaEndpoint;
import org.springframework.context.SmartLifecycle;

/**
 * Ends intake and lets running listeners finish, once the web server has answered its last request. After a restart,
 * listeners open again at the same phase, when the beans that they may need are running.
 */
final class IntakeLifecycle implements SmartLifecycle {
    // The web server finishes its requests at DEFAULT_PHASE - 1024 and stops at DEFAULT_PHASE - 2048.
    private static final int PHASE = DEFAULT_PHASE - 4096;

    private final EndpointLifecycle endpoints;
    private final RdmaListenerRegistry listeners;
    private volatile boolean running;

    IntakeLifecycle(EndpointLifecycle endpoints, RdmaListenerRegistry listeners) {
        this.endpoints = endpoints;
        this.listeners = listeners;
    }

    @Override
    public void start() {
        Wiring.get().startIntake(listeners);
        running = true;
    }

    @Override
    public void stop() {
        running = false;
        endpoints.awaitEach(RdmaEndpoint::stopIntake);
        // Only this stops the listeners that a child context has on its parent's endpoints.
        endpoints.await(timeout -> Wiring.get().stopIntake(listeners, timeout));
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    @Override
    public int getPhase() {
        return PHASE;
    }
}
