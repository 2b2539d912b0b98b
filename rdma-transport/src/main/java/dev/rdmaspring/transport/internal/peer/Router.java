package dev.rdmaspring.transport.internal.peer;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.Balance;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.message.DescriptorQueue;
import dev.rdmaspring.transport.internal.send.Loan;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.session.Environment;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Takes each message to a peer, moves it when that peer is lost, and holds those that have none. It runs on the endpoint's first loop,
 * and lends a message to the loop of its peer if that is another.
 */
final class Router {
    /** How long the first peer to answer waits for one that is listed before it. */
    private static final long FAILOVER_START_NANOS = 1_000_000_000;

    final Balancer balancer;
    private final Environment environment;
    private final Balance balance;
    private final Shard first;

    /** The available sessions on other loops. This news is a moment old. */
    private final Map<PeerSession, ShardLoop.Path> paths = new HashMap<>();

    private final Dialers dialers;
    private final DescriptorQueue<Outbound> waiting = new DescriptorQueue<>();
    /** While it runs, messages wait, so that the first ones go to the right peer and not merely the quickest. */
    private final Timer starting = Timer.of(() -> reroute(new ArrayList<>()));

    /** Whether a waiting message goes on, or ends, when a dial fails. */
    private boolean awaitsDial;

    /** How many loops may still be giving messages back. Newer ones wait meanwhile. */
    private int unconfirmed;

    private boolean anyAnswered;
    private boolean closed;

    Router(Shard first, Peers peers) {
        this.first = first;
        environment = first.environment;
        dialers = first.dialers;
        balance = environment.settings().balance();
        balancer = new Balancer(environment, peers, environment.dials() ? dialers : null, this::backlogOf);
    }

    /** A peer that lacks the route, as in the middle of a rolling upgrade, is the last choice. */
    private long backlogOf(PeerSession session, String route) {
        if (!session.sender.routes.has(route)) {
            return Long.MAX_VALUE;
        }
        if (!session.isConnected()) {
            return Long.MAX_VALUE / 2;
        }
        return first.equals(session.shard)
                ? requireNonNull(session.sender.routes.find(route))
                        .outboundLane()
                        .queue
                        .cost()
                : pathTo(session).lent;
    }

    private ShardLoop.Path pathTo(PeerSession session) {
        return requireNonNull(paths.get(session));
    }

    void route(Outbound message) {
        if (closed) {
            refuse(message, Reason.CLOSED, "The endpoint closed before it was sent.");
            return;
        }
        boolean early = starting.isScheduled() || unconfirmed > 0;
        PeerSession session = early ? null : balancer.pick(message);
        if (session != null && !waiting.isEmpty() && mayTurnOutListed(session)) {
            awaitsDial = true;
            waiting.addLast(message);
            return;
        }
        if (session != null) {
            if (first.equals(session.shard)) {
                session.sender.send(message);
            } else {
                pathTo(session).send(environment.outbox(), message);
            }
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
    private boolean mayTurnOutListed(PeerSession session) {
        return !balancer.isCandidate(session) && !balancer.hasCandidate() && !dialers.areSettledSince(session.openedAt);
    }

    private void refuse(Outbound message, Reason reason, String why) {
        environment.outbox().fail(message, Outcome.NOT_SENT, reason, why, null, null);
    }

    /** Notes whether a session is available now, and routes what it gave back along with what was waiting. */
    void update(PeerSession session, boolean available, List<Outbound> takenBack) {
        balancer.update(session, available);
        balancer.updateKeyOwners();
        if (available && !anyAnswered && !closed) {
            anyAnswered = true;
            long patience = balance == Balance.KEY_AFFINITY
                    ? environment.settings().connectTimeout().toNanos()
                    : FAILOVER_START_NANOS;
            environment.loop().schedule(starting, environment.loop().now() + patience);
        }
        endStart();
        List<Outbound> messages = new ArrayList<>(takenBack);
        for (PeerSession other : first.sessions) {
            // What stayed behind with a lost or restarted peer would follow later, out of order.
            if (!other.isAvailable()) {
                other.sender.surrender(messages, this::belongsElsewhere);
            }
        }
        reroute(messages);
    }

    /** A session on another loop has become available. */
    void onOpened(ShardLoop.Path path) {
        paths.put(path.session, path);
        update(path.session, true, List.of());
    }

    /** Takes back messages from another loop, and notes the end of their path if there is one. */
    void onGivenBack(ShardLoop.@Nullable Path ended, List<Loan> loans) {
        List<Outbound> messages = new ArrayList<>();
        loans.stream().map(Loan::reclaim).filter(Objects::nonNull).forEach(messages::add);
        if (ended == null) {
            balancer.updateKeyOwners();
            reroute(messages);
            return;
        }
        paths.remove(ended.session);
        if (ended.lent > 0) {
            unconfirmed++;
            // Tasks run in order in both directions, so the echo comes after all that the loop does with what it has
            // been sent.
            Shard other = ended.session.shard;
            first.runOn(
                    other,
                    () -> other.runOn(first, () -> {
                        unconfirmed--;
                        review();
                    }));
        }
        update(ended.session, false, messages);
    }

    boolean hasLentToConnectedPeer() {
        return paths.values().stream().anyMatch(path -> path.lent > 0 && path.session.isConnected());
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
