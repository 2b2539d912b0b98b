package dev.rdmaspring.messaging.internal;

import io.micrometer.observation.Observation;
import java.util.function.Supplier;
import reactor.util.context.ContextView;

/** Carries a trace from Reactor's context to the code that sends, which looks for it on its thread. */
public final class ReactorTraces {
    // ObservationThreadLocalAccessor.KEY, under which WebFlux keeps it whether or not that class can be loaded.
    private static final String KEY = "micrometer.observation";

    private ReactorTraces() {}

    /** Runs the work as a part of the subscriber's observation, if it has one. */
    public static <T> T within(ContextView context, Supplier<T> work) {
        Object current = context.getOrDefault(KEY, null);
        return current instanceof Observation observation ? observation.scoped(work) : work.get();
    }
}
