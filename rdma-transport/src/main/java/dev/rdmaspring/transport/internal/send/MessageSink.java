package dev.rdmaspring.transport.internal.send;

import dev.rdmaspring.transport.RdmaCall;
import org.jspecify.annotations.Nullable;

/** What an {@link Outbox} hands its messages to. Loop only unless noted. */
public interface MessageSink {
    /** Takes a message, which it must end through the {@link Outbox} or give up when asked to withdraw it. */
    void carry(Outbound message);

    /** The instance id that a key's messages go to now, or null if keys do not pick the peer. Any thread. */
    default @Nullable String ownerOfKey(int keyHash) {
        return null;
    }

    /** Whom a message with no holder is waiting for, to end the sentence "It was waiting for ...". */
    default String awaitedBy(Outbound message) {
        return "a peer to connect.";
    }

    /** Whether neighbouring one-way messages of this call all go the same way, so that it can take them as one range. */
    default boolean takesRanges(RdmaCall call) {
        return false;
    }
}
