package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.internal.wire.Frame;
import dev.rdmaspring.transport.internal.wire.Violation;
import java.util.function.LongSupplier;

/** The credit that one peer has for one stream of what it sends us: the messages of one of our lanes, or the replies of one of its own. */
final class ReceiveWindow implements CreditPool.Applicant {

    /** What one peer holds of a pool, over all its windows. */
    static final class Account {
        long committed;
    }

    /** Carries a grant to the peer. */
    interface Grants {
        void grant(int index, int bytes, int keptWhenIdle);
    }

    private final int index;
    private final CreditPool pool;
    private final CreditPool.Share share;
    private final Account peer;
    private final Grants grants;
    private final LongSupplier behindKeys;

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

    /**
     * Opens a window with no credit yet.
     *
     * @param index what its frames name it by
     * @param behindKeys the cost of its messages that wait only for a busy key
     */
    ReceiveWindow(int index, CreditPool pool, Account peer, Grants grants, LongSupplier behindKeys) {
        this.index = index;
        this.pool = pool;
        this.peer = peer;
        this.grants = grants;
        this.behindKeys = behindKeys;
        share = pool.shareOf(index & ~Frame.REPLIES);
        pool.windows++;
        window = pool.baseWindow();
    }

    void spend(int cost) {
        Violation.unless(cost <= credit, "it sent a message without credit");
        credit -= cost;
        pool.unspent -= cost;
        held += cost;
        spent += cost;
    }

    long credit() {
        return credit;
    }

    /** Spends credit that has been checked, and frees what has finished meanwhile. */
    void spendAndFree(long arrived, long finished) {
        credit -= arrived;
        pool.unspent -= arrived;
        spent += arrived;
        held += arrived - finished;
        commit(-finished);
    }

    /** A {@link #topUp()} should follow. */
    void free(int cost) {
        held -= cost;
        commit(-cost);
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
        // Room for two large messages lets one travel while the other is handled.
        long largest = Math.max(pool.maxWindow(), Math.min(2L * bytes, Integer.MAX_VALUE));
        backlog = Math.max(0, Math.min(queued, pool.maxWindow()));
        window = Math.min(
                largest, Math.max(Math.max(2 * window, held + backlog), bytes > pool.maxWindow() / 2 ? largest : 0));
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

    /**
     * A peer may never come back, so what it was lent must not close the lane to the others meanwhile.
     *
     * @param arriving the cost of what cannot be delivered until it is back
     */
    void setAway(boolean away, long arriving) {
        if (away != (excused >= 0)) {
            long lent = away ? credit + arriving : -excused;
            share.committed -= lent;
            excused = away ? lent : -1;
            pool.markChanged();
        }
    }

    /** Any thread. */
    boolean isWaiting() {
        return need > 0;
    }

    /** The credit that the peer has goes into the same message, so it is not counted as standing in its way. */
    @Override
    public boolean tryGrantNeed() {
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

    @Override
    public boolean waitsForLane() {
        return !waitsForItself() && lacksRoomBeside(share.committed);
    }

    private boolean waitsForItself() {
        return excused >= 0
                || heldInWindow() > window - window / 4
                || (peer.committed > credit && lacksRoomBeside(peer.committed));
    }

    /** Messages that wait for a busy key leave the window to other keys, as long as the lane has memory to spare. */
    private long heldInWindow() {
        return pool.hasRoomToSpare(share) ? held - behindKeys.getAsLong() : held;
    }

    private boolean lacksRoomBeside(long committed) {
        return need - credit > pool.free() - (committed - credit);
    }

    private long affordable() {
        return pool.free() - Math.max(share.committed, peer.committed);
    }

    private void grant(long bytes) {
        credit += bytes;
        pool.unspent += bytes;
        commit(bytes);
        grants.grant(index, (int) bytes, pool.idleCredit());
    }

    private void takeCredit(long bytes) {
        credit -= bytes;
        pool.unspent -= bytes;
        commit(-bytes);
    }

    private void commit(long bytes) {
        pool.committed += bytes;
        share.committed += bytes;
        peer.committed += bytes;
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

    /** Takes no more. What it holds is freed as that finishes. */
    void close() {
        if (!closed) {
            closed = true;
            setAway(false, 0);
            pool.windows--;
            stopWaiting();
            takeCredit(credit);
        }
    }
}
