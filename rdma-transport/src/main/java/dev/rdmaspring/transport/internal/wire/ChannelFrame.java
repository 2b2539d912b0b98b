package dev.rdmaspring.transport.internal.wire;

/**
 * The kinds of a channel's frames, which go in their {@code index}. A channel is a stream or a subscription. Its control frames overtake
 * its data, and are never overtaken by it.
 */
public final class ChannelFrame {
    public static final int ACCEPT = 1;
    public static final int SUBSCRIBE = 2;
    public static final int CREDIT = 3;
    public static final int WANT = 4;
    public static final int RETURN = 5;
    public static final int STOP = 6;
    public static final int CANCEL = 7;

    // Data that needs no credit.
    public static final int END = 16;
    public static final int ERROR = 17;
    public static final int GAP = 18;

    // Data that does.
    public static final int ITEMS = 32;
    public static final int ITEM = 33;
    public static final int PUBLICATIONS = 34;
    public static final int PUBLICATION = 35;

    /** The {@code size} of a {@link #CANCEL} that refuses a subscription for the subscriber's identity. */
    public static final int DENIED = 3;

    /** The credit that a frame of data costs beyond its content. */
    public static final int OVERHEAD = 64;

    /** The most content of a frame that needs no credit. */
    public static final int MAX_FREE_SIZE = 1024;

    /** Before each item in {@link #ITEMS}: the lengths of its headers and of its payload, each a {@code u16}. */
    public static final int ITEM_PREFIX = 4;

    /** In a channel's id: the frame is for the end that opened the stream, or that subscribed. */
    public static final long TO_OPENER = 1;

    /** In a channel's id: it is a subscription. */
    public static final long SUBSCRIPTION = 2;

    private ChannelFrame() {}

    /** The id of the frames for one end of a channel. The number is that of a stream's first message, or a subscription's own. */
    public static long id(long number, long bits) {
        return number << 2 | bits;
    }

    public static long numberOf(long id) {
        return id >>> 2;
    }

    /** Whether frames of this id are a listener's, for the caller of a stream. */
    public static boolean isForCaller(long id) {
        return (id & (TO_OPENER | SUBSCRIPTION)) == TO_OPENER;
    }
}
