package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.message.Headers;
import dev.rdmaspring.transport.internal.message.Inbound;
import dev.rdmaspring.transport.internal.message.Intake;
import dev.rdmaspring.transport.internal.message.Lane;
import dev.rdmaspring.transport.internal.message.Outbound;
import dev.rdmaspring.transport.internal.message.Parcel;
import dev.rdmaspring.transport.internal.message.ParcelMap;
import dev.rdmaspring.transport.internal.message.Route;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** The receiving half of a session: takes the peer's messages to our lanes, and their outcomes back. */
final class Receiver {
    final Session session;
    final Answers answers;
    final Intake intake;
    /** This peer's part of the credit pool, over all lanes. */
    long committed;

    volatile boolean heldBack;

    private final Environment environment;
    private final CreditPool pool;
    private final List<Inlet> inlets = new ArrayList<>();
    private final List<Route> routes = new ArrayList<>();
    private final List<Inlet> inletOfRoute = new ArrayList<>();
    private final ParcelMap<Inbound> unfinished = new ParcelMap<>();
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
        Inlet inlet = new Inlet(this, lane, inlets.size(), pool);
        inlets.add(inlet);
        for (Route route : lane.routes()) {
            answers.route(routes.size(), inlet.id, route.name());
            routes.add(route);
            inletOfRoute.add(inlet);
        }
        inlet.topUp();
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
        Violation.unless(inlet.partial == null, "a message began inside another of its lane");
        Inbound message = allocate(inlet, frame.size, sequence);
        inlet.skipping = message == null;
        if (message == null) {
            return;
        }
        message.sequence = sequence;
        message.headersLength = frame.headersLength;
        message.route = route;
        message.routeName =
                frame.nameLength > 0 && route.name().isEmpty() ? frame.text(0, frame.nameLength) : route.name();
        message.inbox = inlet;
        message.wantsReply = (frame.flags & Frame.WANTS_REPLY) != 0;
        message.keyed = (frame.flags & Frame.KEYED) != 0;
        message.keyHash = (int) (frame.reference >> 32);
        message.deadline = environment.loop().now() + (frame.reference & 0xffffffffL) * 1_000_000;
        unfinished.put(message);
        inlet.partial = message;
        append(inlet, message, frame, frame.nameLength);
    }

    /** Null if the heap has no room, in which case the sender is told. */
    private @Nullable Inbound allocate(Inlet inlet, int size, long sequence) {
        inlet.spend(Outlet.costOf(size));
        try {
            return intake.take(size);
        } catch (OutOfMemoryError e) {
            inlet.free(Outlet.costOf(size));
            String why =
                    "The heap has no room for a message of %d bytes. Raise the receiver's heap size, or lower its max-message-size."
                            .formatted(size);
            environment.faults().warn(OutOfMemoryError.class, why, null);
            byte[] text = why.getBytes(StandardCharsets.UTF_8);
            Outbound failure = environment.outbox().take(text.length);
            System.arraycopy(text, 0, failure.data, 0, text.length);
            answers.failure(failure, Reason.TOO_LARGE, sequence);
            return null;
        }
    }

    void onMore(Frame frame) {
        if (draining) {
            return;
        }
        Inlet inlet = inlet(frame.index);
        Inbound message = inlet.partial;
        if (message == null) {
            Violation.unless(inlet.skipping, "a chunk continues no message");
        } else {
            append(inlet, message, frame, 0);
        }
    }

    private void append(Inlet inlet, Inbound message, Frame frame, int skip) {
        if (Chunks.append(message, frame, skip)) {
            inlet.partial = null;
            environment.outbox().counters.onReceived(message);
            inlet.lane.offer(message);
        }
    }

    void onWant(Frame frame) {
        Violation.unless(
                frame.size <= (long) session.maxMessageSize + Headers.MAX_BYTES + Parcel.OVERHEAD,
                "it asked for more credit than any message needs");
        inlet(frame.index).onWant(frame.size, frame.reference);
    }

    void onCancel(long sequence) {
        Inbound message = unfinished.get(sequence);
        if (message == null || !(message.inbox instanceof Inlet inlet)) {
            return;
        }
        if (message.equals(inlet.partial)) {
            inlet.partial = null;
            discard(inlet, message);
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
        inlet.free(Outlet.costOf(message.length));
        intake.release(message);
    }

    /** Makes the pool look again at the peers that wait for credit. Any thread. */
    void reviewCredit() {
        environment.loop().execute(pool::markChanged);
    }

    void setAway(boolean away) {
        if (!draining) {
            inlets.forEach(inlet -> inlet.setAway(away));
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
            inlet.close();
            List<Inbound> unrun = inlet.lane.removeAll(inlet);
            if (inlet.partial != null) {
                unrun.add(inlet.partial);
                inlet.partial = null;
            }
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
