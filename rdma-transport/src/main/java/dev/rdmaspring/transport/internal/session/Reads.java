package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.internal.buffer.Block;
import dev.rdmaspring.transport.internal.dispatch.Inbound;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.wire.Frame;
import dev.rdmaspring.transport.internal.wire.Violation;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The receiving side of the rendezvous: reads the payloads that the peer offers straight into their blocks, or declines. */
final class Reads {
    /** Far more than credit lets a peer offer. */
    private static final int MAX_DECLINES = 1 << 16;

    private record Decline(long sequence, int flags) {}

    private final Receiver receiver;
    private final Results results;
    private final ChannelFrames channels;
    private final long limit;
    private final ArrayDeque<Decline> declines;

    /** The sizes of the reads on the current link. One outlasts a cancel, and its block with it, so they have a bound of their own. */
    private final Map<Long, Integer> running = new HashMap<>();

    private long runningBytes;

    Reads(Receiver receiver, Results results, ChannelFrames channels, long limit) {
        this.channels = channels;
        this.receiver = receiver;
        this.results = results;
        this.limit = limit;
        declines = new ArrayDeque<>(0);
    }

    void onOffer(Frame frame, Link link) {
        Violation.unless(
                frame.length == Frame.OFFER_SIZE && declines.size() < MAX_DECLINES,
                "an offer is malformed, or one too many");
        long sequence = frame.reference;
        Inbound descriptor = incomplete(sequence);
        if (descriptor == null) {
            declines.add(new Decline(sequence, Frame.NOT_NEEDED));
            return;
        }
        Block block = descriptor.block();
        if (block == null || descriptor.reading || descriptor.filled != descriptor.headersLength) {
            throw new Violation("an offer is for a payload that is small, or is arriving already");
        }
        int size = descriptor.payloadLength();
        long address = frame.buffer.getLong(frame.body);
        int key = frame.buffer.getInt(frame.body + Long.BYTES);
        if (runningBytes + size <= limit && link.read(block, 0, size, address, key, sequence)) {
            descriptor.reading = true;
            running.put(sequence, size);
            runningBytes += size;
        } else {
            declines.add(new Decline(sequence, 0));
        }
    }

    private @Nullable Inbound incomplete(long sequence) {
        Inbound message = receiver.incomplete(sequence);
        Inbound other = message != null ? message : results.incomplete(sequence);
        return other != null ? other : channels.incomplete(sequence);
    }

    void onRead(long sequence) {
        runningBytes -= Objects.requireNonNull(running.remove(sequence));
        Inbound message = receiver.incomplete(sequence);
        Inbound reply = results.incomplete(sequence);
        Inbound descriptor = incomplete(sequence);
        if (descriptor == null) {
            return;
        }
        Chunks.checkHeaders(descriptor);
        descriptor.reading = false;
        descriptor.filled = descriptor.length;
        if (message != null) {
            receiver.onProgress(message);
        } else if (reply != null) {
            results.onProgress(reply);
        } else {
            channels.deliverArrived();
        }
    }

    boolean hasFrames() {
        return !declines.isEmpty();
    }

    /** Writes the declines that fit, and returns the offset after them. */
    int write(ByteBuffer packet, int start) {
        int at = start;
        while (hasFrames() && Frame.HEADER_SIZE <= packet.limit() - at) {
            Decline decline = declines.remove();
            at = Frame.write(packet, at, Frame.DECLINE, decline.flags, 0, 0, 0, 0, 0, decline.sequence);
        }
        return at;
    }

    /** The peer offers again on the next link. */
    void onLinkLost() {
        for (long sequence : running.keySet()) {
            Inbound descriptor = incomplete(sequence);
            if (descriptor != null) {
                descriptor.reading = false;
            }
        }
        running.clear();
        runningBytes = 0;
        declines.clear();
    }
}
