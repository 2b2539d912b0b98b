package dev.rdmaspring.transport.internal.send;

import dev.rdmaspring.transport.RdmaCallback;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.internal.message.OwnedReply;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A message that is lent to another loop of its endpoint. That loop sends a stand-in with the same bytes, keeps the deadline and
 * decides the outcome. The original, with its charge and its callback, stays at home until it hears.
 */
public final class Loan implements RdmaCallback {
    private final Outbox home;
    private final Outbox away;
    final Outbound original;
    private final Outbound standIn;
    private final Runnable onOver;
    private boolean cancelled;

    /**
     * Lends a message that no holder has. At home.
     *
     * @param onOver runs at home when the message has ended or is reclaimed
     */
    public Loan(Outbox home, Outbound message, Outbox away, Runnable onOver) {
        this.home = home;
        this.away = away;
        this.original = message;
        this.onOver = onOver;
        standIn = away.take();
        standIn.share(message);
        standIn.length = message.length;
        standIn.standsIn = true;
        // A cancellation may come after it has ended, and must not find another message in it.
        standIn.home = null;
        standIn.callback = this;
        message.loan = this;
        home.loop.cancel(message.deadlineTimer);
    }

    /** Starts the deadline, and returns the message to send. Away. */
    public Outbound take() {
        away.loop.schedule(standIn.deadlineTimer, standIn.deadline);
        return standIn;
    }

    /** Lets go of a stand-in that no peer can run, and returns the loan to reclaim. Away. */
    public static Loan giveBack(Outbound standIn) {
        Loan loan = (Loan) Objects.requireNonNull(standIn.callback);
        standIn.callback = null;
        standIn.holder = null;
        loan.away.loop.cancel(standIn.deadlineTimer);
        standIn.revoke();
        standIn.releaseBlock();
        return loan;
    }

    /** The message that was given back, or null if it was cancelled meanwhile and has now ended. At home. */
    public @Nullable Outbound reclaim() {
        finish();
        original.counted = standIn.counted;
        original.call = standIn.call;
        if (cancelled) {
            home.onCancelled(original);
            return null;
        }
        home.loop.schedule(original.deadlineTimer, original.deadline);
        return original;
    }

    /** At home. Only the other loop knows whether the peer has the message. */
    void cancel() {
        cancelled = true;
        away.loop.execute(() -> {
            if (!standIn.hasEnded()) {
                away.onCancelled(standIn);
            }
        });
    }

    @Override
    public void onSuccess(long token, RdmaReply reply) {
        OwnedReply owned;
        try {
            owned = OwnedReply.of(reply);
        } catch (OutOfMemoryError e) {
            onFailure(token, away.noRoomForReply(standIn.call, e));
            return;
        }
        home.loop.execute(() -> {
            finish();
            home.succeed(original, owned);
            owned.release();
        });
    }

    @Override
    public void onFailure(long token, RdmaSendException failure) {
        home.loop.execute(() -> {
            finish();
            home.passOn(original, failure);
        });
    }

    private void finish() {
        original.loan = null;
        onOver.run();
    }
}
