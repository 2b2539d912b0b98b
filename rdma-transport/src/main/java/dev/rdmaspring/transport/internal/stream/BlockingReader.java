package dev.rdmaspring.transport.internal.stream;

import dev.rdmaspring.transport.RdmaSendException;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Lets a thread wait for the items of a stream. A stream whose reader is dropped unclosed is closed when the collector finds that. */
final class BlockingReader {
    private final SessionStream stream;
    private volatile @Nullable Thread thread;

    BlockingReader(SessionStream stream) {
        this.stream = stream;
        stream.reader.begin(() -> LockSupport.unpark(thread), Long.MAX_VALUE);
    }

    /** Moves to the next item, and returns false if the other end has completed. */
    boolean advance() {
        StreamReader reader = stream.reader;
        return reader.advance() || await(reader);
    }

    private boolean await(StreamReader reader) {
        thread = Thread.currentThread();
        try {
            while (!reader.advance()) {
                if (reader.isExhausted()) {
                    RdmaSendException failure = reader.failure();
                    reader.finish();
                    if (failure != null) {
                        throw failure;
                    }
                    return false;
                }
                if (!stream.streams.park(stream)) {
                    stream.reader.drop(stream.cancellation("The thread was interrupted while it waited for an item."));
                    stream.onReaderClosed();
                }
            }
            return true;
        } finally {
            thread = null;
        }
    }
}
