package dev.rdmaspring.messaging.internal;

import dev.rdmaspring.messaging.RdmaHeaders;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaDelivery;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.messaging.MessageHeaders;

/** Turns the headers of Spring's messages into the text that travels, and back. */
public final class WireHeaders {
    private static final Set<String> LOCAL = Set.of(
            RdmaHeaders.GROUP,
            RdmaHeaders.ROUTE,
            RdmaHeaders.TOPIC,
            RdmaHeaders.MISSED,
            MessageHeaders.ID,
            MessageHeaders.TIMESTAMP,
            MessageHeaders.REPLY_CHANNEL,
            MessageHeaders.ERROR_CHANNEL);

    private static final List<String> ADDED = List.of(RdmaHeaders.ROUTE, RdmaHeaders.TOPIC, RdmaHeaders.MISSED);

    private WireHeaders() {}

    /** The headers that travel, as text. */
    public static Map<String, String> toWire(MessageHeaders headers) {
        Map<String, String> wire = new HashMap<>();
        headers.forEach((name, value) -> {
            if (value != null && !LOCAL.contains(name)) {
                wire.put(name, HeaderValues.text(name, value));
            }
        });
        return wire;
    }

    /** These headers with one more, or without it if the value is null. */
    public static Map<String, String> with(Map<String, String> headers, String name, @Nullable Object value) {
        if (LOCAL.contains(name)) {
            throw new IllegalArgumentException(
                    "Header '%s' is set by the receiver and never travels. Choose another name.".formatted(name));
        }
        Map<String, String> wire = new HashMap<>(headers);
        if (value == null) {
            wire.remove(name);
        } else {
            wire.put(name, HeaderValues.text(name, value));
        }
        return wire;
    }

    /** The headers that a listener sees. */
    public static Map<String, Object> of(RdmaDelivery delivery) {
        Map<String, Object> headers = new HashMap<>(Text.unmarked(delivery.headers()));
        for (String name : ADDED) {
            String value = added(name, delivery);
            if (value == null) {
                headers.remove(name);
            } else {
                headers.put(name, value);
            }
        }
        return headers;
    }

    /** Whether the receiver makes this header from what it knows of a message. */
    public static boolean isAdded(String name) {
        return ADDED.contains(name);
    }

    /** The value of such a header, or null if the message has none. */
    public static @Nullable String added(String name, RdmaDelivery delivery) {
        return switch (name) {
            case RdmaHeaders.MISSED -> delivery.missed() == 0 ? null : Long.toString(delivery.missed());
            case RdmaHeaders.TOPIC -> delivery.kind() == RdmaCall.Kind.PUBLISH ? delivery.route() : null;
            default -> delivery.route();
        };
    }
}
