package dev.rdmaspring.messaging.internal;

import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Date;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Points in time as the text of a header. */
@SuppressWarnings({"JavaUtilDate", "JavaInstantGetSecondsGetNano"
}) // Applications choose the type; only fractions are asked for.
final class HeaderDates {
    // The form of Date.toString(), which is all that a peer of wire version 1 writes or reads for a Date.
    private static final Pattern CLASSIC =
            Pattern.compile("(\\w{3} \\w{3} \\d\\d \\d\\d:\\d\\d:\\d\\d) (\\S+) (\\d{4})");
    private static final DateTimeFormatter CLASSIC_LOCAL =
            DateTimeFormatter.ofPattern("EEE MMM dd HH:mm:ss uuuu", Locale.US);
    private static final DateTimeFormatter CLASSIC_UTC = DateTimeFormatter.ofPattern(
                    "EEE MMM dd HH:mm:ss 'UTC' uuuu", Locale.US)
            .withZone(ZoneOffset.UTC);
    // CST, CDT and PST each name two offsets.
    private static final Map<String, String> OFFSETS =
            Map.of("EST", "-05:00", "EDT", "-04:00", "MST", "-07:00", "MDT", "-06:00", "PDT", "-07:00");
    // Outside these years the classic form has another calendar, or other than four digits.
    private static final Instant FIRST_CLASSIC = Instant.parse("1600-01-01T00:00:00Z");
    private static final Instant LAST_CLASSIC = Instant.parse("9999-01-01T00:00:00Z");
    private static final Pattern EPOCH_MILLIS = Pattern.compile("-?\\d+");

    private HeaderDates() {}

    /** ISO 8601, unless the classic form holds the whole value. */
    static String text(Date date) {
        String type = date.getClass().getName();
        if (type.equals("java.sql.Date") || type.equals("java.sql.Time")) {
            return date.toString(); // These are local values, with no zone.
        }
        Instant instant = date.toInstant();
        boolean classic = date.getClass() == Date.class
                && instant.getNano() == 0
                && instant.isAfter(FIRST_CLASSIC)
                && instant.isBefore(LAST_CLASSIC);
        return classic ? CLASSIC_UTC.format(instant) : instant.toString();
    }

    static Date date(String text) {
        Instant instant = instant(text);
        if (instant.getNano() % 1_000_000 != 0) {
            throw new IllegalArgumentException("A Date cannot hold all of %s. Take an Instant.".formatted(text));
        }
        return Date.from(instant);
    }

    static Instant instant(String text) {
        if (text.endsWith("Z") && text.indexOf(':') != text.lastIndexOf(':')) {
            return Instant.parse(text);
        }
        if (EPOCH_MILLIS.matcher(text).matches()) {
            return Instant.ofEpochMilli(Long.parseLong(text));
        }
        Matcher classic = CLASSIC.matcher(text);
        if (classic.matches()) {
            return classic(text, classic);
        }
        boolean mail = text.indexOf(' ') > 0;
        return ZonedDateTime.parse(
                        text, mail ? DateTimeFormatter.RFC_1123_DATE_TIME : DateTimeFormatter.ISO_ZONED_DATE_TIME)
                .toInstant();
    }

    private static Instant classic(String text, Matcher parts) {
        LocalDateTime time = LocalDateTime.parse(parts.group(1) + " " + parts.group(3), CLASSIC_LOCAL);
        String zone = OFFSETS.getOrDefault(parts.group(2), parts.group(2));
        if (zone.startsWith("UTC") || zone.startsWith("GMT") || zone.startsWith("-")) {
            return time.atZone(ZoneId.of(zone)).toInstant();
        }
        ZonedDateTime here = time.atZone(ZoneId.systemDefault());
        for (ZonedDateTime reading : new ZonedDateTime[] {here, here.withLaterOffsetAtOverlap()}) {
            if (Date.from(reading.toInstant()).toString().equals(text)) {
                return reading.toInstant();
            }
        }
        throw new IllegalArgumentException(
                "The time zone in '%s' is not this host's, and may mean several. Send ISO 8601 text.".formatted(text));
    }

    /** Loaded only when the runtime has {@code java.sql}. */
    static final class Sql {
        private static final Pattern LOCAL = Pattern.compile("\\d{4}-\\d\\d?-\\d\\d? .*");

        private Sql() {}

        static Timestamp timestamp(String text) {
            return LOCAL.matcher(text).matches() ? Timestamp.valueOf(text) : Timestamp.from(instant(text));
        }
    }
}
