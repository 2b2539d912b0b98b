package dev.rdmaspring.actuate.internal;

import dev.rdmaspring.messaging.RdmaEndpoints;
import dev.rdmaspring.messaging.RdmaListenerRegistry;
import dev.rdmaspring.messaging.internal.Wiring;
import dev.rdmaspring.transport.RdmaDevice;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaTransport;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.health.contributor.CompositeHealthContributor;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthContributor;
import org.springframework.boot.health.contributor.HealthIndicator;

/** The health of the transport, with {@code devices} and {@code endpoints} beneath it. Never waits for a loop. */
public class RdmaHealthContributor implements CompositeHealthContributor {
    private final RdmaTransport transport;
    private final RdmaEndpoints endpoints;
    private final RdmaListenerRegistry listeners;

    /** Reports on what the transport has at the time of each call. */
    public RdmaHealthContributor(RdmaTransport transport, RdmaEndpoints endpoints, RdmaListenerRegistry listeners) {
        this.transport = transport;
        this.endpoints = endpoints;
        this.listeners = listeners;
    }

    @Override
    public @Nullable HealthContributor getContributor(String name) {
        return switch (name) {
            case "devices" -> devices();
            case "endpoints" -> endpoints();
            default -> null;
        };
    }

    @Override
    public Stream<Entry> stream() {
        return Stream.of(new Entry("devices", devices()), new Entry("endpoints", endpoints()));
    }

    private HealthContributor devices() {
        Map<String, HealthIndicator> parts = new LinkedHashMap<>();
        List<RdmaDevice> devices;
        try {
            devices = transport.devices();
        } catch (RdmaException e) {
            // The endpoints say whether that matters.
            return (HealthIndicator) () -> Health.unknown()
                    .withDetail("error", String.valueOf(e.getMessage()))
                    .build();
        }
        for (RdmaDevice device : devices) {
            parts.put(pathSegment(device.id()), new DeviceHealth(device, this::requiredEndpoints));
        }
        return composite(parts);
    }

    private HealthContributor endpoints() {
        Map<String, HealthIndicator> parts = new LinkedHashMap<>();
        for (RdmaEndpoint endpoint : endpoints.all()) {
            parts.put(
                    pathSegment(endpoint.name()),
                    new EndpointHealth(endpoint, Wiring.get().isRequired(endpoints, endpoint.name()), listeners));
        }
        return composite(parts);
    }

    private Stream<RdmaEndpoint> requiredEndpoints() {
        return endpoints.all().stream().filter(endpoint -> Wiring.get().isRequired(endpoints, endpoint.name()));
    }

    private HealthContributor composite(Map<String, HealthIndicator> parts) {
        if (!parts.isEmpty()) {
            return CompositeHealthContributor.fromMap(parts);
        }
        // Actuator leaves an empty composite out, and this is the place to say why there are no devices.
        return (HealthIndicator) () -> Health.up()
                .withDetail("count", 0)
                .withDetail("provider", Details.word(transport.provider()))
                .withDetail("providerReason", transport.providerReason())
                .build();
    }

    private static String pathSegment(String name) {
        return name.replace('/', '_');
    }
}
