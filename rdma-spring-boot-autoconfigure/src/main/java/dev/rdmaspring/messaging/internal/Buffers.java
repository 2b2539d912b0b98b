package dev.rdmaspring.messaging.internal;

import dev.rdmaspring.transport.RdmaBuffer;
import java.io.InputStream;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.messaging.Message;

/** Closes the {@link RdmaBuffer}s of results and replies that nobody else will close. */
public final class Buffers {
    private Buffers() {}

    /** The buffer that this value is or wraps, if any. */
    public static @Nullable RdmaBuffer in(@Nullable Object value) {
        if (value instanceof Optional<?> optional) {
            return in(optional.orElse(null));
        }
        if (value instanceof EncodedPayload encoded) {
            return in(encoded.content());
        }
        if (value instanceof Message<?> message) {
            return in(message.getPayload());
        }
        return value instanceof RdmaBuffer buffer ? buffer : null;
    }

    /** Closes the stream that this value is, the buffer that it is or wraps, or what it will give as a future. */
    public static void discard(@Nullable Object value) {
        RdmaBuffer buffer = in(value);
        if (buffer != null) {
            buffer.close();
        } else if (value instanceof InputStream || value instanceof Stream) {
            StreamSource.close((AutoCloseable) value);
        } else if (value instanceof CompletionStage<?> stage) {
            CompletionStage<?> unused = stage.handle((result, failure) -> {
                discard(result);
                return true;
            });
        }
    }

    /** Cancels a request, and discards its reply if that came first. */
    public static void cancel(CompletableFuture<?> request) {
        if (!request.cancel(false)) {
            discard(request);
        }
    }
}
