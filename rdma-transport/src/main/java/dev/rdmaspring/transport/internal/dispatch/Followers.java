package dev.rdmaspring.transport.internal.dispatch;

import dev.rdmaspring.transport.internal.message.Descriptor;
import dev.rdmaspring.transport.internal.wire.Frame;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * Messages with no headers that share the descriptor of the one before them, and are run in turn for as long as each ends at once. That
 * spares each its own way through the lane and back to the loop. They belong to whoever has the descriptor.
 */
public final class Followers {
    private final byte[] frames;
    private final ByteBuffer view;
    private int at;

    /** The cost of those that are left. */
    public long cost;

    /** The frames must be whole messages, and have been checked. */
    public Followers(byte[] frames, long cost) {
        this.frames = frames;
        this.cost = cost;
        view = ByteBuffer.wrap(frames).order(ByteOrder.LITTLE_ENDIAN);
    }

    boolean isEmpty() {
        return at == frames.length;
    }

    byte[] takePayload() {
        int start = at + Frame.HEADER_SIZE;
        at = start + Frame.sizeAt(view, at);
        cost -= at - start + Descriptor.OVERHEAD;
        return Arrays.copyOfRange(frames, start, at);
    }
}
