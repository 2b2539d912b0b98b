package dev.rdmaspring.messaging.internal;

import dev.rdmaspring.messaging.RdmaHeaders;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaDelivery;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.messaging.Message;
import org.springframework.messaging.MessageHeaders;
import org.springframework.messaging.support.GenericMessage;

/** Turns the headers of Spring's messages into the text that travels, and back. */
public final class WireHeaders {
    /** The scheme of a token. */
    public static final String BEARER = "Bearer";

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

    /** Adds the sender's headers to those of a message, which override all but its credentials. */
    public static void addSenders(Map<String, String> ofMessage, Map<String, String> ofSender) {
        for (String name : ofSender.keySet()) {
            if (isAuthorization(name)) {
                ofMessage.keySet().removeIf(WireHeaders::isAuthorization);
            }
        }
        ofSender.forEach(ofMessage::putIfAbsent);
    }

    /** These headers with one more, or without it if the value is null. */
    public static Map<String, String> with(Map<String, String> headers, String name, @Nullable Object value) {
        if (LOCAL.contains(name)) {
            throw new IllegalArgumentException(
                    "Header '%s' is set by the receiver and never travels. Choose another name.".formatted(name));
        }
        Map<String, String> wire = new HashMap<>(headers);
        if (isAuthorization(name)) {
            wire.keySet().removeIf(WireHeaders::isAuthorization);
        }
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

    /** Whether this header holds credentials. */
    public static boolean isAuthorization(String name) {
        return RdmaHeaders.AUTHORIZATION.equalsIgnoreCase(name);
    }

    /** Whether these credentials have the scheme of a token. */
    public static boolean isBearer(String value) {
        return value.regionMatches(true, 0, BEARER, 0, BEARER.length())
                && (value.length() == BEARER.length() || Character.isWhitespace(value.charAt(BEARER.length())));
    }

    /** A message whose text hides its credentials, since Spring's exceptions quote a message that failed. */
    public static <T> Message<T> message(T payload, Map<String, Object> headers) {
        for (String name : headers.keySet()) {
            if (isAuthorization(name)) {
                return new DiscreetMessage<>(payload, headers);
            }
        }
        return new GenericMessage<>(payload, headers);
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

    private static final class DiscreetMessage<T> extends GenericMessage<T> {
        private static final long serialVersionUID = 1;

        DiscreetMessage(T payload, Map<String, Object> headers) {
            super(payload, headers);
        }

        @Override
        public String toString() {
            Map<String, Object> shown = new HashMap<>(getHeaders());
            shown.replaceAll((name, value) -> isAuthorization(name) ? "******" : value);
            return "GenericMessage [payload=%s, headers=%s]"
                    .formatted(
                            getPayload() instanceof byte[] bytes ? "byte[" + bytes.length + "]" : getPayload(), shown);
        }
    }
}
