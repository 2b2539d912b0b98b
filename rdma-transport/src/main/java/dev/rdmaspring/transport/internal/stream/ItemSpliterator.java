package dev.rdmaspring.transport.internal.stream;

import dev.rdmaspring.transport.RdmaPayload;
import dev.rdmaspring.transport.internal.loop.Unreachable;
import java.lang.ref.Reference;
import java.util.Spliterator;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;

/** The items of a stream as a {@code Stream}. */
final class ItemSpliterator<T> implements Spliterator<T> {
    private final SessionStream stream;
    private final Function<? super RdmaPayload, ? extends T> decoder;
    private final BlockingReader items;
    private boolean complete;

    private ItemSpliterator(SessionStream stream, Function<? super RdmaPayload, ? extends T> decoder) {
        this.stream = stream;
        this.decoder = decoder;
        items = new BlockingReader(stream);
    }

    static <T> Stream<T> streamOf(SessionStream stream, Function<? super RdmaPayload, ? extends T> decoder) {
        ItemSpliterator<T> items = new ItemSpliterator<>(stream, decoder);
        return StreamSupport.stream(items, false).onClose(Unreachable.watch(items, stream::closeReader)::clean);
    }

    @Override
    public boolean tryAdvance(Consumer<? super T> action) {
        try {
            complete = complete || !items.advance();
            if (!complete) {
                action.accept(stream.decode(decoder));
            }
            return !complete;
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    @Override
    public @Nullable Spliterator<T> trySplit() {
        return null;
    }

    @Override
    public long estimateSize() {
        return Long.MAX_VALUE;
    }

    @Override
    public int characteristics() {
        return ORDERED | NONNULL;
    }
}
