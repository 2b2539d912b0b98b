package dev.rdmaspring.messaging.internal;

import java.lang.annotation.Annotation;
import java.net.InetAddress;
import java.sql.Timestamp;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.MonthDay;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.Period;
import java.time.Year;
import java.time.YearMonth;
import java.time.ZonedDateTime;
import java.util.Date;
import java.util.Locale;
import java.util.Set;
import java.util.TimeZone;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanUtils;
import org.springframework.core.convert.ConversionService;
import org.springframework.core.convert.converter.Converter;
import org.springframework.core.convert.support.DefaultConversionService;
import org.springframework.format.datetime.standard.DurationFormatterUtils;
import org.springframework.format.support.DefaultFormattingConversionService;
import org.springframework.messaging.converter.MessageConversionException;
import org.springframework.util.Assert;
import org.springframework.util.ClassUtils;
import org.springframework.util.MimeType;

/** The text of each type that a header may have, which says all about the value and is the same on every host. */
public final class HeaderValues {
    private static final Set<Class<?>> OTHER_TYPES = Set.of(Duration.class, Period.class, MonthDay.class);
    private static final ConversionService EXACT = exactConversions();

    private HeaderValues() {}

    /** Whether values of this type have a text that says all about them. */
    public static boolean isText(Class<?> type) {
        return BeanUtils.isSimpleValueType(type) || MimeType.class.isAssignableFrom(type) || OTHER_TYPES.contains(type);
    }

    static String text(String name, Object value) {
        String text = value instanceof String given ? given : format(name, value);
        if (Text.loneSurrogate(text) >= 0) {
            throw Text.notUnicode("Header '%s'".formatted(name), text);
        }
        return text;
    }

    private static String format(String name, Object value) {
        if (value instanceof Enum<?> constant) {
            return constant.name();
        }
        if (value instanceof Date date) {
            return HeaderDates.text(date);
        }
        if (value instanceof TimeZone zone) {
            return zone.getID();
        }
        if (value instanceof InetAddress address) {
            return address.getHostAddress();
        }
        if (value instanceof Class<?> type) {
            return type.getName();
        }
        if (value instanceof Locale locale
                && (locale.hasExtensions() || !locale.getScript().isEmpty())) {
            return locale.toLanguageTag();
        }
        boolean flags = value instanceof Pattern pattern
                && pattern.flags() != Pattern.compile(pattern.pattern()).flags();
        if (isText(value.getClass()) && !flags) {
            return value.toString();
        }
        throw new MessageConversionException("Header '%s' is a %s, and headers travel as text. Set it as a String."
                .formatted(name, value.getClass().getTypeName()));
    }

    /** What builds a parameter with these annotations from a header's text. */
    public static ConversionService conversions(Annotation[] annotations) {
        for (Annotation annotation : annotations) {
            if (annotation.annotationType().getPackageName().equals("org.springframework.format.annotation")) {
                return new DefaultFormattingConversionService();
            }
        }
        return EXACT;
    }

    private static ConversionService exactConversions() {
        DefaultConversionService service = new DefaultConversionService();
        add(service, Instant.class, HeaderDates::instant);
        add(service, Date.class, HeaderDates::date);
        add(service, LocalDate.class, LocalDate::parse);
        add(service, LocalTime.class, LocalTime::parse);
        add(service, LocalDateTime.class, LocalDateTime::parse);
        add(service, OffsetTime.class, OffsetTime::parse);
        add(service, OffsetDateTime.class, text -> ZonedDateTime.parse(text).toOffsetDateTime());
        add(service, ZonedDateTime.class, ZonedDateTime::parse);
        add(service, Year.class, text -> Year.of(Integer.parseInt(text)));
        add(service, YearMonth.class, YearMonth::parse);
        add(service, MonthDay.class, MonthDay::parse);
        add(service, Period.class, Period::parse);
        add(service, Duration.class, DurationFormatterUtils::detectAndParse);
        add(service, Float.class, text -> {
            float value = Float.parseFloat(text);
            Assert.isTrue(Decimals.fitsFloat(text, value), () -> Decimals.refusal(text, float.class));
            return value;
        });
        add(service, Double.class, text -> {
            double value = Double.parseDouble(text);
            Assert.isTrue(Decimals.fitsDouble(text, value), () -> Decimals.refusal(text, double.class));
            return value;
        });
        if (ClassUtils.isPresent("java.sql.Timestamp", null)) {
            add(service, Timestamp.class, HeaderDates.Sql::timestamp);
        }
        return service;
    }

    /** Empty text is no value, as it is for Spring's own converters. */
    @SuppressWarnings("NullAway") // A Converter may return null, which the checker misses in a lambda.
    private static <T> void add(DefaultConversionService service, Class<T> type, Function<String, T> parser) {
        Converter<String, @Nullable T> converter = text -> text.isEmpty() ? null : parser.apply(text);
        service.addConverter(String.class, type, converter);
    }
}
