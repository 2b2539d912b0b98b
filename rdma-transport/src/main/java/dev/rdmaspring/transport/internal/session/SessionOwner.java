package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.internal.send.Outbound;
import java.util.List;

/** What a {@link Session} tells the endpoint that has it. Loop only. */
public interface SessionOwner {
    /** It has a link, for the first time or again. */
    void onAttached(Session session, boolean resumed);

    /** Whether it takes messages may have changed, and it has given these back. */
    void review(Session session, List<Outbound> givenBack);

    /** It has something to send at the end of this pass. */
    void scheduleFlush(Session session);

    /** Its link broke, and it waits for another. */
    void onLinkLost(Session session);

    /** It is over, and the peer cannot have run these. */
    void onEnded(Session session, List<Outbound> unsent);

    /** Whether the endpoint has closed. */
    boolean isClosed();
}
