package dev.rdmaspring.transport.internal.session;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;

/**
 * Lends an endpoint's receiving memory to its peers as lane credit. No lane and no peer may hold more than is left
 * free, so a stuck one leaves room for the rest.
 */
public final class CreditPool {
    private static final int MIN_BASE = 2 << 10;
    private static final int MAX_BASE = 64 << 10;
    private static final int MAX_WINDOW = 64 << 20;

    /** A peer that has asked for more credit in a lane. */
    interface Applicant {
        /** Returns false if it must go on waiting. */
        boolean tryGrantNeed();

        /** Whether it is the lane that lacks room, and not the peer. */
        boolean waitsForLane();
    }

    /** What one lane holds over all peers, and the peers that wait for more, in order of asking. */
    static final class Share {
        final ArrayDeque<Applicant> waiting = new ArrayDeque<>();
        long committed;
    }

    private long limit;
    private final List<Share> shares = new ArrayList<>();
    /** Credit that is granted, or spent on messages that have not finished. */
    long committed;

    long unspent;
    int windows;
    private final LongSupplier heldElsewhere;
    private boolean changed;

    /** Memory that is held elsewhere counts against the limit too. */
    public CreditPool(long limit, LongSupplier heldElsewhere) {
        this.heldElsewhere = heldElsewhere;
        this.limit = limit;
    }

    /** Before it lends anything. */
    public void limitTo(long bytes) {
        limit = bytes;
    }

    Share shareOf(int lane) {
        while (shares.size() <= lane) {
            shares.add(new Share());
        }
        return shares.get(lane);
    }

    long free() {
        return limit - committed - heldElsewhere.getAsLong();
    }

    /** The window that a peer starts with. It shrinks as peers multiply. */
    int baseWindow() {
        return Math.max(MIN_BASE, idleCredit());
    }

    /** The credit that an idle peer may keep. It has no floor, or a crowd of them would leave no room for a large message. */
    int idleCredit() {
        return (int) Math.min(MAX_BASE, limit / 64 / Math.max(1, windows));
    }

    int maxWindow() {
        return (int) Math.min(MAX_WINDOW, limit / 16);
    }

    /** Whether a lane holds less than half of what it may, so that lending beyond a window shuts out no other peer. */
    boolean hasRoomToSpare(Share share) {
        return share.committed < limit / 4;
    }

    /** Credit that nobody has asked for may never be spent, so only a small part of the memory goes that way. */
    boolean mayLendUnasked(long bytes) {
        return unspent + bytes <= limit / 8;
    }

    /** Makes room for a reply from a peer whose release sends those without credit. */
    boolean reserve(int bytes) {
        if (committed + bytes > limit) {
            return false;
        }
        committed += bytes;
        return true;
    }

    void release(int bytes) {
        committed -= bytes;
        changed = true;
    }

    public void markChanged() {
        changed = true;
    }

    /** Grants what the waiting peers need, as far as it goes. Returns whether some wait for memory that is held elsewhere. */
    public boolean serve() {
        if (!changed) {
            return false;
        }
        changed = false;
        boolean anyElsewhere = heldElsewhere.getAsLong() > 0;
        boolean anyWaiting = false;
        for (int i = 0; i < shares.size(); i++) {
            ArrayDeque<Applicant> waiting = shares.get(i).waiting;
            boolean laneFull = false;
            for (int turns = waiting.size(); turns > 0; turns--) {
                Applicant window = waiting.remove();
                // Once the lane has no room for one, those behind it wait too; or small messages would starve it.
                if (laneFull || !window.tryGrantNeed()) {
                    laneFull = laneFull || window.waitsForLane();
                    waiting.add(window);
                    anyWaiting = true;
                }
            }
        }
        return anyWaiting && anyElsewhere;
    }
}
