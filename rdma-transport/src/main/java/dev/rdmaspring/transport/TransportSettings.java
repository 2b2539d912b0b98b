package dev.rdmaspring.transport;

import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.ThreadFactory;
import org.jspecify.annotations.Nullable;

/** What a transport is made from. Immutable. */
public final class TransportSettings {
    private final Provider provider;
    private final Polling polling;
    private final int threads;
    private final @Nullable String instanceId;
    private final List<DeviceSettings> devices;
    private final @Nullable ThreadFactory threadFactory;

    private TransportSettings(Builder builder) {
        provider = builder.provider;
        polling = builder.polling;
        threads = builder.threads;
        instanceId = builder.instanceId;
        devices = List.copyOf(builder.devices);
        threadFactory = builder.threadFactory;
    }

    /** Starts from the defaults. */
    public static Builder builder() {
        return new Builder();
    }

    /** The provider of endpoints that name none. */
    public Provider provider() {
        return provider;
    }

    /** How the shared loops poll. */
    public Polling polling() {
        return polling;
    }

    /** The number of shared loops. */
    public int threads() {
        return threads;
    }

    /**
     * How peers know this application. If null, an endpoint is named after the host and its listening port; one that only
     * dials is named after the host and a random number.
     */
    public @Nullable String instanceId() {
        return instanceId;
    }

    /** The devices that endpoints may name. */
    public List<DeviceSettings> devices() {
        return devices;
    }

    /** Makes the loops' threads, two for each loop, or null for daemon threads. */
    public @Nullable ThreadFactory threadFactory() {
        return threadFactory;
    }

    /** Collects the values. For one thread. */
    public static final class Builder {
        private Provider provider = Provider.AUTO;
        private Polling polling = Polling.ADAPTIVE;
        private int threads = 1;
        private @Nullable String instanceId;
        private List<DeviceSettings> devices = List.of();
        private @Nullable ThreadFactory threadFactory;

        private Builder() {}

        /** Sets {@link TransportSettings#provider()}, by default {@code AUTO}. */
        public Builder provider(Provider value) {
            provider = value;
            return this;
        }

        /** Sets {@link TransportSettings#polling()}, by default {@code ADAPTIVE}. */
        public Builder polling(Polling value) {
            polling = value;
            return this;
        }

        /** Sets {@link TransportSettings#threads()}, by default 1. */
        public Builder threads(int value) {
            threads = value;
            return this;
        }

        /** Sets {@link TransportSettings#instanceId()}. */
        public Builder instanceId(@Nullable String value) {
            instanceId = value;
            return this;
        }

        /** Sets {@link TransportSettings#devices()}. */
        public Builder devices(List<DeviceSettings> value) {
            devices = value;
            return this;
        }

        /** Sets {@link TransportSettings#threadFactory()}. */
        public Builder threadFactory(@Nullable ThreadFactory value) {
            threadFactory = value;
            return this;
        }

        /** Checks the values; a bad one throws an {@link RdmaException} that names its setting. */
        public TransportSettings build() {
            TransportSettings settings = new TransportSettings(this);
            Checks.range("threads", threads, 1, 256);
            if (instanceId != null
                    && (instanceId.isBlank() || instanceId.getBytes(StandardCharsets.UTF_8).length > 255)) {
                throw Checks.bad("instance-id", "instance-id is empty or too long.", "Use 1 to 255 bytes of text.");
            }
            return settings;
        }
    }
}
