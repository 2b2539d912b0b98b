package dev.rdmaspring.transport.internal.plain;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.link.DatagramPort;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.message.Outbound;
import dev.rdmaspring.transport.internal.message.Outbox;
import dev.rdmaspring.transport.internal.message.ParcelQueue;
import dev.rdmaspring.transport.internal.wire.Headers;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The queue of datagrams for one destination, and their count, by which the receiver finds gaps. */
final class Addressee implements Outbound.Holder {
    final InetSocketAddress address;
    DatagramPort.Route way;
    long lastUsed;

    private final Datagrams carrier;
    private final Outbox outbox;
    private final @Nullable Correspondent answered;
    private final ParcelQueue<Outbound> queue = new ParcelQueue<>();
    private final int stream;
    private int count;

    /** Only one that leads back to a sender takes answers. */
    Addressee(Datagrams carrier, InetSocketAddress address, DatagramPort.Route way, @Nullable Correspondent answered) {
        this.carrier = carrier;
        this.address = address;
        this.way = way;
        this.answered = answered;
        outbox = carrier.environment.outbox();
        stream = carrier.environment.secrets().nextInt();
        lastUsed = carrier.environment.loop().now();
    }

    boolean isIdle() {
        return queue.isEmpty();
    }

    boolean isKnown() {
        return way.maxSize() > 0;
    }

    boolean isSound() {
        return isKnown() && way.failure() == null;
    }

    void send(Outbound parcel) {
        parcel.holder = this;
        lastUsed = carrier.environment.loop().now();
        queue.addLast(parcel);
        carrier.markBusy(this);
    }

    /** Sends what it can, and returns whether that was everything. */
    boolean pump() {
        for (Outbound parcel = queue.first(); parcel != null; parcel = queue.first()) {
            if (!isKnown()) {
                RdmaFailure failure = way.failure();
                if (answered == null && (failure == null || !isFinal(failure.cause()))) {
                    return false;
                }
                giveUp(Reason.NO_PEER, failure);
                break;
            }
            byte[] route = carrier.isRaw() || parcel.isAnswer() ? Headers.NONE : carrier.nameOf(parcel.call.route());
            int size = carrier.isRaw() ? parcel.payloadLength() : Envelope.SIZE + route.length + parcel.length;
            if (size > way.maxSize()) {
                refuseSize(parcel, size);
                continue;
            }
            ByteBuffer out = way.claim();
            if (out == null) {
                return false;
            }
            parcel.dequeue();
            RdmaFailure refusal;
            if (carrier.isRaw()) {
                outbox.copy(parcel, parcel.headersLength, out);
                refusal = way.commit(Immediates.of(parcel));
            } else {
                envelopeOf(parcel, route).write(out);
                outbox.copy(parcel, 0, out.put(route));
                refusal = way.commit(Immediates.NONE);
            }
            if (refusal == null || parcel.isAnswer()) {
                onSent(parcel);
            } else {
                outbox.fail(parcel, Outcome.NOT_SENT, Reason.NO_PEER, "It could not leave.", null, refusal);
            }
        }
        return true;
    }

    private static boolean isFinal(Cause cause) {
        return cause == Cause.INCOMPATIBLE || cause == Cause.REFUSED || cause == Cause.BAD_SETTING;
    }

    private Envelope envelopeOf(Outbound parcel, byte[] route) {
        Envelope envelope = carrier.outgoing;
        boolean answer = parcel.isAnswer();
        if (!answer) {
            parcel.sequence = carrier.nextRequest();
        }
        envelope.type = answer ? parcel.type : parcel.call.wantsReply() ? Envelope.REQUEST : Envelope.MESSAGE;
        envelope.destinationPort = address.getPort();
        envelope.stream = stream;
        envelope.count = count++;
        envelope.request = answer ? parcel.reference : parcel.sequence;
        envelope.millisLeft = answer
                ? 0
                : Math.max(0, (parcel.deadline - carrier.environment.loop().now() + 999_999) / 1_000_000);
        envelope.keyHash = parcel.keyHash;
        envelope.headersLength = parcel.headersLength;
        envelope.routeLength = route.length;
        envelope.detail = answer ? parcel.index : parcel.keyed ? Envelope.KEYED : 0;
        return envelope;
    }

    private void onSent(Outbound parcel) {
        if (!parcel.isAnswer() || parcel.type == Envelope.REPLY) {
            outbox.counters.onSent(parcel);
        }
        if (parcel.isAnswer()) {
            requireNonNull(answered).release(parcel);
        } else if (parcel.call.wantsReply()) {
            parcel.sent = parcel.length;
            carrier.awaiting.put(parcel);
        } else {
            outbox.succeed(parcel, Outbox.NO_VALUE);
        }
    }

    private void refuseSize(Outbound parcel, int size) {
        parcel.dequeue();
        if (parcel.isAnswer()) {
            requireNonNull(answered).release(parcel);
            return;
        }
        Refusals.refuse(
                outbox,
                parcel,
                Reason.TOO_LARGE,
                "Its payload has %d bytes, and the limit is %d: a datagram is one MTU of %d bytes, with any route and headers. Send less, raise the MTU, or use qp-type rc."
                        .formatted(
                                parcel.payloadLength(),
                                Math.max(0, way.maxSize() - size + parcel.payloadLength()),
                                way.maxSize()));
    }

    /** Gives back the messages that would go to any peer. */
    void surrender(List<Outbound> taken) {
        queue.moveTo(
                taken, parcel -> parcel.call.address() == null && parcel.call.peer() == null && !parcel.isAnswer());
    }

    private void giveUp(Reason reason, @Nullable RdmaFailure failure) {
        for (Outbound parcel = queue.first(); parcel != null; parcel = queue.first()) {
            parcel.dequeue();
            if (parcel.isAnswer()) {
                requireNonNull(answered).release(parcel);
            } else {
                outbox.fail(
                        parcel,
                        Outcome.NOT_SENT,
                        reason,
                        "There is no way to " + Text.address(address) + ".",
                        null,
                        failure);
            }
        }
    }

    void close(Reason reason) {
        giveUp(reason, null);
        way.close();
    }

    @Override
    public void withdraw(Outbound message) {
        if (!message.dequeue()) {
            carrier.awaiting.remove(message.sequence);
        }
    }

    @Override
    public String describe(Outbound message) {
        RdmaFailure failure = way.failure();
        return message.isHandedOver()
                ? "sent to " + Text.address(address) + ", and it or its reply may have been lost."
                : "waiting for a way to " + Text.address(address) + "." + (failure == null ? "" : " " + failure);
    }
}
