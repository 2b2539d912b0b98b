package dev.rdmaspring.messaging.internal.json;

import java.sql.Timestamp;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.Calendar;
import java.util.Date;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.databind.BeanProperty;
import tools.jackson.databind.DeserializationContext;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.deser.std.DelegatingDeserializer;
import tools.jackson.databind.exc.InvalidFormatException;
import tools.jackson.databind.util.StdDateFormat;

/**
 * Refuses a time of which the type would keep only a part. Jackson's own strict mode would also break every pattern
 * with {@code yyyy} in it.
 */
final class ExactTimeDeserializer extends DelegatingDeserializer {
    private static final int NANOS_PER_MILLI = 1_000_000;
    private static final int NANO_DIGITS = 9;

    private ExactTimeDeserializer(ValueDeserializer<?> standard) {
        super(standard);
    }

    /** The same deserializer if the type keeps all of any time that it accepts. */
    static ValueDeserializer<?> around(Class<?> type, ValueDeserializer<?> standard) {
        boolean partial = type == LocalDate.class || type == LocalTime.class || type == LocalDateTime.class;
        return partial || Date.class.isAssignableFrom(type) || Calendar.class.isAssignableFrom(type)
                ? new ExactTimeDeserializer(standard)
                : standard;
    }

    @Override
    protected ValueDeserializer<?> newDelegatingInstance(ValueDeserializer<?> standard) {
        return new ExactTimeDeserializer(standard);
    }

    @Override
    public ValueDeserializer<?> createContextual(DeserializationContext context, @Nullable BeanProperty property) {
        ValueDeserializer<?> standard = _delegatee.createContextual(context, property);
        boolean ownFormat =
                findFormatOverrides(context, property, handledType()).hasPattern()
                        || (!handledType().getName().startsWith("java.time.")
                                && !(context.getConfig().getDateFormat() instanceof StdDateFormat));
        return ownFormat ? standard : newDelegatingInstance(standard);
    }

    @Override
    public @Nullable Object deserialize(JsonParser parser, DeserializationContext context) {
        Object value = super.deserialize(parser, context);
        if (value == null || !parser.hasToken(JsonToken.VALUE_STRING)) {
            return value;
        }
        String text = parser.getString();
        if (!keepsAll(value, text)) {
            String problem = "A %s cannot hold all of %s. Send that type, or take an Instant or an OffsetDateTime."
                    .formatted(handledType().getSimpleName(), text);
            throw InvalidFormatException.from(parser, problem, text, handledType());
        }
        return value;
    }

    private static boolean keepsAll(Object value, String text) {
        if (value instanceof LocalDate || value instanceof LocalTime) {
            return text.indexOf('T') < 0;
        }
        if (value instanceof LocalDateTime) {
            return !text.endsWith("Z");
        }
        int nanos = nanos(text);
        if (nanos % NANOS_PER_MILLI == 0) {
            return true;
        }
        // By name, since a runtime may have no java.sql.
        if (value.getClass().getName().equals("java.sql.Timestamp")) {
            ((Timestamp) value).setNanos(nanos);
            return true;
        }
        return false;
    }

    private static int nanos(String text) {
        int at = text.indexOf('.') + 1;
        int nanos = 0;
        for (int digit = 0; at > 0 && digit < NANO_DIGITS; digit++) {
            boolean more = at < text.length() && Character.isDigit(text.charAt(at));
            nanos = nanos * 10 + (more ? text.charAt(at++) - '0' : 0);
        }
        return nanos;
    }
}
