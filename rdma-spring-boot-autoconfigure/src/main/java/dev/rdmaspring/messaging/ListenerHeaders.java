package dev.rdmaspring.messaging;

import dev.rdmaspring.messaging.ListenerArguments.Extractor;
import dev.rdmaspring.messaging.ListenerArguments.Mismatch;
import dev.rdmaspring.messaging.internal.HeaderValues;
import dev.rdmaspring.messaging.internal.WireHeaders;
import java.lang.annotation.Annotation;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.core.MethodParameter;
import org.springframework.core.ResolvableType;
import org.springframework.core.convert.ConversionService;
import org.springframework.core.convert.TypeDescriptor;
import org.springframework.messaging.MessageHeaders;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.messaging.handler.annotation.ValueConstants;
import org.springframework.util.StringValueResolver;

/** Takes the {@code @Header} and {@code @Headers} arguments of a listener from a message. */
final class ListenerHeaders {
    private ListenerHeaders() {}

    static Extractor all(Class<?> type) {
        if (type == MessageHeaders.class) {
            return delivery -> new MessageHeaders(WireHeaders.of(delivery));
        }
        if (type != Map.class) {
            throw new IllegalArgumentException("Its @Headers parameter must be a Map or MessageHeaders.");
        }
        return WireHeaders::of;
    }

    /** A header, and what makes its argument from its text or from null. */
    record Named(String name, Function<@Nullable String, @Nullable Object> value) {}

    static Extractor one(
            MethodParameter parameter, ResolvableType type, Header header, StringValueResolver placeholders) {
        Named named = named(parameter, type, header, placeholders);
        String name = named.name();
        boolean added = WireHeaders.isAdded(name);
        return delivery -> named.value()
                .apply(
                        added
                                ? WireHeaders.added(name, delivery)
                                : delivery.headers().get(name));
    }

    static Named named(
            MethodParameter parameter, ResolvableType type, Header header, StringValueResolver placeholders) {
        String name = header.name().isEmpty() ? parameter.getParameterName() : resolve(placeholders, header.name());
        if (name == null || name.isEmpty()) {
            throw new IllegalArgumentException("A @Header has no name. Give it one, or compile with -parameters.");
        }
        String fallback = header.defaultValue().equals(ValueConstants.DEFAULT_NONE)
                ? null
                : resolve(placeholders, header.defaultValue());
        boolean required = header.required() && !parameter.isOptional();
        Function<@Nullable String, @Nullable Object> converter =
                converter(type, parameter.getParameterAnnotations(), name);
        if (fallback != null) {
            Object unused = converter.apply(fallback); // A bad default stops start-up instead of each message.
        } else if (!required && parameter.getParameterType().isPrimitive()) {
            throw new IllegalArgumentException(
                    "Header '%s' is optional but primitive. Box it, or give it a defaultValue.".formatted(name));
        }
        return new Named(name, text -> {
            Object value = converter.apply(text != null ? text : fallback);
            if (value == null && required) {
                throw new Mismatch(null, "The listener needs the header '%s'.".formatted(name));
            }
            return value;
        });
    }

    private static @Nullable String resolve(StringValueResolver placeholders, String text) {
        String resolved = placeholders.resolveStringValue(text);
        if (resolved != null && resolved.contains("${")) {
            throw new IllegalArgumentException(
                    "The placeholder in its @Header '%s' was not resolved. Set the property.".formatted(text));
        }
        return resolved;
    }

    private static Function<@Nullable String, @Nullable Object> converter(
            ResolvableType type, Annotation[] annotations, String name) {
        if (type.toClass().isAssignableFrom(String.class)) {
            return text -> text;
        }
        ConversionService conversions = HeaderValues.conversions(annotations);
        TypeDescriptor source = TypeDescriptor.valueOf(String.class);
        TypeDescriptor target = new TypeDescriptor(type, null, annotations);
        if (!conversions.canConvert(source, target)) {
            throw new IllegalArgumentException(
                    "Header '%s' is text, which cannot become a %s. Take it as a String.".formatted(name, type));
        }
        return text -> {
            try {
                return text == null && target.isPrimitive() ? null : conversions.convert(text, source, target);
            } catch (RuntimeException e) {
                throw Mismatch.of("Header '%s' does not convert to %s:".formatted(name, type), e);
            }
        };
    }
}
