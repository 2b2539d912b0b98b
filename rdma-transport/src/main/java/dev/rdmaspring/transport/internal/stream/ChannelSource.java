package dev.rdmaspring.transport.internal.stream;

import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.buffer.Block;
import dev.rdmaspring.transport.internal.wire.Headers;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;

/** Reads a channel straight into the blocks that travel. They grow as the other end keeps up, so a stalled stream holds little. */
final class ChannelSource extends BlockingSource {
    private static final int LARGEST_CHUNK = 256 << 10;

    private final ReadableByteChannel content;
    private int chunk = StreamWriter.OWN_FRAME;
    private boolean exhausted;

    ChannelSource(SessionStream stream, ReadableByteChannel content) {
        super(stream);
        this.content = content;
    }

    @Override
    boolean hasNext() {
        return !exhausted;
    }

    @Override
    void writeNext() throws IOException {
        int size = Math.min(chunk, stream.maxItemSize());
        Block block = stream.streams.outbox.buffers.take(size);
        try {
            ByteBuffer memory = block.memory.slice(0, size);
            int count = content.read(memory);
            exhausted = count < 0;
            if (count > size / 2) {
                chunk = Math.min(LARGEST_CHUNK, 2 * chunk);
                stream.writer.append(Headers.NONE, block.retain(), 0, count, false, 0);
            } else if (count > 0) {
                stream.writer.append(Headers.NONE, null, memory.flip(), count);
            }
        } finally {
            block.release();
        }
    }

    @Override
    void fail(Throwable failure) {
        stream.fail(Reason.LISTENER, "Reading the content threw", failure);
    }

    @Override
    void close() throws IOException {
        content.close();
    }
}
