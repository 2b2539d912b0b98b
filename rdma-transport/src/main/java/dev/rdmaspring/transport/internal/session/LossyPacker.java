package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.send.Outbox;
import dev.rdmaspring.transport.internal.wire.Frame;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;

/**
 * Sends the messages of a {@code uc} session: each whole, once, in a packet that may be lost. They are numbered apart
 * from the session's frames, and a TALLY tells the peer what it should have had, so that lost credit comes back.
 */
final class LossyPacker {
    private static final int PACKETS_PER_PASS = 64;

    private final Sender sender;
    private final Outbox outbox;
    private final Packer packer;
    private final ArrayDeque<OutboundLane> rotation;
    private long next;

    LossyPacker(Sender sender, Packer packer, Outbox outbox) {
        this.sender = sender;
        this.packer = packer;
        this.outbox = outbox;
        this.rotation = sender.rotation.lossy;
    }

    /** Returns the number of packets sent. */
    int pump(Link link) {
        int packets = 0;
        while (!rotation.isEmpty() && packets < PACKETS_PER_PASS) {
            OutboundLane outboundLane = rotation.element();
            if (outboundLane.sendable() == null) {
                rotation.remove().inRotation = false;
                if (!outboundLane.queue.isEmpty()) {
                    tally(outboundLane);
                    sender.answers.askForCredit(outboundLane);
                }
                continue;
            }
            ByteBuffer packet = link.claimLossy();
            if (packet == null) {
                break;
            }
            packet.position(fill(packet.putLong(next | Long.MIN_VALUE), outboundLane));
            link.commit();
            packets++;
            rotation.add(rotation.remove());
        }
        link.flush();
        if (packets == PACKETS_PER_PASS) {
            sender.session.markDirty();
        }
        return packets;
    }

    private int fill(ByteBuffer packet, OutboundLane outboundLane) {
        int at = packet.position();
        for (Outbound message = outboundLane.sendable(); message != null; message = outboundLane.sendable()) {
            byte[] name = packer.nameFor(message);
            if (Frame.HEADER_SIZE + name.length + message.length > packet.limit() - at) {
                if (at > packet.position()) {
                    break;
                }
                refuse(message, packet.remaining());
                continue;
            }
            message.dequeue();
            message.sequence = next++;
            message.sent = message.length;
            outboundLane.spent += OutboundLane.costOf(message.length);
            outboundLane.spend(message);
            int body = packer.writeHeader(packet, at, message, name, message.length);
            message.copyTo(packet, body, 0, message.length);
            outbox.counters.onCopiedOut(message.payloadLength());
            at = body + message.length;
            message.countIn(outbox.counters);
            if (message.call.wantsReply()) {
                sender.awaiting.put(message);
            } else {
                outbox.succeed(message, Outbox.NO_VALUE);
            }
        }
        return at;
    }

    /** A peer's hello can promise more than its buffers hold, and then no later packet would fit the message either. */
    private void refuse(Outbound message, int room) {
        message.dequeue();
        outbox.fail(
                message,
                Outcome.NOT_SENT,
                Reason.TOO_LARGE,
                "It has %d bytes with its headers, and a packet to %s has room for %d. Raise that peer's buffer-size, or use qp-type rc."
                        .formatted(message.length, sender.session, room - Frame.HEADER_SIZE),
                null,
                null);
    }

    /** Without this, the loss of the last messages before a pause would go unnoticed. */
    void tally() {
        sender.outboundLanes().forEach(this::tally);
    }

    private void tally(OutboundLane outboundLane) {
        if (outboundLane.tallied != outboundLane.spent) {
            outboundLane.tallied = outboundLane.spent;
            sender.answers.control(Frame.TALLY, outboundLane.lane, (int) next & Integer.MAX_VALUE, outboundLane.spent);
        }
    }
}
