package dev.rdmaspring.transport;

/**
 * A subscription has missed messages, or may have.
 *
 * @param endpoint the name of the subscriber's endpoint
 * @param pattern that of the subscription
 * @param peer the publisher
 * @param missed how many, or {@link #UNKNOWN}. On {@code ud} it counts the publisher's messages of every topic
 * @param cause why
 */
public record TopicGap(String endpoint, TopicPattern pattern, RdmaPeer peer, long missed, Cause cause) {
    /** The count of a gap whose size nobody knows. It may be empty. */
    public static final long UNKNOWN = -1;

    /** The causes. */
    public enum Cause {
        /** The subscriber fell behind, so messages were replaced or dropped, or their deadline passed. */
        SLOW,
        /** The publisher stopped, restarted or was out of reach for longer than {@code resume-window}. */
        PEER_LOST,
        /** The subscription was suspended, or its own endpoint was stopped, and has begun again. */
        RESTARTED,
        /** The publisher has as many subscriptions as it takes, or this end had no memory for a message. It is tried again. */
        REFUSED,
        /** Datagrams were lost on their way. */
        LOSS,
        /** The publisher allows this end's principal none of the subscription's topics. It is not asked again until a new session. */
        DENIED
    }
}
