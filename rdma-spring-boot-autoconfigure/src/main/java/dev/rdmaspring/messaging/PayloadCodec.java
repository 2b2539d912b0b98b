package dev.rdmaspring.messaging;

import dev.rdmaspring.transport.RdmaPayload;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;
import org.springframework.messaging.converter.MessageConverter;

/** Converts payloads other than {@code byte[]}, {@code ByteBuffer} and {@code String}. Thread-safe. */
public interface PayloadCodec {

    /** Uses a Spring converter, which must produce {@code byte[]} or {@code String} payloads. */
    static PayloadCodec of(MessageConverter converter) {
        return new ConverterCodec(converter);
    }

    /** Refuses every object, for an application that has nothing to convert with. */
    static PayloadCodec none() {
        return new NoCodec();
    }

    /**
     * Turns an object into bytes.
     *
     * @param headers the message's own, to be returned with any that the codec adds
     */
    Encoded encode(Object payload, Map<String, String> headers);

    /**
     * Prepares to {@link #encode} the values of a declared type, such as a listener's {@code List<Order>}, whose
     * arguments the values themselves no longer show. Called once for each method, so it may be slow.
     */
    default BiFunction<Object, Map<String, String>, Encoded> encoder(ResolvableType declared) {
        return this::encode;
    }

    /** Prepares to build one type. Called once for each listener and reply type, so it may be slow. */
    Function<RdmaPayload, @Nullable Object> decoder(ResolvableType type);

    /** A payload and its headers, ready to travel. */
    @SuppressWarnings("ArrayRecordComponent") // Only carries the array; never compared.
    record Encoded(byte[] bytes, Map<String, String> headers) {}
}
