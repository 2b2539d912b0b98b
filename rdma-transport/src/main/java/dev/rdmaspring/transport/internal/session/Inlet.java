package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.internal.message.Inbound;
import dev.rdmaspring.transport.internal.message.Inbox;
import dev.rdmaspring.transport.internal.message.Lane;
import org.jspecify.annotations.Nullable;

/** One peer's way into one of our lanes, and the account of its credit there. */
final class Inlet extends Inbox {
    final int id;
    private final Receiver receiver;
    private final CreditPool pool;
    private final CreditPool.Share share;
    /** The message whose chunks are arriving. */
    @Nullable
    Inbound partial;

    /** Whether the latest message was refused, so that its chunks are dropped. */
    boolean skipping;

    private long credit;
    private long held;
    /** The cost of all that has arrived, or is known to be lost. */
    private long spent;

    /** What credit and held messages together should come to. It grows while the peer asks for more. */
    private long window;
    /** The credit that the peer's next message needs, or 0 if it is not waiting. */
    private volatile int need;

    private long backlog;
    /** While the peer is away: the credit that it holds, which does not count against its lane. Otherwise -1. */
    private long excused = -1;

    private boolean closed;

    Inlet(Receiver receiver, Lane lane, int id, CreditPool pool) {
        super(lane, receiver.intake);
        this.receiver = receiver;
        this.id = id;
        this.pool = pool;
        share = pool.shareOf(id);
        pool.inlets++;
        window = pool.baseWindow();
    }

    void spend(int cost) {
        Violation.unless(cost <= credit, "it sent a message without credit");
        credit -= cost;
        pool.unspent -= cost;
        held += cost;
        spent += cost;
    }

    void free(int cost) {
        held -= cost;
        commit(-cost);
        topUp();
    }

    /** Takes back the credit that went on messages that never came. */
    void onTally(long total) {
        if (total > spent && !closed) {
            Violation.unless(total - spent <= credit, "it says that it sent more than its credit");
            takeCredit(total - spent);
            spent = total;
            topUp();
        }
    }

    void onWant(int bytes, long queued) {
        backlog = Math.max(0, Math.min(queued, pool.maxWindow()));
        window = Math.max(window, Math.min(pool.maxWindow(), Math.max(2 * window, held + backlog)));
        if (bytes <= credit) {
            // A grant that covers it is on its way.
            stopWaiting();
            topUp();
        } else if (!closed) {
            if (need == 0) {
                share.waiting.add(this);
            }
            need = bytes;
            pool.markChanged();
        }
    }

    void onReturn(int bytes) {
        if (!closed) {
            Violation.unless(bytes <= credit, "it returned credit that it did not have");
            stopWaiting();
            takeCredit(bytes);
            window = pool.baseWindow();
        }
    }

    /** Grants in steps of a quarter window, so that few frames are needed. */
    void topUp() {
        long room = window - credit - held;
        if (room >= window / 4
                && !closed
                && excused < 0
                && share.waiting.isEmpty()
                && pool.mayLendUnasked(room)
                && room <= affordable()) {
            grant(room);
        }
    }

    /** A peer may never come back, so what it was lent must not close the lane to the others meanwhile. */
    void setAway(boolean away) {
        if (away != (excused >= 0)) {
            long lent = away ? credit + (partial == null ? 0 : Outlet.costOf(partial.length)) : -excused;
            share.committed -= lent;
            excused = away ? lent : -1;
            pool.markChanged();
        }
    }

    /** The credit that the peer has goes into the same message, so it is not counted as standing in its way. */
    boolean tryGrantNeed() {
        long least = need - credit;
        if (least > 0) {
            if (waitsForItself() || least > affordable() + credit) {
                return false;
            }
            grant(Math.max(least, Math.min(Math.min(window - heldInWindow(), backlog) - credit, affordable() / 2)));
        }
        need = 0;
        return true;
    }

    boolean waitsForLane() {
        return !waitsForItself() && lacksRoomBeside(share.committed);
    }

    private boolean waitsForItself() {
        return excused >= 0
                || heldInWindow() > window - window / 4
                || (receiver.committed > credit && lacksRoomBeside(receiver.committed));
    }

    /** Messages that wait for a busy key leave the window to other keys, as long as the lane has memory to spare. */
    private long heldInWindow() {
        return pool.hasRoomToSpare(share) ? held - costBehindKeys() : held;
    }

    private boolean lacksRoomBeside(long committed) {
        return need - credit > pool.free() - (committed - credit);
    }

    private long affordable() {
        return pool.free() - Math.max(share.committed, receiver.committed);
    }

    private void grant(long bytes) {
        credit += bytes;
        pool.unspent += bytes;
        commit(bytes);
        receiver.answers.control(Frame.GRANT, id, (int) bytes, pool.idleCredit());
    }

    private void takeCredit(long bytes) {
        credit -= bytes;
        pool.unspent -= bytes;
        commit(-bytes);
    }

    private void commit(long bytes) {
        pool.committed += bytes;
        share.committed += bytes;
        receiver.committed += bytes;
        if (bytes < 0) {
            pool.markChanged();
        }
    }

    private void stopWaiting() {
        if (need > 0) {
            need = 0;
            share.waiting.remove(this);
        }
    }

    /** Takes no more messages. Those that it holds are freed as they finish. */
    void close() {
        if (!closed) {
            closed = true;
            setAway(false);
            pool.inlets--;
            stopWaiting();
            takeCredit(credit);
        }
    }

    @Override
    protected RdmaPeer peer() {
        return receiver.session.peer;
    }

    @Override
    protected int replyLimit() {
        return receiver.session.maxMessageSize;
    }

    @Override
    protected boolean isHeldBack() {
        return receiver.heldBack;
    }

    @Override
    protected void onQueuedBehindKey() {
        if (need > 0) {
            receiver.reviewCredit();
        }
    }

    @Override
    protected void onFinished(Inbound message) {
        receiver.onFinished(this, message);
    }
}
