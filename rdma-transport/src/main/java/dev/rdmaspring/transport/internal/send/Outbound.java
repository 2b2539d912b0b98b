package dev.rdmaspring.transport.internal.send;

import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaCallback;
import dev.rdmaspring.transport.internal.buffer.Block;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.message.Counters;
import dev.rdmaspring.transport.internal.message.Descriptor;
import dev.rdmaspring.transport.internal.wire.Frame;
import dev.rdmaspring.transport.internal.wire.Headers;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Something on its way to a peer: a message, a range of small messages that share their call, a reply or a control frame. Its content is
 * its headers and then its payload. It belongs to the loop.
 */
public final class Outbound extends Descriptor {
    /** The route of the protocol for remote memory. No listener can have it, or gets its messages. */
    public static final String REGIONS_ROUTE = "\0regions";

    /** What an unset call reads as, so that the data path needs no null checks. */
    private static final RdmaCall NO_CALL = RdmaCall.send("");

    private static final ByteBuffer NO_MEMORY = ByteBuffer.allocate(0);

    public RdmaCall call = NO_CALL;
    public long deadline;
    /** Its place among all the endpoint's messages, which restores their order when they move to another peer. */
    public long order;

    public boolean keyed;
    public int keyHash;

    /** The headers, unless they lie in the block before the payload. */
    public byte[] head = Headers.NONE;

    public @Nullable Block block;

    /** Where the rest of the content starts in the block. */
    public int offset;

    /** Whether it lies in its block as whole frames: each message behind its header, which lacks only its route and deadline. */
    public boolean framed;

    /** Whether the block is the application's, which may change it as soon as the message has ended. */
    public boolean borrowed;

    // The carrier's notes.
    public byte type;
    public int index;
    public int size;
    public long reference;
    /** The bytes of content handed to a link so far. */
    public int sent;

    public boolean counted;

    /** Whether the peer was given a key to its payload, and so may have all of it. */
    public boolean offered;

    /** Whether its payload goes in chunks, even though it is large. */
    public boolean pushed;

    /** The latest way in which a peer may read its payload. */
    public @Nullable Exposure exposure;

    public @Nullable Holder holder;
    /** What it stands for, if it is no message for the carrier. */
    public @Nullable Job job;

    long submittedAt;
    final Timer deadlineTimer;

    /** Of its first message. Unless there are {@link #callbacks}, the others have the same one, and the following tokens. */
    @Nullable
    RdmaCallback callback;

    long token;

    /** Of a range's messages, from {@link #first} on. The parts of a split range share the arrays. */
    RdmaCallback @Nullable [] callbacks;

    long @Nullable [] tokens;
    int first;

    @Nullable
    AtomicLong account;
    /** What it has taken from the budget. */
    long charge;
    /** How many places still refer to it. */
    int references;
    /** Set while another loop sends it. */
    @Nullable
    Loan loan;

    /** Whether its charge is another message's. */
    boolean standsIn;

    /** Whether its payload was copied into its block. */
    boolean copied;

    /** The number of the log's segment that it lies in, or -1; and its neighbours among those that lie in the log. */
    long segment = -1;

    @Nullable
    Outbound older;

    @Nullable
    Outbound newer;

    /** The spares that it returns to, with its block. */
    OutboundPool.@Nullable Spares home;

    Outbound(Consumer<Outbound> onDeadline) {
        deadlineTimer = Timer.of(() -> onDeadline.accept(this));
    }

    /** Takes on what another's messages have in common, with a reference to their block. */
    void share(Outbound other) {
        call = other.call;
        deadline = other.deadline;
        submittedAt = other.submittedAt;
        order = other.order;
        keyed = other.keyed;
        keyHash = other.keyHash;
        head = other.head;
        block = other.block == null ? null : other.block.retain();
        offset = other.offset;
        headersLength = other.headersLength;
        borrowed = other.borrowed;
        counted = other.counted;
        account = other.account;
    }

    public ByteBuffer memory() {
        return block == null ? NO_MEMORY : block.memory;
    }

    /** What it holds of the endpoint's memory. */
    public int footprint() {
        return (block == null || borrowed ? payloadLength() : block.capacity()) + head.length + OVERHEAD;
    }

    /** The length of its first message's content. */
    public int firstLength() {
        return count == 1 ? length : Frame.sizeAt(memory(), offset - Frame.HEADER_SIZE);
    }

    /** The bytes that its frames take in the block, if it is {@link #framed}. */
    public int span() {
        return length + count * Frame.HEADER_SIZE;
    }

    /** Copies a part of one message's content to an index of a buffer. */
    public void copyTo(ByteBuffer target, int at, int from, int bytes) {
        int ofHead = Math.max(0, Math.min(bytes, head.length - from));
        if (ofHead > 0) {
            target.put(at, head, from, ofHead);
        }
        if (bytes > ofHead) {
            target.put(at + ofHead, memory(), offset + from + ofHead - head.length, bytes - ofHead);
        }
    }

    public Map<String, String> headers() {
        byte[] bytes = new byte[headersLength];
        copyTo(ByteBuffer.wrap(bytes), 0, 0, headersLength);
        return Headers.decode(bytes, headersLength);
    }

    /** Keeps it from being reused until a matching {@link Outbox#release}. */
    public void retain() {
        references++;
    }

    public int references() {
        return references;
    }

    /** Whether a message's sender has had its result. */
    public boolean hasEnded() {
        return callback == null;
    }

    /** What its sender has attached to its future, or null. */
    public @Nullable Object attachment() {
        if (callback instanceof Loan lent) {
            return lent.original.attachment();
        }
        return callback instanceof SendFuture<?> future ? future.attachment : null;
    }

    /** Whether it is a reply or control frame, which no sender waits for. */
    public boolean isAnswer() {
        return account == null;
    }

    /** Whether all of it was handed to a link, so that a listener may have run it. */
    public boolean isHandedOver() {
        return sequence >= 0 && (sent == length || offered);
    }

    /** Ends every peer's access to its payload. */
    void revoke() {
        for (Exposure latest = exposure; latest != null; latest = exposure) {
            exposure = latest.earlier();
            latest.revoke();
        }
    }

    void releaseBlock() {
        if (block != null) {
            block.release();
            block = null;
        }
    }

    void clear() {
        call = NO_CALL;
        head = Headers.NONE;
        holder = null;
        job = null;
        account = null;
        callbacks = null;
        tokens = null;
        exposure = null;
        count = 1;
        sequence = -1;
        headersLength = 0;
        offset = 0;
        framed = false;
        borrowed = false;
        offered = false;
        pushed = false;
        standsIn = false;
        copied = false;
        keyed = false;
        counted = false;
        keyHash = 0;
        index = 0;
        size = 0;
        reference = 0;
        sent = 0;
    }

    /** One peer's access to a payload. */
    public interface Exposure {

        /** That of a peer which the message was meant for before. */
        @Nullable
        Exposure earlier();

        /** Ends it now, if it has not ended. */
        void revoke();
    }

    /** The part of a carrier that has a message now. */
    public interface Holder {

        /** Lets go of a message whose sender has stopped waiting. */
        void withdraw(Outbound message);

        /** Where the message is, to end the sentence "It was ...". */
        String describe(Outbound message);

        /** A range that it has is now two, of which the part has the sequence number that the whole had. */
        default void onSplit(Outbound part, Outbound rest) {}
    }

    /** Counts it as sent, unless it is being sent again. */
    public void countIn(Counters counters) {
        if (!counted) {
            counted = true;
            counters.onSent(count, payloadLength());
            if (copied) {
                counters.onCopiedOut(payloadLength());
            }
        }
    }
}
