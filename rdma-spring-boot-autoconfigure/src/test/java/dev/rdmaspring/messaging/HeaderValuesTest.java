package dev.rdmaspring.messaging;

import static dev.rdmaspring.messaging.ServerAndClient.assertUnconverted;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rdmaspring.Apps;
import java.net.InetAddress;
import java.sql.Timestamp;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.MonthDay;
import java.time.OffsetDateTime;
import java.time.Period;
import java.time.ZonedDateTime;
import java.util.Arrays;
import java.util.Date;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TimeZone;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.core.convert.support.DefaultConversionService;
import org.springframework.format.annotation.DateTimeFormat;
import org.springframework.messaging.handler.annotation.Header;

@SuppressWarnings("JavaUtilDate") // It is the subject.
class HeaderValuesTest {
    private static final Instant AT = Instant.parse("2023-11-14T22:13:20.123456789Z");

    @AutoClose
    private static final ServerAndClient APPS =
            ServerAndClient.of(Listeners.class, "tenant.header=tenant", "tenant.default=public");

    static class Listeners {
        volatile Object[] received = {};

        @RdmaListener(endpoint = "shop", route = "all")
        void all(
                @Header Instant a,
                @Header LocalDate b,
                @Header OffsetDateTime c,
                @Header ZonedDateTime d,
                @Header Duration e,
                @Header Period f,
                @Header MonthDay g,
                @Header Timestamp h,
                @Header TimeZone i,
                @Header Locale j,
                @Header float k,
                @Header Optional<Instant> l) {
            received = new Object[] {a, b, c, d, e, f, g, h, i, j, k, l.orElseThrow()};
        }

        @RdmaListener(endpoint = "shop", route = "date")
        long date(@Header("at") Date at) {
            return at.getTime();
        }

        @RdmaListener(endpoint = "shop", route = "text")
        String text(@Header("at") String at) {
            return at;
        }

        @RdmaListener(endpoint = "shop", route = "float")
        float single(@Header("at") float at) {
            return at;
        }

        @RdmaListener(endpoint = "shop", route = "pattern")
        LocalDate pattern(@Header("at") @DateTimeFormat(pattern = "dd.MM.yyyy") LocalDate at) {
            return at;
        }

        @RdmaListener(endpoint = "shop", route = "tenant")
        String tenant(@Header(name = "${tenant.header}", defaultValue = "${tenant.default}") String tenant) {
            return tenant;
        }
    }

    private static CompletableFuture<String> ask(String route, Object header) {
        return APPS.to(route).header("at", header).request("", String.class);
    }

    @Test
    void eachTypeArrivesEqual() {
        Object[] values = {
            AT,
            LocalDate.of(2030, 2, 3),
            OffsetDateTime.parse("2030-02-03T10:00+08:00"),
            ZonedDateTime.parse("2030-02-03T10:00+01:00[Europe/Paris]"),
            Duration.ofSeconds(-3, 1),
            Period.of(1, 2, 3),
            MonthDay.of(2, 29),
            Timestamp.from(AT),
            TimeZone.getTimeZone("Asia/Shanghai"),
            Locale.forLanguageTag("zh-Hant-TW"),
            1.0f / 3,
            AT
        };
        Map<String, Object> headers = new HashMap<>();
        for (int i = 0; i < values.length; i++) {
            headers.put(Character.toString('a' + i), values[i]);
        }
        APPS.to("all").headers(headers).send("").join();
        assertThat(Arrays.asList(APPS.server().getBean(Listeners.class).received))
                .isEqualTo(Arrays.asList(values));
    }

    @Test
    void aDateIsExactInAnyTimeZone() {
        TimeZone original = TimeZone.getDefault();
        TimeZone.setDefault(TimeZone.getTimeZone("Asia/Shanghai"));
        try {
            for (long millis : new long[] {1_700_000_000_123L, 1_700_000_000_000L, -50_000_000_000_000L}) {
                assertThat(ask("date", new Date(millis)).join()).isEqualTo(Long.toString(millis));
            }
            assertThat(ask("date", "Wed Nov 15 06:13:20 CST 2023").join()).isEqualTo("1700000000000");
            TimeZone.setDefault(TimeZone.getTimeZone("UTC"));
            assertUnconverted(ask("date", "Wed Nov 15 06:13:20 CST 2023"), "time zone");
        } finally {
            TimeZone.setDefault(original);
        }
    }

    @Test
    void aPeerOfWireVersionOneStillExchangesWholeSeconds() {
        Date date = new Date(1_700_000_000_000L);
        assertThat(DefaultConversionService.getSharedInstance()
                        .convert(ask("text", date).join(), Date.class))
                .isEqualTo(date);
        for (String text : new String[] {
            "Tue Nov 14 22:13:20 UTC 2023",
            "Tue Nov 14 17:13:20 EST 2023",
            "Wed Nov 15 03:43:20 GMT+05:30 2023",
            "Tue, 14 Nov 2023 22:13:20 GMT",
            "1700000000000"
        }) {
            assertThat(ask("date", text).join()).as(text).isEqualTo("1700000000000");
        }
    }

    @Test
    void whatWouldChangeIsRefused() {
        assertUnconverted(ask("date", AT), "Instant");
        assertUnconverted(ask("float", 1.0 / 3), "float");
        assertUnconverted(ask("float", 1e300), "float");
        assertThatThrownBy(() -> ask("text", "\uD83D")).hasMessageContaining("surrogate");
        assertThatThrownBy(() -> ask("text", Pattern.compile("a", Pattern.CASE_INSENSITIVE)))
                .hasMessageContaining("Pattern");
    }

    @Test
    void anAddressIsItsNumberAndAFormatAnnotationApplies() {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        assertThat(ask("text", loopback).join()).isEqualTo(loopback.getHostAddress());
        assertThat(ask("pattern", "03.02.2030").join()).isEqualTo("2030-02-03");
    }

    @Test
    void placeholdersAreResolvedOrStopStartUp() {
        assertThat(APPS.to("tenant")
                        .header("tenant", "t7")
                        .request("", String.class)
                        .join())
                .isEqualTo("t7");
        assertThat(APPS.ask("tenant", "").join()).isEqualTo("public");
        Apps.runner()
                .withPropertyValues("rdma.endpoints.shop.listen=127.0.0.1:0")
                .withBean(Listeners.class)
                .run(context -> assertThat(context).getFailure().hasStackTraceContaining("${tenant.header}"));
    }
}
