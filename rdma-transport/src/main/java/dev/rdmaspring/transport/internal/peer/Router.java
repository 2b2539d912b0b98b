package dev.rdmaspring.transport.internal.peer;

import dev.rdmaspring.transport.Balance;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.message.DescriptorQueue;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.session.Environment;
import dev.rdmaspring.transport.internal.session.PeerRoutes;
import dev.rdmaspring.transport.internal.session.Session;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Takes each message to a peer, moves it when that peer is lost, and holds those that have none. */
final class Router {
    /** How long the first peer to answer waits for one that is listed before it. */
    private static final long FAILOVER_START_NANOS = 1_000_000_000;

    final Balancer balancer;
    private final Environment environment;
    private final Balance balance;
    private final List<Session> all;
    private final Dialers dialers;
    private final DescriptorQueue<Outbound> waiting = new DescriptorQueue<>();
    /** While it runs, messages wait, so that the first ones go to the right peer and not merely the quickest. */
    private final Timer starting = Timer.of(() -> reroute(new ArrayList<>()));

    /** Whether a waiting message goes on, or ends, when a dial fails. */
    private boolean awaitsDial;

    private boolean anyAnswered;
    private boolean closed;

    Router(Environment environment, List<Session> all, Peers peers, Dialers dialers) {
        this.environment = environment;
        this.all = all;
        this.dialers = dialers;
        balance = environment.settings().balance();
        balancer = new Balancer(environment, peers, environment.dials() ? dialers : null, Router::backlogOf);
    }

    /** A peer that lacks the route, as in the middle of a rolling upgrade, is the last choice. */
    private static long backlogOf(Session session, String route) {
        PeerRoutes.Target target = session.sender.routes.find(route);
        if (target == null) {
            return Long.MAX_VALUE;
        }
        return session.isConnected() ? target.outboundLane().queue.cost() : Long.MAX_VALUE / 2;
    }

    void route(Outbound message) {
        if (closed) {
            refuse(message, Reason.CLOSED, "The endpoint closed before it was sent.");
            return;
        }
        boolean early = starting.isScheduled();
        Session session = early ? null : balancer.pick(message);
        if (session != null && !waiting.isEmpty() && mayTurnOutListed(session)) {
            awaitsDial = true;
            waiting.addLast(message);
            return;
        }
        if (session != null) {
            session.sender.send(message);
            return;
        }
        String refusal = early ? null : balancer.refusal(message);
        if (refusal != null) {
            refuse(message, Reason.NO_PEER, refusal);
        } else {
            awaitsDial |= message.call.recipient() instanceof Broadcast.Recipient;
            waiting.addLast(message);
        }
    }

    /** A client may be a listed server that dialled us first, and then the messages that wait for a server are its own. */
    private boolean mayTurnOutListed(Session session) {
        return !balancer.isCandidate(session) && !balancer.hasCandidate() && !dialers.areSettledSince(session.openedAt);
    }

    private void refuse(Outbound message, Reason reason, String why) {
        environment.outbox().fail(message, Outcome.NOT_SENT, reason, why, null, null);
    }

    /** Notes whether a session is available now, and routes what it gave back along with what was waiting. */
    void update(Session session, List<Outbound> takenBack) {
        balancer.update(session, session.isAvailable());
        balancer.updateKeyOwners();
        if (session.isAvailable() && !anyAnswered && !closed) {
            anyAnswered = true;
            long patience = balance == Balance.KEY_AFFINITY
                    ? environment.settings().connectTimeout().toNanos()
                    : FAILOVER_START_NANOS;
            environment.loop().schedule(starting, environment.loop().now() + patience);
        }
        endStart();
        List<Outbound> messages = new ArrayList<>(takenBack);
        for (Session other : all) {
            // What stayed behind with a lost or restarted peer would follow later, out of order.
            if (!other.isAvailable()) {
                other.sender.surrender(messages, this::belongsElsewhere);
            }
        }
        reroute(messages);
    }

    /** Routes the waiting messages again, after a change in the listed servers or in who has which instance id. */
    void review() {
        balancer.updateKeyOwners();
        endStart();
        reroute(new ArrayList<>());
    }

    /** An address has failed again. */
    void onDialFailed() {
        if (awaitsDial) {
            reroute(new ArrayList<>());
        }
    }

    private void endStart() {
        if (starting.isScheduled()
                && (balance == Balance.ROUND_ROBIN
                        || balance == Balance.KEY_HASH
                        || dialers.haveAnswered(balance == Balance.FAILOVER))) {
            environment.loop().cancel(starting);
        }
    }

    private boolean belongsElsewhere(Outbound message) {
        return balancer.isAddressed(message) ? balancer.pick(message) != null : balancer.hasCandidate();
    }

    private void reroute(List<Outbound> messages) {
        awaitsDial = false;
        waiting.moveTo(messages, message -> true);
        messages.forEach(message -> message.holder = null);
        messages.sort(Comparator.comparingLong(message -> message.order));
        messages.forEach(this::route);
    }

    void close() {
        closed = true;
        environment.loop().cancel(starting);
        reroute(new ArrayList<>());
    }
}
