package dev.rdmaspring.actuate.internal;

import dev.rdmaspring.transport.DeviceStatus;
import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.RdmaDevice;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaFailure;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.health.contributor.Status;

/** The health of one device and its completion queues. */
record DeviceHealth(RdmaDevice device, Supplier<Stream<RdmaEndpoint>> requiredEndpoints) implements HealthIndicator {
    private static final int LISTED_QUEUES = 16;

    @Override
    public Health health() {
        DeviceStatus status = device.status();
        Health.Builder health = Health.status(statusOf(status))
                .withDetail("name", status.name())
                .withDetail("usable", status.usable())
                .withDetail(
                        "ports", status.ports().stream().map(DeviceHealth::port).toList())
                .withDetail(
                        "completionQueues",
                        status.completionQueues().stream()
                                .sorted(Comparator.comparingLong(DeviceStatus.CompletionQueue::errors)
                                        .reversed())
                                .limit(LISTED_QUEUES)
                                .map(DeviceHealth::queue)
                                .toList())
                .withDetail("pinnedBytes", status.pinnedBytes());
        RdmaFailure failure = status.lastFailure();
        if (failure != null) {
            health.withDetail("lastFailure", Details.failure(failure));
        }
        return health.build();
    }

    // Hosts often have a spare adapter with no cable, which must not take the application out of service.
    private Status statusOf(DeviceStatus status) {
        if (status.usable()) {
            return Status.UP;
        }
        return requiredEndpoints.get().anyMatch(endpoint -> uses(endpoint, status.name()))
                ? Status.DOWN
                : Status.UNKNOWN;
    }

    private boolean uses(RdmaEndpoint endpoint, String name) {
        EndpointStatus status = endpoint.status();
        RdmaFailure failure = status.lastFailure();
        return device.id().equals(endpoint.settings().device())
                || (status.state() != EndpointStatus.State.UP && failure != null && name.equals(failure.device()))
                || EndpointHealth.queuePairs(status)
                        .anyMatch(pair -> pair.device().equals(name));
    }

    static Map<String, Object> port(DeviceStatus.Port port) {
        List<Map<String, Object>> gids = port.gids().stream()
                .filter(DeviceStatus.Gid::inUse)
                .map(gid -> Details.map("index", gid.index(), "address", gid.address(), "type", gid.type()))
                .toList();
        return Details.map(
                "number", port.number(),
                "state", port.state(),
                "linkLayer", port.linkLayer(),
                "rate", port.rate(),
                "mtu", port.mtu(),
                "gidsInUse", gids);
    }

    static Map<String, Object> queue(DeviceStatus.CompletionQueue queue) {
        return Details.map(
                "size", queue.size(),
                "peakFill", queue.peakFill(),
                "completions", queue.completions(),
                "errors", queue.errors(),
                "flushed", queue.flushed(),
                "millisSinceLastPoll", queue.sinceLastPoll().toMillis());
    }
}
