package dev.rdmaspring.transport.internal.message;

import org.jspecify.annotations.Nullable;

/** A message's sizes, with the links that let it be queued and looked up without allocating. */
public abstract class Descriptor {
    /** Roughly what a message costs in memory beyond its bytes. Part of the wire format, since credit is spent on it. */
    public static final int OVERHEAD = 256;

    /** From this size on a payload has a block to itself, and can go by rendezvous. */
    public static final int LARGE = 64 << 10;

    /** How many messages it stands for. Only an {@code Outbound} can be a range of several. */
    public int count = 1;

    /** The bytes of their content, headers included. */
    public int length;

    /** The bytes of each one's headers. */
    public int headersLength;
    /** The number of its first frame, or -1 until it has one. */
    public long sequence = -1;

    public @Nullable DescriptorQueue<?> queue;

    @Nullable
    Descriptor before;

    @Nullable
    Descriptor after;

    @Nullable
    Descriptor nextInBucket;

    /** What it takes of its receiver's credit. */
    public final int cost() {
        return length + count * OVERHEAD;
    }

    /** The bytes without the headers. */
    public final int payloadLength() {
        return length - count * headersLength;
    }

    public final boolean isQueued() {
        return queue != null;
    }

    /** Leaves the queue that it is in, and returns false if there is none. */
    public final boolean dequeue() {
        if (queue == null) {
            return false;
        }
        queue.remove(this);
        return true;
    }
}
