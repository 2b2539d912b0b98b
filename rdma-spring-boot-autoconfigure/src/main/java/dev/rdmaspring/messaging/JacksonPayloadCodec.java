package dev.rdmaspring.messaging;

import dev.rdmaspring.messaging.internal.Text;
import dev.rdmaspring.messaging.internal.json.ExactJson;
import dev.rdmaspring.transport.RdmaPayload;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;
import org.springframework.util.ClassUtils;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.databind.JavaType;
import tools.jackson.databind.ObjectMapper;
import tools.jackson.databind.ObjectReader;
import tools.jackson.databind.ObjectWriter;

/** Converts payloads to and from JSON, and fails where a value would change. No class name travels. */
public final class JacksonPayloadCodec implements PayloadCodec {
    private static final Pattern LITERAL =
            Pattern.compile("\\s*+(true|false|null|-?(0|[1-9]\\d*+)(\\.\\d++)?([eE][-+]?\\d++)?)\\s*+");

    private final ObjectMapper mapper;
    private final boolean json;

    /** Converts with a copy of this mapper, which has its modules and settings but none of Jackson's lossy defaults. */
    public JacksonPayloadCodec(ObjectMapper mapper) {
        this.mapper = ExactJson.of(mapper);
        json = mapper.tokenStreamFactory() instanceof JsonFactory;
    }

    @Override
    public Encoded encode(Object payload, Map<String, String> headers) {
        return encoded(mapper.writeValueAsBytes(payload), headers);
    }

    @Override
    public BiFunction<Object, Map<String, String>, Encoded> encoder(ResolvableType declared) {
        if (!declared.hasGenerics() && !declared.isArray()) {
            return this::encode;
        }
        JavaType type = mapper.constructType(declared.getType());
        // Not writerFor, which would also write each element as its declared class.
        ObjectWriter writer = mapper.writer().forType(type);
        // A subclass that was written as its declared class would lose its own properties.
        return (payload, headers) -> (type.isContainerType()
                        ? type.isTypeOrSuperTypeOf(payload.getClass())
                        : type.hasRawClass(payload.getClass()))
                ? encoded(writer.writeValueAsBytes(payload), headers)
                : encode(payload, headers);
    }

    private Encoded encoded(byte[] bytes, Map<String, String> headers) {
        return new Encoded(bytes, json ? Text.ofJson(bytes, headers) : headers);
    }

    @Override
    public Function<RdmaPayload, @Nullable Object> decoder(ResolvableType type) {
        JavaType target = mapper.constructType(type.getType());
        ObjectReader reader = mapper.readerFor(target);
        if (!json || target.isContainerType() || isNumberOrBoolean(target.getRawClass())) {
            return payload -> reader.readValue(payload.payloadBytes());
        }
        boolean character = ClassUtils.resolvePrimitiveIfNecessary(target.getRawClass()) == Character.class;
        return payload -> {
            byte[] bytes = payload.payloadBytes();
            boolean text = (character && bytes.length == 1) || isBareText(bytes);
            return reader.readValue(text ? mapper.writeValueAsBytes(Text.decode(bytes)) : bytes);
        };
    }

    private static boolean isNumberOrBoolean(Class<?> type) {
        Class<?> boxed = ClassUtils.resolvePrimitiveIfNecessary(type);
        return boxed == Boolean.class || Number.class.isAssignableFrom(boxed);
    }

    /** Whether a {@code String} was sent that is no JSON, as for a {@code UUID}, an enum or a date. */
    private static boolean isBareText(byte[] bytes) {
        int at = 0;
        while (at < bytes.length && Character.isWhitespace(bytes[at])) {
            at++;
        }
        // Jackson also reads JSON that begins with a byte order mark.
        if (at == bytes.length || "{[\"\u00EF".indexOf(bytes[at] & 0xFF) >= 0) {
            return false;
        }
        return !LITERAL.matcher(new String(bytes, StandardCharsets.ISO_8859_1)).matches();
    }
}
