package dev.rdmaspring.transport.internal.message;

import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaReply;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Map;

/** A reply that outlives the packet it arrived in. A large one holds its block until it is released. For one thread at a time. */
public final class OwnedReply implements RdmaReply, Content.Owner {
    public static final OwnedReply NONE = new OwnedReply(new Content(null, null).own(new byte[0]), Map.of());

    private final Content content;
    private final Map<String, String> headers;

    private OwnedReply(Content content, Map<String, String> headers) {
        this.content = content;
        this.headers = headers;
    }

    public static OwnedReply of(RdmaReply borrowed) {
        if (!borrowed.hasValue()) {
            return NONE;
        }
        Content content = ((Content.Owner) borrowed).content();
        Map<String, String> headers = borrowed.headers();
        return new OwnedReply(content.share(), headers);
    }

    @Override
    public int size() {
        return content.size();
    }

    /** Makes it valid for good, since a decoder may have kept it. One that took the buffer knows of its life, and is spared the copy. */
    public void moveToHeap() {
        if (!content.isLent()) {
            content.bytesOnHeap();
        }
    }

    public void release() {
        if (hasValue()) {
            content.release();
        }
    }

    @Override
    public boolean hasValue() {
        return !equals(NONE);
    }

    @Override
    public ByteBuffer payload() {
        return ByteBuffer.wrap(content.bytesOnHeap()).order(ByteOrder.LITTLE_ENDIAN);
    }

    @Override
    public byte[] payloadBytes() {
        return content.bytesOnHeap();
    }

    @Override
    public RdmaBuffer buffer() {
        return content.buffer();
    }

    @Override
    public Map<String, String> headers() {
        return headers;
    }

    @Override
    public Content content() {
        return content;
    }
}
