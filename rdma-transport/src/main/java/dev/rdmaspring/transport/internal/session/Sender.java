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
import dev.rdmaspring.transport.internal.wire.Frame;
import dev.rdmaspring.transport.internal.wire.Violation;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The sending half of a session: queues messages by lane, keeps them until their outcome, and takes them back. */
final class Sender {
    final Session session;
    final PeerRoutes routes = new PeerRoutes();
    /** The messages that have a sequence number and no outcome yet. */
    final ParcelMap<Outbound> awaiting = new ParcelMap<>();

    final Packer packer;
    final Answers answers;
    final Offers offers = new Offers(this);
    /** Null except on {@code uc}. */
    final @Nullable LossyPacker lossy;

    private final Outbox outbox;
    private final ReplayLog log;
    private final List<Outlet> outlets = new ArrayList<>();
    /** Messages that a stopping peer gave back, kept until it has named them all so that their order holds. */
    private final ParcelQueue<Outbound> unrun = new ParcelQueue<>();

    private final ReplayLog.Visitor onAcknowledged;

    /** The most messages that a range has had, which is how far back the one that covers a number may start. */
    int longestRange = 1;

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
        // A range travels as it lies, with no room for a name, and no room for doubt about any one size.
        while (target != null
                && message.count > 1
                && (target.catchAll() || message.payloadLength() > session.maxMessageSize)) {
            send(outbox.splitOff(message, 1));
        }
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
            if (outlet.replyWindow != null) {
                outlet.replyWindow.topUp();
            }
            packer.review(outlet);
        }
    }

    private void refuse(Outbound message, Outcome outcome, Reason reason, String why) {
        outbox.fail(message, outcome, reason, why, null, null);
    }

    /** The outlet for one of the peer's lanes, which the peer numbers in order. */
    Outlet openOutlet(int lane) {
        if (lane == outlets.size()) {
            outlets.add(new Outlet(this, lane, false));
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

    private Outlet outletByIndex(int index) {
        int lane = index & ~Frame.REPLIES;
        return index != lane && session.hasReplyCredit() && lane < answers.replyOutlets.size()
                ? answers.replyOutlets.get(lane)
                : outlet(index);
    }

    void onGrant(int index, int bytes, long keep) {
        Outlet outlet = outletByIndex(index);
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
        returnIdleCredit(outlets);
        if (session.hasReplyCredit()) {
            returnIdleCredit(answers.replyOutlets);
        }
    }

    private void returnIdleCredit(List<Outlet> some) {
        for (Outlet outlet : some) {
            if (!outlet.grantedLately && outlet.sendable() == null && outlet.credit > outlet.keep) {
                answers.control(Frame.RETURN, outlet.index(), (int) (outlet.credit - outlet.keep), 0);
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
        Outbound range = startingAt(sequence);
        return range == null ? null : take(range, 1);
    }

    /** Hands on those of so many messages whose senders still wait, a range at a time. */
    void takeAnswered(long first, int count, Consumer<Outbound> taker) {
        for (int i = 0; i < count; ) {
            Outbound range = i == 0 ? startingAt(first) : awaiting.get(first + i);
            if (range == null) {
                i++;
            } else {
                Outbound taken = take(range, count - i);
                i += taken.count;
                taker.accept(taken);
            }
        }
    }

    private @Nullable Outbound covering(long sequence) {
        for (int back = 0; back < longestRange && !awaiting.isEmpty(); back++) {
            Outbound range = awaiting.get(sequence - back);
            if (range != null) {
                return range.count > back ? range : null;
            }
        }
        return null;
    }

    private @Nullable Outbound startingAt(long sequence) {
        Outbound range = covering(sequence);
        if (range != null && range.sequence != sequence) {
            outbox.splitOff(range, (int) (sequence - range.sequence));
        }
        return range;
    }

    private Outbound take(Outbound range, int most) {
        Outbound message = range.count > most ? outbox.splitOff(range, most) : range;
        awaiting.remove(message.sequence);
        if (message.dequeue() && message.holder instanceof Outlet outlet) {
            packer.review(outlet);
        }
        return message;
    }

    void onSplit(Outlet outlet, Outbound part, Outbound rest) {
        if (part.sequence >= 0) {
            awaiting.remove(part.sequence);
            rest.sequence += part.count;
            awaiting.put(part);
            awaiting.put(rest);
            log.onSplit(part, rest, outlet);
        }
    }

    /** Keeps a message that has been taken, and that the peer will never run. */
    void onUnrun(Outbound message) {
        unnumber(message);
        unrun.addLast(message);
    }

    void withdraw(Outlet outlet, Outbound message) {
        if (message.sequence >= 0) {
            awaiting.remove(message.sequence);
            for (int i = 0; i < message.count; i++) {
                answers.control(Frame.CANCEL, 0, 0, message.sequence + i);
            }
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
        // A range travels in one packet, which arrives whole or not at all.
        Outbound range = lossy == null ? covering(count) : null;
        return log.covers(count) && (range == null || range.sequence == count);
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
        Stream.concat(outlets.stream(), answers.replyOutlets.stream()).forEach(outlet -> {
            outlet.wanted = 0;
            packer.review(outlet);
        });
    }

    private void requeue(Outbound parcel, @Nullable Outlet outlet, int offset) {
        if (outlet == null) {
            answers.queue.addFirst(parcel);
            return;
        }
        boolean first = offset == ReplayLog.FIRST;
        outlet.credit += first ? parcel.cost() : 0;
        if (!outlet.carriesReplies) {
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
    }

    /** Gives up the messages that were never numbered, or are numbered from this point, or are only partly sent. */
    List<Outbound> takeBack(long from, boolean partlySent) {
        List<Outbound> taken = new ArrayList<>();
        for (Outbound message : awaiting.values()) {
            if (message.sequence >= from || (partlySent && !message.isHandedOver())) {
                onUnrun(take(message, message.count));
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
            List<Outbound> matching = new ArrayList<>();
            outlet.queue.moveTo(matching, message -> !message.isHandedOver() && filter.test(message));
            for (Outbound message : matching) {
                if (message.sequence >= 0) {
                    withdraw(outlet, message);
                    log.disown(message);
                    unnumber(message);
                }
            }
            taken.addAll(matching);
            packer.review(outlet);
        }
    }

    private boolean wasGivenBack(Outbound parcel) {
        return parcel.type == Frame.MESSAGE && parcel.sequence < 0;
    }

    private static void unnumber(Outbound parcel) {
        parcel.sequence = -1;
        parcel.sent = 0;
        parcel.offered = false;
        parcel.pushed = false;
    }

    /** Fails what the peer may have run, after {@link #takeBack} has rescued the rest, and frees everything. */
    void close(RdmaFailure failure) {
        log.rewind((parcel, outlet, offset) -> answers.onAcknowledged(parcel));
        answers.close();
        Reason reason = session.isEndpointClosed() ? Reason.CLOSED : Reason.PEER_LOST;
        for (Outbound message : awaiting.values()) {
            awaiting.remove(message.sequence);
            message.dequeue();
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
