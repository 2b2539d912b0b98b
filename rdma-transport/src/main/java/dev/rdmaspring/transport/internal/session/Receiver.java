package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.message.Inbound;
import dev.rdmaspring.transport.internal.message.Intake;
import dev.rdmaspring.transport.internal.message.Lane;
import dev.rdmaspring.transport.internal.message.Outbound;
import dev.rdmaspring.transport.internal.message.ParcelMap;
import dev.rdmaspring.transport.internal.message.Route;
import dev.rdmaspring.transport.internal.wire.Frame;
import dev.rdmaspring.transport.internal.wire.Headers;
import dev.rdmaspring.transport.internal.wire.Violation;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** The receiving half of a session: takes the peer's messages to our lanes, and their outcomes back. */
final class Receiver {
    final Session session;
    final Answers answers;
    final Intake intake;

    volatile boolean heldBack;

    private final Environment environment;
    private final CreditPool pool;
    private final List<Inlet> inlets = new ArrayList<>();
    private final List<Route> routes = new ArrayList<>();
    private final List<Inlet> inletOfRoute = new ArrayList<>();
    private final ParcelMap<Inbound> unfinished = new ParcelMap<>();
    private final ReceiveWindow.Account account = new ReceiveWindow.Account();
    private final boolean lossy;
    private boolean draining;
    private boolean closed;

    Receiver(Session session, Answers answers, Environment environment, CreditPool pool) {
        this.session = session;
        this.answers = answers;
        this.environment = environment;
        this.intake = environment.intake();
        this.pool = pool;
        this.lossy = environment.settings().qpType() == QpType.UC;
    }

    void announce(Lane lane) {
        if (draining || lane.routes().isEmpty()) {
            return;
        }
        Inlet inlet = new Inlet(this, lane, inlets.size(), pool, account);
        inlets.add(inlet);
        answers.openLane();
        for (Route route : lane.routes()) {
            answers.route(routes.size(), inlet.id, route.name());
            routes.add(route);
            inletOfRoute.add(inlet);
        }
        inlet.window.topUp();
    }

    Inlet inlet(int lane) {
        Violation.unless(lane < inlets.size(), "a frame names a lane that was not announced");
        return inlets.get(lane);
    }

    void onMessage(Frame frame, long sequence) {
        if (draining) {
            countDropped((frame.flags & Frame.WANTS_REPLY) != 0);
            return;
        }
        Violation.unless(frame.index < routes.size(), "a message names a route that was not announced");
        Chunks.checkSizes(frame, session.maxMessageSize);
        Route route = routes.get(frame.index);
        Inlet inlet = inletOfRoute.get(frame.index);
        Violation.unless(
                session.hasRendezvous() || inlet.arriving.isEmpty(), "a message began inside another of its lane");
        inlet.window.spend(Outlet.costOf(frame.size));
        Inbound message = intake.take();
        message.sequence = sequence;
        message.length = frame.size;
        inlet.skipping = false;
        try {
            Chunks.begin(message, frame, frame.nameLength);
        } catch (OutOfMemoryError e) {
            refuse(inlet, message);
            return;
        } catch (Violation e) {
            discard(inlet, message);
            throw e;
        }
        message.address(
                route,
                frame.nameLength > 0 && route.name().isEmpty() ? frame.text(0, frame.nameLength) : route.name(),
                inlet);
        message.wantsReply = (frame.flags & Frame.WANTS_REPLY) != 0;
        message.keyed = (frame.flags & Frame.KEYED) != 0;
        message.keyHash = (int) (frame.reference >> 32);
        message.deadline = environment.loop().now() + (frame.reference & 0xffffffffL) * 1_000_000;
        if (message.isWhole() && inlet.arriving.isEmpty()) {
            try {
                deliver(inlet, message);
            } finally {

                // Most messages of an inline lane have finished by now, and are never looked up.
                if (message.inUse) {
                    unfinished.put(message);
                }
            }
        } else {
            unfinished.put(message);
            inlet.arriving.addLast(message);
            message.keep();
        }
    }

    private void deliver(Inlet inlet, Inbound message) {
        environment.outbox().counters.onReceived(message);
        inlet.lane.offer(message);
    }

    private void deliverArrived(Inlet inlet) {
        for (Inbound first = inlet.arriving.first(); first != null && first.isWhole(); first = inlet.arriving.first()) {
            first.dequeue();
            deliver(inlet, first);
        }
    }

    /** Fails a message for which there is no memory, and nothing else. */
    private void refuse(Inlet inlet, Inbound message) {
        String why =
                "There is no memory for a message of %d bytes. Raise the receiver's -XX:MaxDirectMemorySize, or lower its max-message-size."
                        .formatted(message.length);
        environment.faults().warn(OutOfMemoryError.class, why, null);
        answers.failure(
                environment.outbox().take(Headers.NONE, why.getBytes(StandardCharsets.UTF_8)),
                Reason.TOO_LARGE,
                message.sequence);
        inlet.skipping = true;
        discard(inlet, message);
    }

    void onMore(Frame frame) {
        if (draining) {
            return;
        }
        Inlet inlet = inlet(frame.index);
        // A chunk that names its message may find it cancelled, or read whole over an earlier link.
        Inbound message = session.hasRendezvous() ? incomplete(frame.reference) : inlet.arriving.first();
        if (message == null) {
            Violation.unless(session.hasRendezvous() || inlet.skipping, "a chunk continues no message");
        } else {
            Chunks.append(message, frame, 0);
            onProgress(message);
        }
    }

    /** The message with this number, if it lacks some of its content. */
    @Nullable
    Inbound incomplete(long sequence) {
        Inbound message = unfinished.get(sequence);
        return message == null || message.isWhole() ? null : message;
    }

    void onProgress(Inbound message) {
        deliverArrived((Inlet) Objects.requireNonNull(message.inbox));
    }

    void onCancel(long sequence) {
        Inbound message = unfinished.get(sequence);
        if (message == null || !(message.inbox instanceof Inlet inlet)) {
            return;
        }
        if (inlet.arriving.contains(message)) {
            message.dequeue();
            discard(inlet, message);
            deliverArrived(inlet);
        } else if (inlet.lane.remove(message)) {
            discard(inlet, message);
        } else {
            message.abandon();
        }
    }

    void onFinished(Inlet inlet, Inbound message) {
        try {
            answer(inlet, message);
        } finally {
            discard(inlet, message);
        }
    }

    private void answer(Inlet inlet, Inbound message) {
        Outbound answer = message.answer;
        if (closed || message.cancelled || (lossy && !message.wantsReply)) {
            if (answer != null) {
                environment.outbox().release(answer);
            }
        } else if (answer == null) {
            if (message.result == Inbound.Result.DONE) {
                answers.range(Frame.DONE, message.sequence);
            }
        } else if (message.result == Inbound.Result.VALUE) {
            answers.reply(answer, inlet.id, message.sequence);
            // An inline lane would answer every request of this pass before the flush could hold one back.
            if (answers.isBacklogged()) {
                holdBack(true);
            }
        } else {
            answers.failure(answer, message.reason, message.sequence);
        }
    }

    private void discard(Inlet inlet, Inbound message) {
        unfinished.remove(message.sequence);
        inlet.window.free(message.cost());
        inlet.window.topUp();
        intake.release(message);
    }

    /** Makes the pool look again at the peers that wait for credit. Any thread. */
    void reviewCredit() {
        environment.loop().execute(pool::markChanged);
    }

    void setAway(boolean away) {
        if (!draining) {
            inlets.forEach(inlet -> inlet.window.setAway(away, inlet.arriving.cost()));
        }
    }

    void holdBack(boolean hold) {
        if (hold != heldBack) {
            heldBack = hold;
            for (int i = 0; !hold && i < inlets.size(); i++) {
                inlets.get(i).lane.release(inlets.get(i));
            }
        }
    }

    /** Gives back what has not started, and tells the peer that nothing from this frame number on will run. */
    void drain(long received) {
        if (!draining) {
            stopIntake(sequence -> answers.range(Frame.UNRUN, sequence));
            answers.control(Frame.DRAIN, 0, 0, received);
        }
    }

    private void stopIntake(LongConsumer onUnrun) {
        draining = true;
        for (Inlet inlet : inlets) {
            inlet.window.close();
            List<Inbound> unrun = inlet.lane.removeAll(inlet);
            inlet.arriving.moveTo(unrun, message -> true);
            for (Inbound message : unrun) {
                onUnrun.accept(message.sequence);
                countDropped(message.wantsReply);
                discard(inlet, message);
            }
        }
    }

    /** On {@code uc} only the sender of a request still waits, and can give it to another peer. */
    private void countDropped(boolean request) {
        if (lossy && !request) {
            environment.outbox().counters.onLost(1);
        }
    }

    boolean isIdle() {
        return unfinished.isEmpty();
    }

    /** Drops what has not started, since it could overtake the peer's next session. Its sender hears UNKNOWN. */
    void close() {
        closed = true;
        stopIntake(sequence -> {});
        for (Inbound message : unfinished.values()) {
            // On uc the sender of a one-way message never waited for it, and may well leave before it has finished.
            if (!lossy || message.wantsReply) {
                message.abandon();
            }
        }
    }
}
