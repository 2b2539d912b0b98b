package dev.rdmaspring.transport.internal.peer;

import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.message.DescriptorQueue;
import dev.rdmaspring.transport.internal.send.Loan;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.send.Outbox;
import dev.rdmaspring.transport.internal.session.Environment;
import dev.rdmaspring.transport.internal.session.OutboundLane;
import dev.rdmaspring.transport.internal.session.Session;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The {@link Router} of an endpoint that is spread over loops. It picks each message's peer on the first loop, and lends the message
 * to that peer's shard. Its news of peers is a moment old, so while a shard may be giving messages back, newer ones wait.
 */
final class ShardRouter {
    /** One unbroken spell in which a session is available. What is sent to a spell that is over comes back. */
    static final class Spell {
        final Shard shard;
        final Session session;
        /** The cost of its messages that have not ended. The shard router's alone. */
        private long lent;

        Spell(Shard shard, Session session) {
            this.shard = shard;
            this.session = session;
        }
    }

    final Balancer balancer;
    private final Outbox outbox;
    private final Loop loop;
    private final Map<Session, Spell> spells = new HashMap<>();
    private final DescriptorQueue<Outbound> waiting = new DescriptorQueue<>();
    /** How many shards have yet to confirm that they have given back all that they will. */
    private int unconfirmed;

    private boolean closed;

    ShardRouter(Environment environment, Peers peers) {
        outbox = environment.outbox();
        loop = environment.loop();
        balancer = new Balancer(environment, peers, null, this::backlogOf);
    }

    void route(Outbound message) {
        if (closed) {
            outbox.fail(
                    message, Outcome.NOT_SENT, Reason.CLOSED, "The endpoint closed before it was sent.", null, null);
            return;
        }
        Session session = unconfirmed > 0 ? null : balancer.pick(message);
        if (session == null) {
            String refusal = unconfirmed > 0 ? null : balancer.refusal(message);
            if (refusal != null) {
                outbox.fail(message, Outcome.NOT_SENT, Reason.NO_PEER, refusal, null, null);
            } else {
                waiting.addLast(message);
            }
            return;
        }
        Spell spell = spellOf(session);
        int cost = OutboundLane.costOf(message.length);
        spell.lent += cost;
        Loan loan = new Loan(outbox, message, spell.shard.outbox, () -> spell.lent -= cost);
        spell.shard.loop.execute(() -> spell.shard.send(spell, loan));
    }

    private Spell spellOf(Session session) {
        return Objects.requireNonNull(spells.get(session));
    }

    private long backlogOf(Session session, String route) {
        if (!session.sender.routes.has(route)) {
            return Long.MAX_VALUE;
        }
        return session.isConnected() ? spellOf(session).lent : Long.MAX_VALUE / 2;
    }

    void onBegun(Spell spell) {
        // The peer may have come back as a new run, so its old one is not worth waiting for.
        for (Spell other : spells.values()) {
            if (other.session.instanceId().equals(spell.session.instanceId())) {
                other.shard.loop.execute(other.session::onOutOfReach);
            }
        }
        spells.put(spell.session, spell);
        balancer.update(spell.session, true);
        balancer.updateKeyOwners();
        reroute();
    }

    /** Takes back messages, and notes the end of their spell if there is one. */
    void onGivenBack(@Nullable Spell over, List<Loan> loans) {
        if (over != null) {
            spells.remove(over.session);
            balancer.update(over.session, false);
            if (over.lent > 0) {
                awaitConfirmation(over.shard);
            }
        }
        for (Loan loan : loans) {
            Outbound message = loan.reclaim();
            if (message != null) {
                waiting.addLast(message);
            }
        }
        if (over != null || !loans.isEmpty()) {
            reroute();
        }
    }

    /** Routes the waiting messages again, after a change in the peers or in who has which instance id. */
    void review() {
        balancer.updateKeyOwners();
        reroute();
    }

    /** Tasks run in order in both directions, so the echo comes after all that the shard does with what it has been sent. */
    private void awaitConfirmation(Shard shard) {
        unconfirmed++;
        shard.loop.execute(() -> loop.execute(() -> {
            unconfirmed--;
            reroute();
        }));
    }

    private void reroute() {
        if (unconfirmed == 0 || closed) {
            List<Outbound> messages = new ArrayList<>();
            waiting.moveTo(messages, message -> true);
            messages.sort(Comparator.comparingLong(message -> message.order));
            messages.forEach(this::route);
        }
    }

    void close() {
        closed = true;
        reroute();
    }

    boolean hasLentToConnectedPeer() {
        return spells.values().stream().anyMatch(spell -> spell.lent > 0 && spell.session.isConnected());
    }
}
