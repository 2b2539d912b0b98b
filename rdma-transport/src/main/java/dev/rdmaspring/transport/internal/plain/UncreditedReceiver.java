package dev.rdmaspring.transport.internal.plain;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.internal.dispatch.Inbound;
import dev.rdmaspring.transport.internal.dispatch.Lane;
import dev.rdmaspring.transport.internal.dispatch.Route;
import dev.rdmaspring.transport.internal.message.Descriptor;
import dev.rdmaspring.transport.internal.session.Environment;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Takes messages that no credit announced to their lanes, within the endpoint's budget. */
final class UncreditedReceiver {
    final Environment environment;
    volatile boolean closed;

    private final Map<String, Route> routes = new HashMap<>();
    private final Map<Lane, long[]> heldByLane = new HashMap<>();
    private @Nullable Route catchAll;
    private long held;

    UncreditedReceiver(Environment environment) {
        this.environment = environment;
    }

    void add(Lane lane) {
        lane.routes().forEach(route -> routes.put(route.name(), route));
        heldByLane.put(lane, new long[1]);
        catchAll = routes.get("");
    }

    /** Adds the lane of a subscription. */
    void addUnrouted(Lane lane) {
        heldByLane.putIfAbsent(lane, new long[1]);
    }

    void removeIfIdle(Lane lane) {
        heldByLane.computeIfPresent(lane, (unused, held) -> held[0] == 0 ? null : held);
    }

    @Nullable
    Route find(String name) {
        return routes.getOrDefault(name, catchAll);
    }

    /** No lane may hold more than is left free, so a stuck one leaves room for the others. */
    boolean hasRoom(Lane lane, int length) {
        return heldBy(lane)[0] + length + Descriptor.OVERHEAD <= free();
    }

    long free() {
        return environment.settings().maxPending() - held;
    }

    boolean isIdle() {
        return held == 0;
    }

    /** Copies a payload behind its own headers and those that the receiver adds. */
    Inbound copy(byte[] headers, byte[] added, ByteBuffer buffer, int offset, int length) {
        int headersLength = headers.length + added.length;
        Inbound message = environment.dispatcher().take();
        message.allocate(headersLength + length, headersLength);
        if (headersLength > 0) {
            message.append(ByteBuffer.wrap(headers), 0, headers.length);
            message.append(ByteBuffer.wrap(added), 0, added.length);
        }
        message.append(buffer, offset, length);
        return message;
    }

    /** As {@link #copy}, for a message on its way to a listener. */
    Inbound take(Route route, byte[] headers, byte[] added, ByteBuffer buffer, int offset, int length) {
        Inbound message = copy(headers, added, buffer, offset, length);
        message.route = route;
        message.routeName = route.name();
        message.wantsReply = true;
        message.keyed = false;
        message.deadline = environment.loop().now() + Inbound.NO_DEADLINE_NANOS;
        return message;
    }

    void hold(@Nullable Lane lane, long bytes) {
        held += bytes;
        if (lane != null) {
            heldBy(lane)[0] += bytes;
        }
    }

    /** Counts a message that arrived and that no listener will get. */
    void drop(Object kind, String why) {
        environment.outbox().counters.onLost(1);
        environment.faults().warn(kind, why, null);
    }

    private long[] heldBy(Lane lane) {
        return requireNonNull(heldByLane.get(lane));
    }
}
