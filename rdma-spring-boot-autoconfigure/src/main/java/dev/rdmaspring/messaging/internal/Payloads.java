package dev.rdmaspring.messaging.internal;

import dev.rdmaspring.messaging.PayloadCodec;
import dev.rdmaspring.messaging.PayloadCodec.Encoded;
import dev.rdmaspring.transport.RdmaDelivery;
import dev.rdmaspring.transport.RdmaPayload;
import java.lang.reflect.Type;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.core.MethodParameter;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.ResolvableType;
import org.springframework.messaging.Message;
import org.springframework.messaging.converter.MessageConversionException;
import org.springframework.messaging.support.GenericMessage;
import org.springframework.util.StringUtils;

/** The conversion rules that requests and replies share. */
public final class Payloads {
    private static final int LONGEST_EXPLANATION = 700;

    private Payloads() {}

    /** Unwraps a {@code Message}, and passes bytes and text through. */
    public static Encoded encode(PayloadCodec codec, Object value) {
        return encode(codec, value, Map.of());
    }

    /** Prepares to convert the results of a listener that declares this type, which may be unresolvable. */
    public static Function<Object, Encoded> encoder(PayloadCodec codec, ResolvableType declared) {
        return value -> encode(codec, value);
    }

    /** The same, with headers that those of a {@code Message} override. */
    public static Encoded encode(PayloadCodec codec, Object value, Map<String, String> defaults) {
        Object payload = value;
        Map<String, String> headers = defaults;
        if (value instanceof Message<?> message) {
            payload = message.getPayload();
            headers = WireHeaders.toWire(message.getHeaders());
            if (!defaults.isEmpty()) {
                defaults.forEach(headers::putIfAbsent);
            }
        }
        if (payload instanceof byte[] bytes) {
            return new Encoded(bytes, headers);
        }
        if (payload instanceof String text) {
            return new Encoded(text.getBytes(StandardCharsets.UTF_8), headers);
        }
        if (payload instanceof ByteBuffer buffer) {
            byte[] bytes = new byte[buffer.remaining()];
            buffer.get(buffer.position(), bytes);
            return new Encoded(bytes, headers);
        }
        try {
            return codec.encode(payload, headers);
        } catch (StackOverflowError e) {
            throw tooDeep();
        }
    }

    /** Prepares to build this type. What it builds may be kept. */
    public static Function<RdmaPayload, @Nullable Object> decoder(PayloadCodec codec, ResolvableType type) {
        Class<?> raw = type.toClass();
        if (raw == byte[].class) {
            return RdmaPayload::payloadBytes;
        }
        if (raw == String.class) {
            return payload -> new String(payload.payloadBytes(), StandardCharsets.UTF_8);
        }
        if (raw == ByteBuffer.class) {
            return payload -> ByteBuffer.wrap(payload.payloadBytes());
        }
        if (raw == Message.class) {
            return messageDecoder(codec, type.getGeneric());
        }
        Function<RdmaPayload, @Nullable Object> decoder = codec.decoder(type);
        return payload -> {
            try {
                return decoder.apply(payload);
            } catch (StackOverflowError e) {
                throw tooDeep();
            }
        };
    }

    // Jackson stops at its own limit long before this, but a user's codec may have none.
    private static MessageConversionException tooDeep() {
        return new MessageConversionException(
                "Its nesting depth is too great to convert. Flatten it, or break its cycle.");
    }

    /** The type of a parameter, with the type variables of a generic superclass filled in. */
    public static ResolvableType typeOf(MethodParameter parameter, Class<?> beanType) {
        return resolve(parameter.getGenericParameterType(), beanType);
    }

    /** A type that this class or one of its supertypes declares, with its type variables filled in at every depth. */
    public static ResolvableType resolve(Type type, Class<?> beanType) {
        return ResolvableType.forType(Generics.resolve(type, beanType));
    }

    /** An exception and its root cause, in a line for the other side. */
    public static String explain(Throwable failure) {
        Throwable root = NestedExceptionUtils.getMostSpecificCause(failure);
        return root.equals(failure) ? brief(failure) : brief(failure) + "; caused by " + brief(root);
    }

    // Jackson's messages list the whole path to the fault, which may have hundreds of steps.
    private static String brief(Throwable failure) {
        return StringUtils.truncate(failure.toString(), LONGEST_EXPLANATION);
    }

    private static Function<RdmaPayload, @Nullable Object> messageDecoder(PayloadCodec codec, ResolvableType body) {
        Function<RdmaPayload, @Nullable Object> decoder =
                decoder(codec, body.resolve() == null ? ResolvableType.forClass(byte[].class) : body);
        return payload -> {
            Object value = decoder.apply(payload);
            if (value == null) {
                throw new MessageConversionException("The payload is null, which a Message cannot hold.");
            }
            return new GenericMessage<>(
                    value,
                    payload instanceof RdmaDelivery delivery
                            ? WireHeaders.of(delivery)
                            : new HashMap<String, Object>(payload.headers()));
        };
    }
}
