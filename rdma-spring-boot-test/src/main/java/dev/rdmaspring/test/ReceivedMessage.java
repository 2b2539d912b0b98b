package dev.rdmaspring.test;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.messaging.PayloadCodec;
import dev.rdmaspring.messaging.internal.Payloads;
import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaPayload;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Map;
import java.util.function.Supplier;
import org.springframework.core.ResolvableType;

/** A message, or an item of a stream, that a stub has received. Immutable. */
public final class ReceivedMessage {
    private final String route;
    private final Copy copy;
    private final PayloadCodec codec;

    ReceivedMessage(String route, RdmaPayload content, PayloadCodec codec, Supplier<RdmaEndpoint> stub) {
        this.route = route;
        this.copy = new Copy(content.payloadBytes(), content.headers(), stub);
        this.codec = codec;
    }

    /** The route that the sender named, or its topic. */
    public String route() {
        return route;
    }

    /** Its headers. */
    public Map<String, String> headers() {
        return copy.headers;
    }

    /**
     * Its payload, built as the application's own listeners would build it. An {@code RdmaBuffer} is a new copy, which
     * needs a stub that is running and which the caller closes.
     */
    @SuppressWarnings("unchecked") // Class.cast would refuse the wrapper that stands for a primitive.
    public <T> T payload(Class<T> type) {
        Object value = Payloads.decoder(codec, ResolvableType.forClass(type)).apply(copy);
        return (T) requireNonNull(value, "The payload is null");
    }

    @Override
    public String toString() {
        return "%s %s, %d bytes".formatted(route, copy.headers, copy.bytes.length);
    }

    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    private record Copy(byte[] bytes, Map<String, String> headers, Supplier<RdmaEndpoint> stub) implements RdmaPayload {
        @Override
        public RdmaBuffer buffer() {
            RdmaBuffer buffer = stub.get().allocate(bytes.length);
            buffer.memory().put(bytes);
            return buffer;
        }

        @Override
        public ByteBuffer payload() {
            return ByteBuffer.wrap(payloadBytes()).order(ByteOrder.LITTLE_ENDIAN);
        }

        @Override
        public byte[] payloadBytes() {
            return bytes.clone();
        }
    }
}
