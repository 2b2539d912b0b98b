package dev.rdmaspring.transport.internal.stream;

import dev.rdmaspring.transport.RdmaStream;
import java.util.Iterator;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Writes the elements of a {@code Stream}. */
final class IteratorSource<T> extends BlockingSource {
    private final Stream<? extends T> items;
    private final RdmaStream.Encoder<T> encoder;
    private @Nullable Iterator<? extends T> iterator;

    IteratorSource(SessionStream stream, Stream<? extends T> items, RdmaStream.Encoder<T> encoder) {
        super(stream);
        this.items = items;
        this.encoder = encoder;
    }

    private Iterator<? extends T> iterator() {
        if (iterator == null) {
            iterator = items.iterator();
        }
        return iterator;
    }

    @Override
    boolean hasNext() {
        return iterator().hasNext();
    }

    @Override
    void writeNext() {
        stream.encode(Objects.requireNonNull(iterator().next(), "An item of a stream cannot be null"), encoder);
    }

    @Override
    void fail(Throwable failure) {
        encoder.fail(failure, stream);
    }

    @Override
    void close() {
        items.close();
    }
}
