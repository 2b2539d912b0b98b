package dev.rdmaspring.transport.internal.topic;

import dev.rdmaspring.transport.internal.buffer.Block;
import dev.rdmaspring.transport.internal.buffer.BufferPool;
import dev.rdmaspring.transport.internal.message.Descriptor;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.send.Outbox;
import dev.rdmaspring.transport.internal.wire.ChannelFrame;
import dev.rdmaspring.transport.internal.wire.Frame;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Neighbouring messages of one topic, as the frames that lay in the send log, or one large message. All subscribers on a loop share it.
 * For that loop only.
 */
final class Publication {
    /** Roughly the memory of this object and its place in a map. */
    private static final int OVERHEAD = 160;

    final String topic;
    final byte[] topicHead;
    final int count;
    final int payloadBytes;

    /** The headers of a message that is not framed, or null if it is. */
    final byte @Nullable [] head;

    final int length;
    int offset;

    /** Its place among the loop's publications. */
    long order;

    /** How many queues and stores have it. */
    int holders;

    /** Null once its memory is given back. A queue that still has it then counts it as missed. */
    @Nullable
    Block block;

    /** Runs when no subscriber that it waits for is left. */
    @Nullable
    Runnable onHandedOver;

    private boolean inLog;

    private Publication(
            String topic,
            byte[] topicHead,
            int count,
            int payloadBytes,
            byte @Nullable [] head,
            Block block,
            int offset,
            int length) {
        this.topic = topic;
        this.topicHead = topicHead;
        this.count = count;
        this.payloadBytes = payloadBytes;
        this.head = head;
        this.block = block;
        this.offset = offset;
        this.length = length;
    }

    /** Shares the bytes of a message. The application may change its own buffer while a subscriber still needs them, so that is copied. */
    static Publication of(Outbound message, Topic topic, Outbox outbox) {
        int frameHeader = message.framed ? Frame.HEADER_SIZE : 0;
        Publication made = new Publication(
                topic.name,
                topic.head,
                message.count,
                message.payloadLength(),
                message.framed ? null : message.head,
                Objects.requireNonNull(message.block).retain(),
                message.offset - frameHeader,
                message.framed ? message.span() : message.payloadLength());
        made.inLog = message.framed;
        if (message.borrowed) {
            made.copy(outbox);
        }
        return made;
    }

    /** The same bytes, with a life of their own. */
    Publication share() {
        Publication other =
                new Publication(topic, topicHead, count, payloadBytes, head, block().retain(), offset, length);
        other.inLog = inLog;
        other.order = order;
        return other;
    }

    /** Its last message alone, with a life of its own. */
    Publication last(Outbox outbox) {
        if (count == 1) {
            Publication same = share();
            same.moveOutOfLog(outbox);
            return same;
        }
        ByteBuffer memory = block().memory;
        int at = offset;
        for (int i = 1; i < count; i++) {
            at += Frame.HEADER_SIZE + Frame.sizeAt(memory, at);
        }
        int size = Frame.sizeAt(memory, at) - Frame.headersLengthAt(memory, at);
        Publication last = new Publication(topic, topicHead, 1, size, null, block().retain(), at, offset + length - at);
        last.order = order;
        last.copy(outbox);
        return last;
    }

    /** One that has to wait would keep a whole segment of the log in use. */
    void moveOutOfLog(Outbox outbox) {
        if (inLog) {
            copy(outbox);
        }
    }

    private void copy(Outbox outbox) {
        Block own = outbox.buffers.take(length);
        own.memory.put(0, block().memory, offset, length);
        outbox.counters.onCopiedOut(payloadBytes);
        block().release();
        block = own;
        offset = 0;
        inLog = false;
    }

    Block block() {
        return Objects.requireNonNull(block);
    }

    /** The credit that it takes of a subscriber, which makes a message of each of its parts. */
    long cost() {
        long content = head == null ? length : head.length + length + ChannelFrame.OVERHEAD;
        return topicHead.length + ChannelFrame.OVERHEAD + content + (long) count * Descriptor.OVERHEAD;
    }

    /** The memory that it holds once it is out of the log. */
    long footprint() {
        return (long) BufferPool.capacityFor(length) + topicHead.length + (head == null ? 0 : head.length) + OVERHEAD;
    }

    void free() {
        if (block != null) {
            block.release();
            block = null;
        }
    }
}
