package dev.rdmaspring.transport.internal.session;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.message.Outbound;
import dev.rdmaspring.transport.internal.message.Outbox;
import dev.rdmaspring.transport.internal.message.ParcelMap;
import dev.rdmaspring.transport.internal.message.ParcelQueue;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The sending half of a session: queues messages by lane, keeps them until their outcome, and takes them back. */
final class Sender {
    final Session session;
    final PeerRoutes routes = new PeerRoutes();
    /** The messages that have a sequence number and no outcome yet. */
    final ParcelMap<Outbound> awaiting = new ParcelMap<>();

    final Packer packer;
    final Answers answers;
    /** Null except on {@code uc}. */
    final @Nullable LossyPacker lossy;

    private final Outbox outbox;
    private final ReplayLog log;
    private final List<Outlet> outlets = new ArrayList<>();
    /** Messages that a stopping peer gave back, kept until it has named them all so that their order holds. */
    private final ParcelQueue<Outbound> unrun = new ParcelQueue<>();

    private final ReplayLog.Visitor onAcknowledged;

    Sender(Session session, Environment environment) {
        this.session = session;
        outbox = environment.outbox();
        log = new ReplayLog(outbox);
        answers = new Answers(this, environment);
        packer = new Packer(this, log, environment);
        lossy = environment.settings().qpType() == QpType.UC ? new LossyPacker(this, outbox) : null;
        onAcknowledged = (parcel, outlet, offset) -> answers.onAcknowledged(parcel);
    }

    /** Queues a message, or fails it if this peer cannot take it. */
    void send(Outbound message) {
        String route = message.call.route();
        PeerRoutes.Target target = routes.find(route);
        if (target == null) {
            refuse(
                    message,
                    Outcome.FAILED_REMOTELY,
                    Reason.NO_SUCH_ROUTE,
                    "%s has no listener for that route. Its routes: %s.".formatted(session, routes.sample()));
        } else if (lossy != null
                && message.length + (target.catchAll() ? route.getBytes(UTF_8).length : 0) > session.maxMessageSize) {
            refuse(
                    message,
                    Outcome.NOT_SENT,
                    Reason.TOO_LARGE,
                    "It has %d bytes with its headers, and the limit is %d: a uc message must fit one buffer. Raise buffer-size on both ends, or use qp-type rc."
                            .formatted(message.length, session.maxMessageSize));
        } else if (message.payloadLength() > session.maxMessageSize) {
            refuse(
                    message,
                    Outcome.NOT_SENT,
                    Reason.TOO_LARGE,
                    "It has %d bytes, and the max-message-size of %s is %d. Raise that, or split the message."
                            .formatted(message.payloadLength(), session, session.maxMessageSize));
        } else {
            Outlet outlet = target.outlet();
            message.type = Frame.MESSAGE;
            message.index = target.id();
            message.holder = outlet;

            outlet.queue.addLast(message);
            packer.review(outlet);
        }
    }

    private void refuse(Outbound message, Outcome outcome, Reason reason, String why) {
        outbox.fail(message, outcome, reason, why, null, null);
    }

    /** The outlet for one of the peer's lanes, which the peer numbers in order. */
    Outlet openOutlet(int lane) {
        if (lane == outlets.size()) {
            outlets.add(new Outlet(this, lane, true));
        }
        return outlet(lane);
    }

    Outlet outlet(int lane) {
        Violation.unless(lane < outlets.size(), "a frame names a lane that was not announced");
        return outlets.get(lane);
    }

    List<Outlet> outlets() {
        return outlets;
    }

    void onGrant(int lane, int bytes, long keep) {
        Outlet outlet = outlet(lane);
        outlet.credit += bytes;
        outlet.grantedLately = true;
        outlet.keep = Math.max(0, keep);
        Violation.unless(outlet.credit <= Integer.MAX_VALUE, "a lane's credit overflows");
        packer.review(outlet);
    }

    /**
     * Hands back the credit of lanes that have had no grant since the last call, so that the peer can lend it to others.
     * That includes a lane that waits for more: two of those could each hold what the other needs.
     */
    void returnIdleCredit() {
        for (Outlet outlet : outlets) {
            if (!outlet.grantedLately && outlet.sendable() == null && outlet.credit > outlet.keep) {
                answers.control(Frame.RETURN, outlet.lane, (int) (outlet.credit - outlet.keep), 0);
                outlet.credit = outlet.keep;
                outlet.wanted = 0;
                packer.review(outlet);
            }
            outlet.grantedLately = false;
        }
    }

    /** The message with this number, now ours to end; or null if its sender has stopped waiting. */
    @Nullable
    Outbound takeAnswered(long sequence) {
        Outbound message = awaiting.remove(sequence);
        if (message != null && message.dequeue() && message.holder instanceof Outlet outlet) {
            packer.review(outlet);
        }
        return message;
    }

    void onUnrun(long sequence) {
        Outbound message = takeAnswered(sequence);
        if (message != null) {
            unnumber(message);
            unrun.addLast(message);
        }
    }

    void withdraw(Outlet outlet, Outbound message) {
        if (message.sequence >= 0) {
            awaiting.remove(message.sequence);
            answers.control(Frame.CANCEL, 0, 0, message.sequence);
        }
        if (message.dequeue()) {
            packer.review(outlet);
        }
    }

    boolean hasMessages() {
        return !awaiting.isEmpty() || outlets.stream().anyMatch(outlet -> !outlet.queue.isEmpty());
    }

    void forEachMessage(Consumer<Outbound> action) {
        awaiting.values().forEach(action);
        for (Outlet outlet : outlets) {
            for (Outbound message = outlet.queue.first(); message != null; message = outlet.queue.following(message)) {
                action.accept(message);
            }
        }
    }

    boolean canResumeAt(long count) {
        return log.covers(count);
    }

    void acknowledge(long count) {
        Violation.unless(
                log.covers(count), "it acknowledged frames that were never sent, or took an acknowledgement back");
        log.acknowledge(count, onAcknowledged);
    }

    boolean isAcknowledged() {
        return log.isEmpty() && answers.queue.isEmpty();
    }

    /** Queues again, as if never sent, all that follows the frames that the peer has. */
    void rewind(long count) {
        acknowledge(count);
        log.forget(this::wasGivenBack);
        log.rewind(this::requeue);
        answers.dropStale(count);
        for (Outlet outlet : outlets) {
            outlet.wanted = 0;
            packer.review(outlet);
        }
    }

    private void requeue(Outbound parcel, @Nullable Outlet outlet, int offset) {
        if (outlet == null) {
            answers.queue.addFirst(parcel);
            return;
        }
        boolean first = offset == ReplayLog.FIRST;
        if (outlet.needsCredit) {
            outlet.credit += first ? Outlet.costOf(parcel.length) : 0;
            if (parcel.hasEnded()) {
                return;
            }
            if (first) {
                awaiting.remove(parcel.sequence);
            }
        }
        if (first) {
            unnumber(parcel);
        } else {
            parcel.sent = offset;
        }
        parcel.dequeue();
        outlet.queue.addFirst(parcel);
        if (!outlet.needsCredit) {
            packer.review(outlet);
        }
    }

    /** Gives up the messages that were never numbered, or are numbered from this point, or are only partly sent. */
    List<Outbound> takeBack(long from, boolean partlySent) {
        List<Outbound> taken = new ArrayList<>();
        for (Outbound message : awaiting.values()) {
            if (message.sequence >= from || (partlySent && !message.isHandedOver())) {
                onUnrun(message.sequence);
            }
        }
        unrun.moveTo(taken, message -> true);
        for (Outlet outlet : outlets) {
            outlet.queue.moveTo(taken, message -> message.sequence < 0);
        }
        log.forget(this::wasGivenBack);
        taken.forEach(message -> message.holder = null);
        return taken;
    }

    /** Gives up the messages that match and that the peer cannot have whole, cancelling any that it has in part. */
    void surrender(List<Outbound> taken, Predicate<Outbound> filter) {
        for (Outlet outlet : outlets) {
            Outbound head = outlet.queue.first();
            if (head != null && head.sequence >= 0 && filter.test(head)) {
                withdraw(outlet, head);
                log.disown(head);
                unnumber(head);
                taken.add(head);
            }
            outlet.queue.moveTo(taken, filter);
            packer.review(outlet);
        }
    }

    private boolean wasGivenBack(Outbound parcel) {
        return parcel.type == Frame.MESSAGE && parcel.sequence < 0;
    }

    private static void unnumber(Outbound parcel) {
        parcel.sequence = -1;
        parcel.sent = 0;
    }

    /** Fails what the peer may have run, after {@link #takeBack} has rescued the rest, and frees everything. */
    void close(RdmaFailure failure) {
        log.rewind((parcel, outlet, offset) -> answers.onAcknowledged(parcel));
        answers.close();
        Reason reason = session.isEndpointClosed() ? Reason.CLOSED : Reason.PEER_LOST;
        for (Outbound message : awaiting.values()) {
            awaiting.remove(message.sequence);
            outbox.fail(
                    message,
                    Outcome.UNKNOWN,
                    reason,
                    "The session ended while " + session + " had it, so it may have run.",
                    null,
                    failure);
        }
    }
}
