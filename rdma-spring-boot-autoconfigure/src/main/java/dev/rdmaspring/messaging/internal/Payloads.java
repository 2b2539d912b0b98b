package dev.rdmaspring.messaging.internal;

import dev.rdmaspring.messaging.PayloadCodec;
import dev.rdmaspring.messaging.PayloadCodec.Encoded;
import dev.rdmaspring.transport.RdmaDelivery;
import dev.rdmaspring.transport.RdmaPayload;
import java.lang.reflect.GenericArrayType;
import java.lang.reflect.Type;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;
import org.springframework.messaging.Message;
import org.springframework.messaging.converter.MessageConversionException;
import org.springframework.messaging.support.GenericMessage;

/** The conversion rules that requests and replies share. */
public final class Payloads {

    private Payloads() {}

    /** Unwraps a {@code Message}, and passes bytes and text through. */
    public static Encoded encode(PayloadCodec codec, Object value) {
        return encode(codec, value, Map.of());
    }

    /** The same, with headers that those of a {@code Message} override. */
    public static Encoded encode(PayloadCodec codec, Object value, Map<String, String> defaults) {
        return value instanceof Declared declared
                ? encode(codec, declared.encoder, declared.value, defaults)
                : encode(codec, null, value, defaults);
    }

    /** Prepares to convert the results of a listener that declares this type, which may be unresolvable. */
    public static Function<Object, Encoded> encoder(PayloadCodec codec, ResolvableType declared) {
        var encoder = codec.encoder(content(declared));
        return value -> encode(codec, encoder, value, Map.of());
    }

    /** Prepares to pass payloads through the template together with the type that a client's method declares. */
    public static UnaryOperator<Object> declaring(PayloadCodec codec, ResolvableType declared) {
        ResolvableType content = content(declared);
        if (!content.hasGenerics() && !(content.getType() instanceof GenericArrayType)) {
            return UnaryOperator.identity();
        }
        var encoder = codec.encoder(content);
        return value -> new Declared(value, encoder);
    }

    private record Declared(Object value, BiFunction<Object, Map<String, String>, Encoded> encoder) {}

    private static ResolvableType content(ResolvableType declared) {
        Class<?> raw = declared.toClass();
        if (raw == Optional.class || Message.class.isAssignableFrom(raw)) {
            return content(declared.as(raw == Optional.class ? Optional.class : Message.class)
                    .getGeneric());
        }
        return declared.resolve() == null ? ResolvableType.forClass(Object.class) : declared;
    }

    private static Encoded encode(
            PayloadCodec codec,
            @Nullable BiFunction<Object, Map<String, String>, Encoded> declared,
            Object value,
            Map<String, String> defaults) {
        Object payload = unwrap(value);
        Map<String, String> headers = defaults;
        if (payload instanceof Message<?> message) {
            payload = unwrap(message.getPayload());
            headers = WireHeaders.toWire(message.getHeaders());
            if (!defaults.isEmpty()) {
                defaults.forEach(headers::putIfAbsent);
            }
        }
        if (payload instanceof byte[] bytes) {
            return new Encoded(bytes, headers);
        }
        if (payload instanceof ByteBuffer buffer) {
            byte[] bytes = new byte[buffer.remaining()];
            buffer.get(buffer.position(), bytes);
            return new Encoded(bytes, headers);
        }
        // Headers that were copied from another message must not describe this payload.
        headers = Text.unmarked(headers);
        if (payload instanceof String text) {
            return new Encoded(Text.encode(text), Text.ofText(text, headers));
        }
        try {
            return declared == null ? codec.encode(payload, headers) : declared.apply(payload, headers);
        } catch (StackOverflowError e) {
            throw tooDeep();
        }
    }

    // Text stays wrapped and becomes a JSON string, since an empty payload would be read as an empty Optional.
    private static Object unwrap(Object value) {
        return value instanceof Optional<?> optional && optional.isPresent() && !(optional.get() instanceof String)
                ? optional.get()
                : value;
    }

    /** Prepares to build this type. What it builds may be kept. */
    public static Function<RdmaPayload, @Nullable Object> decoder(PayloadCodec codec, ResolvableType type) {
        return decoder(codec, type, false);
    }

    /** The same for a reply, which says for itself whether it has a value, so that an empty one is empty text. */
    public static Function<RdmaPayload, @Nullable Object> replyDecoder(PayloadCodec codec, ResolvableType type) {
        return decoder(codec, type, true);
    }

    private static Function<RdmaPayload, @Nullable Object> decoder(
            PayloadCodec codec, ResolvableType type, boolean reply) {
        Class<?> raw = type.toClass();
        if (raw == byte[].class) {
            return RdmaPayload::payloadBytes;
        }
        if (raw == String.class || raw == CharSequence.class) {
            return Text::read;
        }
        if (raw == ByteBuffer.class) {
            return payload -> ByteBuffer.wrap(payload.payloadBytes());
        }
        if (raw == Message.class) {
            return messageDecoder(codec, type.getGeneric(), reply);
        }
        if (raw == Optional.class) {
            return optionalDecoder(codec, type.getGeneric(), reply);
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

    private static Function<RdmaPayload, @Nullable Object> optionalDecoder(
            PayloadCodec codec, ResolvableType held, boolean reply) {
        Function<RdmaPayload, @Nullable Object> decoder = held.toClass() == String.class
                ? Text::readOptional
                : decoder(codec, held.resolve() == null ? ResolvableType.forClass(Object.class) : held, reply);
        return payload -> {
            boolean absent = !reply && !payload.payload().hasRemaining();
            return absent || Text.isNull(payload) ? Optional.empty() : Optional.ofNullable(decoder.apply(payload));
        };
    }

    // Jackson stops at its own limit long before this, but a user's codec may have none.
    private static MessageConversionException tooDeep() {
        return new MessageConversionException(
                "Its nesting depth is too great to convert. Flatten it, or break its cycle.");
    }

    /** A type that this class or one of its supertypes declares, with its type variables filled in at every depth. */
    public static ResolvableType resolve(Type type, Class<?> beanType) {
        return resolve(type, ResolvableType.forClass(beanType));
    }

    /** The same, for a bean whose own class is generic, such as a {@code Handler<Order>}. */
    public static ResolvableType resolve(Type type, ResolvableType beanType) {
        return ResolvableType.forType(Generics.resolve(type, beanType));
    }

    private static Function<RdmaPayload, @Nullable Object> messageDecoder(
            PayloadCodec codec, ResolvableType body, boolean reply) {
        Function<RdmaPayload, @Nullable Object> decoder =
                decoder(codec, body.resolve() == null ? ResolvableType.forClass(byte[].class) : body, reply);
        return payload -> {
            Object value = decoder.apply(payload);
            if (value == null) {
                throw new MessageConversionException("The payload is null, which a Message cannot hold.");
            }
            Map<String, Object> headers = payload instanceof RdmaDelivery delivery
                    ? WireHeaders.of(delivery)
                    : new HashMap<>(Text.unmarked(payload.headers()));
            String form = payload.headers().get(Text.FORM);
            // Bytes that are passed on still need it.
            if (form != null && (value instanceof byte[] || value instanceof ByteBuffer)) {
                headers.put(Text.FORM, form);
            }
            return new GenericMessage<>(value, headers);
        };
    }
}
