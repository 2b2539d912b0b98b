package dev.rdmaspring.transport.internal.session;

import java.util.ArrayDeque;

/** The outbound lanes that have something to send, or credit to ask for, in the order of their turns. */
final class LaneRotation {
    final ArrayDeque<OutboundLane> reliable = new ArrayDeque<>(2);

    /** On {@code uc}, the lanes of messages. Replies are always reliable. */
    final ArrayDeque<OutboundLane> lossy = new ArrayDeque<>(0);

    private final SessionState session;

    LaneRotation(SessionState session) {
        this.session = session;
    }

    /** Gives a lane whose queue or credit has changed its turn. */
    void review(OutboundLane lane) {
        if (!lane.inRotation && !lane.queue.isEmpty() && (lane.sendable() != null || lane.needsOtherCredit())) {
            lane.inRotation = true;
            (session.lossy && !lane.carriesReplies ? lossy : reliable).add(lane);
            session.markDirty();
        }
    }
}
