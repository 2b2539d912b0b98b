package dev.rdmaspring.messaging;

import dev.rdmaspring.messaging.internal.Handles;
import dev.rdmaspring.messaging.internal.Text;
import dev.rdmaspring.messaging.internal.WireHeaders;
import dev.rdmaspring.transport.RdmaPayload;
import java.lang.reflect.GenericArrayType;
import java.lang.reflect.Type;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.core.MethodParameter;
import org.springframework.core.ResolvableType;
import org.springframework.messaging.Message;
import org.springframework.messaging.MessageHeaders;
import org.springframework.messaging.converter.MessageConversionException;
import org.springframework.messaging.converter.MessageConverter;
import org.springframework.messaging.converter.SmartMessageConverter;
import org.springframework.util.ClassUtils;
import org.springframework.util.MimeTypeUtils;

/** Adapts a user's {@link MessageConverter}. The headers that it sets travel. */
final class ConverterCodec implements PayloadCodec {
    private static final ClassValue<Optional<String>> REFUSALS = new ClassValue<>() {
        @Override
        protected Optional<String> computeValue(Class<?> type) {
            return Optional.ofNullable(Handles.refusal(type));
        }
    };

    private final MessageConverter converter;

    ConverterCodec(MessageConverter converter) {
        this.converter = converter;
    }

    @Override
    public Encoded encode(Object payload, Map<String, String> headers) {
        return encode(payload, headers, null);
    }

    @Override
    public BiFunction<Object, Map<String, String>, Encoded> encoder(ResolvableType declared) {
        MethodParameter hint = hint(declared);
        return (payload, headers) -> encode(payload, headers, hint);
    }

    private Encoded encode(Object payload, Map<String, String> headers, @Nullable MethodParameter hint) {
        MessageHeaders given = new MessageHeaders(new HashMap<>(headers));
        Message<?> message = converter instanceof SmartMessageConverter smart
                ? smart.toMessage(payload, given, hint)
                : converter.toMessage(payload, given);
        if (message == null) {
            throw unsupported(payload.getClass().getName());
        }
        Map<String, String> all = new HashMap<>(headers);
        all.putAll(WireHeaders.toWire(message.getHeaders()));
        byte[] bytes = bytesOf(message);
        if (!all.getOrDefault(MessageHeaders.CONTENT_TYPE, "").startsWith(MimeTypeUtils.APPLICATION_JSON_VALUE)) {
            return new Encoded(bytes, all);
        }
        REFUSALS.get(payload.getClass()).ifPresent(refusal -> {
            throw new MessageConversionException(refusal);
        });
        return new Encoded(bytes, Text.ofJson(bytes, all));
    }

    private static @Nullable MethodParameter hint(ResolvableType type) {
        return type.hasGenerics() || type.getType() instanceof GenericArrayType
                ? new GenericHint(type.getType())
                : null;
    }

    private byte[] bytesOf(Message<?> message) {
        if (message.getPayload() instanceof byte[] bytes) {
            return bytes;
        }
        if (message.getPayload() instanceof String text) {
            return Text.encode(text);
        }
        throw new MessageConversionException("%s produced a %s. It must produce byte[] or String."
                .formatted(
                        converter.getClass().getName(),
                        message.getPayload().getClass().getName()));
    }

    @Override
    public Function<RdmaPayload, @Nullable Object> decoder(ResolvableType type) {
        Class<?> target = ClassUtils.resolvePrimitiveIfNecessary(type.toClass());
        MethodParameter hint = hint(type);
        return payload -> {
            Message<byte[]> message = WireHeaders.message(payload.payloadBytes(), new HashMap<>(payload.headers()));
            Object value = converter instanceof SmartMessageConverter smart
                    ? smart.fromMessage(message, target, hint)
                    : converter.fromMessage(message, target);
            if (!target.isInstance(value)) {
                throw unsupported(type.toString());
            }
            return value;
        };
    }

    private MessageConversionException unsupported(String type) {
        return new MessageConversionException(
                "%s does not convert %s.".formatted(converter.getClass().getName(), type));
    }

    /** Spring's converters learn a generic type only from a method parameter, and a reply has none. */
    private static final class GenericHint extends MethodParameter {
        private final Type type;

        GenericHint(Type type) {
            super(ClassUtils.getMethod(Function.class, "apply", Object.class), 0);
            this.type = type;
        }

        @Override
        public Type getGenericParameterType() {
            return type;
        }
    }
}
