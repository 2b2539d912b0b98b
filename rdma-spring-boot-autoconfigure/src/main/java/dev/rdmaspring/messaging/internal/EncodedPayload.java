package dev.rdmaspring.messaging.internal;

import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.RdmaResponder;
import dev.rdmaspring.transport.RdmaStream;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * A payload in a form that the engine takes as it is, and its headers.
 *
 * @param content a {@code byte[]}, a {@code ByteBuffer} or an {@code RdmaBuffer}
 * @param pooled whether the content is a buffer that a codec wrote into, which the application never sees
 */
public record EncodedPayload(Object content, Map<String, String> headers, boolean pooled) {

    public int size() {
        if (content instanceof byte[] bytes) {
            return bytes.length;
        }
        return content instanceof ByteBuffer bytes ? bytes.remaining() : ((RdmaBuffer) content).size();
    }

    public ByteBuffer bytes() {
        if (content instanceof byte[] bytes) {
            return ByteBuffer.wrap(bytes);
        }
        return content instanceof ByteBuffer bytes ? bytes : ((RdmaBuffer) content).memory();
    }

    /** Sends the content, with the headers of the call. */
    public <T> CompletableFuture<T> send(RdmaEndpoint endpoint, RdmaCall call, Function<RdmaReply, T> decoder) {
        if (content instanceof byte[] bytes) {
            return endpoint.send(call, bytes, decoder);
        }
        return content instanceof ByteBuffer bytes
                ? endpoint.send(call, bytes, decoder)
                : endpoint.send(call, (RdmaBuffer) content, decoder);
    }

    public void replyTo(RdmaResponder responder) {
        if (content instanceof byte[] bytes) {
            responder.reply(bytes, headers);
        } else if (content instanceof ByteBuffer bytes) {
            responder.reply(bytes, headers);
        } else {
            responder.reply((RdmaBuffer) content, headers);
        }
    }

    /** Writes it as an item. A buffer is closed, since no other code sees an item again. */
    void writeTo(RdmaStream stream) {
        if (content instanceof byte[] bytes) {
            stream.write(bytes, headers);
        } else if (content instanceof ByteBuffer bytes) {
            stream.write(bytes, headers);
        } else {
            try (RdmaBuffer buffer = (RdmaBuffer) content) {
                stream.write(buffer, headers);
            }
        }
    }

    /** Gives back what the conversion took from the pool. An application's own buffer stays open. */
    public void release() {
        if (pooled) {
            ((RdmaBuffer) content).close();
        }
    }
}
