package dev.rdmaspring.transport;

import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** What a lane is made from. Immutable. */
public final class LaneSettings {
    private final String name;
    private final Map<String, RdmaHandler> routes;
    private final int concurrency;
    private final boolean boundsDeferred;
    private final Dispatch dispatch;
    private final @Nullable Executor executor;
    private final boolean paused;

    private LaneSettings(Builder builder) {
        name = builder.name;
        routes = Collections.unmodifiableMap(new LinkedHashMap<>(builder.routes));
        concurrency = builder.concurrency;
        boundsDeferred = builder.boundsDeferred;
        dispatch = builder.dispatch;
        executor = builder.executor;
        paused = builder.paused;
    }

    /** Starts from the defaults, with no routes. */
    public static Builder builder(String name) {
        return new Builder(name);
    }

    /** The name, for logs. */
    public String name() {
        return name;
    }

    /** The handler of each route. The empty route takes what no other takes. */
    public Map<String, RdmaHandler> routes() {
        return routes;
    }

    /**
     * How many calls may run at once. At 1, each peer's messages start in order. Whatever it is, a peer's message waits
     * until its earlier ones with the same key have finished.
     */
    public int concurrency() {
        return concurrency;
    }

    /** Whether a call counts against the concurrency until its deferred messages finish. True if a concurrency was set. */
    public boolean boundsDeferred() {
        return boundsDeferred;
    }

    /** Where the handlers run. */
    public Dispatch dispatch() {
        return dispatch;
    }

    /** Runs {@code WORKER} handlers, or null for the transport's threads. It must not block. */
    public @Nullable Executor executor() {
        return executor;
    }

    /** Whether it starts paused. */
    public boolean paused() {
        return paused;
    }

    /** Collects the values. For one thread. */
    public static final class Builder {
        private final String name;
        private final Map<String, RdmaHandler> routes = new LinkedHashMap<>();
        private int concurrency = 1;
        private boolean boundsDeferred;
        private Dispatch dispatch = Dispatch.WORKER;
        private @Nullable Executor executor;
        private boolean paused;

        private Builder(String name) {
            this.name = name;
        }

        /** Sets {@link LaneSettings#concurrency()}. By default one handler runs at a time, and deferred messages overlap. */
        public Builder concurrency(int value) {
            concurrency = value;
            boundsDeferred = true;
            return this;
        }

        /** Sets {@link LaneSettings#dispatch()}, by default {@code WORKER}. */
        public Builder dispatch(Dispatch value) {
            dispatch = value;
            return this;
        }

        /** Sets {@link LaneSettings#executor()}. */
        public Builder executor(@Nullable Executor value) {
            executor = value;
            return this;
        }

        /** Sets {@link LaneSettings#paused()}, by default false. */
        public Builder paused(boolean value) {
            paused = value;
            return this;
        }

        /** Adds a route of at most 255 bytes. */
        public Builder route(String route, RdmaHandler handler) {
            if (route.getBytes(StandardCharsets.UTF_8).length > 255) {
                throw Checks.bad("route", "Route '%s' is too long.".formatted(route), "Use at most 255 bytes.");
            }
            if (routes.putIfAbsent(route, handler) != null) {
                throw Checks.bad("route", "Route '%s' has two handlers.".formatted(route), "Rename one of them.");
            }
            return this;
        }

        /** Checks the values; a bad one throws an {@link RdmaException} that names its setting. */
        public LaneSettings build() {
            LaneSettings settings = new LaneSettings(this);
            Checks.range("concurrency", concurrency, 1, 10_000);
            return settings;
        }
    }
}
