package dev.rdmaspring.test;

import java.util.function.Supplier;
import org.springframework.context.ConfigurableApplicationContext;

/** A further application on a simulated fabric, with a host of its own. */
public final class FabricApplication extends FabricHost implements AutoCloseable {
    private final Supplier<ConfigurableApplicationContext> launcher;
    private volatile ConfigurableApplicationContext context;

    FabricApplication(SimulatedFabric fabric, Machine machine, Supplier<ConfigurableApplicationContext> launcher) {
        super(fabric, machine);
        this.launcher = launcher;
        context = launcher.get();
    }

    /** The context of its current run. */
    public ConfigurableApplicationContext context() {
        return context;
    }

    /** Stops it in good order, and starts a new run on the same host. */
    public void restart() {
        context.close();
        context = launcher.get();
    }

    /** Stops it in good order. */
    @Override
    public void close() {
        context.close();
    }
}
