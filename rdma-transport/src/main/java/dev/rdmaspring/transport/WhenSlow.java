package dev.rdmaspring.transport;

/** What a publisher does about a subscriber that cannot keep up. */
public enum WhenSlow {
    /** Keeps the messages for it, so that publishing slows down and nothing is lost. */
    WAIT,
    /** Keeps only the newest message of each topic for it. */
    LATEST,
    /** Drops the oldest messages that wait for it. */
    DROP
}
