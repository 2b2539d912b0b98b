package dev.rdmaspring.messaging;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import com.fasterxml.jackson.annotation.JsonValue;
import com.google.protobuf.ByteString;
import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaPayload;
import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.StringReader;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.FloatBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.util.Arrays;
import java.util.Date;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.core.ResolvableType;
import org.springframework.core.io.ByteArrayResource;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.annotation.JsonSerialize;
import tools.jackson.databind.cfg.CoercionAction;
import tools.jackson.databind.cfg.CoercionInputShape;
import tools.jackson.databind.cfg.EnumFeature;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.module.SimpleModule;
import tools.jackson.databind.ser.std.ToStringSerializer;
import tools.jackson.databind.type.LogicalType;

@SuppressWarnings({"JavaUtilDate", "UnusedVariable", "UnusedMethod"}) // Jackson reads the members.
class ExactJsonTest {
    private static final PayloadCodec CODEC = new JacksonPayloadCodec(new JsonMapper());
    private static final String PRECISE = "0.1000000000000000000001";

    enum Side {
        BUY,
        SELL
    }

    @JsonFormat(shape = JsonFormat.Shape.NUMBER)
    enum Numbered {
        FIRST,
        SECOND
    }

    enum Coded {
        SEVEN;

        @JsonValue
        int code() {
            return 7;
        }
    }

    record Formats(
            @JsonFormat(shape = JsonFormat.Shape.NUMBER) Side side,
            @JsonFormat(pattern = "yyyy-MM-dd") LocalDate day,
            EnumSet<Side> sides,
            Map<Side, Float> prices) {}

    record Price(long cents) {}

    @JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind")
    @JsonSubTypes(@JsonSubTypes.Type(value = Ratio.class, name = "ratio"))
    interface Measure {}

    record Ratio(float value) implements Measure {}

    record Box<T>(T content) {}

    private static Object read(PayloadCodec codec, Class<?> type, String json) {
        byte[] bytes = json.getBytes(StandardCharsets.UTF_8);
        return codec.decoder(ResolvableType.forClass(type)).apply(new RdmaPayload() {
            @Override
            public ByteBuffer payload() {
                return ByteBuffer.wrap(bytes);
            }

            @Override
            public byte[] payloadBytes() {
                return bytes;
            }

            @Override
            public RdmaBuffer buffer() {
                throw new UnsupportedOperationException();
            }

            @Override
            public Map<String, String> headers() {
                return Map.of();
            }
        });
    }

    private static String write(PayloadCodec codec, Object value) {
        return new String(codec.encode(value, Map.of()).bytes(), StandardCharsets.UTF_8);
    }

    static Stream<Arguments> changes() {
        return Stream.of(
                arguments(Price.class, "{\"cents\":12.99}"),
                arguments(Price.class, "{\"cents\":null}"),
                arguments(Price.class, "{\"cents\":\"\"}"),
                arguments(Price.class, "{\"cents\":1} {\"cents\":2}"),
                arguments(long.class, "9223372036854775808"),
                arguments(int.class, "null"),
                arguments(int.class, "2147483648"),
                arguments(Integer.class, "\"\""),
                arguments(int[].class, "[1.5]"),
                arguments(short.class, "40000"),
                arguments(byte.class, "200"),
                arguments(Byte.class, "\"200\""),
                arguments(byte[].class, "[1,200]"),
                arguments(BigInteger.class, "1.5"),
                arguments(AtomicInteger.class, "1.5"),
                arguments(OptionalInt.class, "1.5"),
                arguments(OptionalDouble.class, PRECISE),
                arguments(boolean.class, "2"),
                arguments(char.class, "65"),
                arguments(Side.class, "1"),
                arguments(Side.class, "\"1\""),
                arguments(UUID.class, "\"\""),
                arguments(float.class, "16777217"),
                arguments(float.class, "0.123456789012"),
                arguments(Float.class, "1e39"),
                arguments(float.class, "1e-50"),
                arguments(float[].class, "[1.5,1e300]"),
                arguments(double.class, "9007199254740993"),
                arguments(double.class, "1e999"),
                arguments(double.class, "1e-999999999"),
                arguments(Double.class, "\"" + PRECISE + "\""),
                arguments(double[].class, "[" + PRECISE + "]"),
                arguments(Measure.class, "{\"value\":0.123456789012,\"kind\":\"ratio\"}"),
                arguments(LocalDate.class, "\"2030-02-03T23:00:00Z\""),
                arguments(LocalDate.class, "\"\""),
                arguments(LocalTime.class, "\"2030-02-03T23:00:00\""),
                arguments(LocalDateTime.class, "\"2030-02-03T23:00:00Z\""),
                arguments(Date.class, "\"2030-02-03T23:00:00.123456Z\""));
    }

    @ParameterizedTest
    @MethodSource("changes")
    void aValueThatItsTypeCannotHoldIsRefused(Class<?> type, String json) {
        assertThatThrownBy(() -> read(CODEC, type, json)).isInstanceOf(JacksonException.class);
    }

    static Stream<Object> values() {
        return Stream.of(
                (byte) -128,
                Float.MIN_VALUE,
                Float.NaN,
                Double.NEGATIVE_INFINITY,
                -0.0,
                Math.scalb(1.0, -44),
                new BigDecimal(PRECISE + "00"),
                OptionalDouble.of(0.1),
                'x',
                Side.SELL,
                Numbered.SECOND,
                Coded.SEVEN,
                Locale.ROOT,
                URI.create(""),
                new Formats(Side.SELL, LocalDate.of(2030, 2, 3), EnumSet.of(Side.BUY), Map.of(Side.BUY, 0.1f)),
                new Date(1_700_000_000_123L),
                Timestamp.from(Instant.parse("2030-02-03T23:00:00.123456789Z")),
                OffsetDateTime.parse("2030-02-03T23:00:00+08:00"),
                ZonedDateTime.parse("2030-02-03T23:00:00+01:00[Europe/Paris]"));
    }

    @ParameterizedTest
    @MethodSource("values")
    void aValueComesBackEqual(Object value) {
        Object read = read(CODEC, value.getClass(), write(CODEC, value));
        assertThat(read).isEqualTo(value).hasToString(value.toString());
    }

    @Test
    void everyFloatAndDoubleIsAcceptedAsItself() {
        Random random = new Random(1);
        double[] doubles =
                random.longs(20_000).mapToDouble(Double::longBitsToDouble).toArray();
        float[] floats = new float[doubles.length];
        for (int i = 0; i < floats.length; i++) {
            floats[i] = Float.intBitsToFloat(random.nextInt());
        }
        for (int from = 0; from < doubles.length; from += 2000) {
            double[] some = Arrays.copyOfRange(doubles, from, from + 2000);
            float[] others = Arrays.copyOfRange(floats, from, from + 2000);
            assertThat(read(CODEC, double[].class, write(CODEC, some))).isEqualTo(some);
            assertThat(read(CODEC, float[].class, write(CODEC, others))).isEqualTo(others);
        }
        assertThat(read(CODEC, double.class, "0.10000000000000001")).isEqualTo(0.1);
        assertThat(read(CODEC, double.class, "12.990000000000000000000")).isEqualTo(12.99);
        assertThat(read(CODEC, AtomicLong.class, "5000000000")).hasToString("5000000000");
    }

    @Test
    void withNoDeclaredTypeOnlyADecimalThatNeedsItBecomesABigDecimal() {
        String json = "[0.5," + PRECISE + ",7]";
        assertThat(read(CODEC, Object.class, json)).isEqualTo(List.of(0.5, new BigDecimal(PRECISE), 7));
        assertThat(read(CODEC, Map.class, "{\"a\":" + PRECISE + "}")).isEqualTo(Map.of("a", new BigDecimal(PRECISE)));
        JsonNode tree = (JsonNode) read(CODEC, JsonNode.class, json);
        assertThat(tree.get(0).isDouble()).isTrue();
        assertThat(tree).hasToString(json);
    }

    @Test
    void coercionsThatTheMapperWasGivenStay() {
        PayloadCodec codec = new JacksonPayloadCodec(JsonMapper.builder()
                .enable(EnumFeature.WRITE_ENUMS_USING_INDEX)
                .withCoercionConfig(
                        LogicalType.Integer, to -> to.setCoercion(CoercionInputShape.Float, CoercionAction.TryConvert))
                .withCoercionConfig(
                        LogicalType.Float, to -> to.setCoercion(CoercionInputShape.Float, CoercionAction.TryConvert))
                .withCoercionConfigDefaults(to -> to.setCoercion(CoercionInputShape.Integer, CoercionAction.TryConvert))
                .build());
        assertThat(read(codec, long.class, "12.99")).isEqualTo(12L);
        assertThat(read(codec, double.class, PRECISE)).isEqualTo(0.1);
        assertThat(read(codec, boolean.class, "1")).isEqualTo(true);
        assertThat(read(codec, Side.class, write(codec, Side.SELL))).isEqualTo(Side.SELL);
    }

    static class Hidden {
        private final int secret = 1;
    }

    static Stream<Arguments> handles() {
        Supplier<String> lambda = () -> "x";
        return Stream.of(
                arguments(new ByteArrayInputStream(new byte[3]), "InputStream"),
                arguments(new StringReader("x"), "Reader"),
                arguments(Path.of("a"), "Path"),
                arguments(new File("a"), "File"),
                arguments(new ByteArrayResource(new byte[3]), "ByteArrayResource"),
                arguments(FloatBuffer.allocate(3), "FloatBuffer"),
                arguments(CharBuffer.wrap("x"), "CharBuffer"),
                arguments(ByteString.copyFromUtf8("x"), "ByteString"),
                arguments(Mono.just(1), "Mono"),
                arguments(Flux.just(1, 2), "Flux"),
                arguments(CompletableFuture.completedFuture(1), "CompletableFuture"),
                arguments(lambda, "Lambda"),
                arguments(new Hidden(), "Hidden"));
    }

    @ParameterizedTest(name = "{1}", autoCloseArguments = false)
    @MethodSource("handles")
    void whatWouldTravelWithoutItsContentIsRefusedByNameAtAnyDepth(Object value, String name) {
        for (Object payload : List.of(value, new Box<>(Map.of("a", List.of(Optional.of(value)))))) {
            assertThatThrownBy(() -> write(CODEC, payload))
                    .hasMessageContaining(name)
                    .hasMessageMatching("(?s).*(cannot|would) travel as.*");
        }
    }

    static class Ping {}

    static class Ignoring {
        @JsonIgnore
        private final int local = 1;
    }

    record Paths(
            Path none,
            @JsonSerialize(using = ToStringSerializer.class) Path named) {}

    @Test
    void whatTheApplicationSaidHowToWriteIsWritten() {
        assertThat(write(CODEC, List.of(new Ping(), new Ignoring()))).isEqualTo("[{},{}]");
        assertThat(write(CODEC, new Paths(null, Path.of("a")))).isEqualTo("{\"none\":null,\"named\":\"a\"}");
        assertThat(write(CODEC, List.of(ByteBuffer.wrap(new byte[] {1, 2, 3, 4}).position(1))))
                .isEqualTo("[\"AgME\"]");
        PayloadCodec codec = new JacksonPayloadCodec(JsonMapper.builder()
                .addModule(new SimpleModule().addSerializer(Path.class, ToStringSerializer.instance))
                .build());
        assertThat(write(codec, List.of(Path.of("a")))).isEqualTo("[\"a\"]");
    }

    record Declared(
            Measure one,
            List<Measure> many,
            @JsonTypeInfo(use = JsonTypeInfo.Id.NONE) Measure bare,
            @JsonUnwrapped Box<Integer> flat) {}

    @Test
    void eachValueHasItsTypeIdOnce() {
        Ratio half = new Ratio(0.5f);
        String json = "{\"kind\":\"ratio\",\"value\":0.5}";
        assertThat(write(CODEC, half)).isEqualTo(json);
        assertThat(write(CODEC, new Object[] {half})).isEqualTo("[" + json + "]");
        assertThat(write(CODEC, new Box<>(Map.of("a", List.of(half, Optional.of(half))))))
                .isEqualTo("{\"content\":{\"a\":[" + json + "," + json + "]}}");
        Declared declared = new Declared(half, List.of(half), half, new Box<>(1));
        assertThat(write(CODEC, declared)).isEqualTo(new JsonMapper().writeValueAsString(declared));
    }
}
