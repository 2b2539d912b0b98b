package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.message.Counters;
import dev.rdmaspring.transport.internal.message.Outbound;
import dev.rdmaspring.transport.internal.message.Outbox;
import dev.rdmaspring.transport.internal.message.Parcel;
import dev.rdmaspring.transport.internal.message.ParcelQueue;
import dev.rdmaspring.transport.internal.wire.Frame;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;

/** Fills a link's packets: control frames first, then the lanes in turn, cutting what does not fit into chunks. */
final class Packer {
    private static final int PACKETS_PER_PASS = 64;
    /** A smaller chunk is not worth its header. */
    private static final int MIN_CHUNK = 256;

    private static final byte[] NO_NAME = {};

    private final Sender sender;
    private final ReplayLog log;
    private final Loop loop;
    private final Counters counters;
    private final ArrayDeque<Outlet> rotation = new ArrayDeque<>();
    private final boolean packing;
    private final Outbox outbox;
    private final PacketContent content;
    private String lastRoute = "";
    private byte[] lastName = NO_NAME;

    Packer(Sender sender, ReplayLog log, Environment environment) {
        this.sender = sender;
        this.log = log;
        this.packing = environment.settings().packing();
        this.loop = environment.loop();
        this.outbox = environment.outbox();
        this.counters = outbox.counters;
        this.content = new PacketContent(counters);
    }

    /** Gives an outlet whose queue or credit has changed its turn. */
    void review(Outlet outlet) {
        if (!outlet.inRotation && !outlet.queue.isEmpty() && (outlet.sendable() != null || needsOtherCredit(outlet))) {
            outlet.inRotation = true;
            if (!outlet.carriesReplies && sender.lossy != null) {
                sender.lossy.add(outlet);
            } else {
                rotation.add(outlet);
            }
            sender.session.markDirty();
        }
    }

    private static boolean needsOtherCredit(Outlet outlet) {
        Outbound head = outlet.queue.first();
        return head != null && outlet.wanted != Outlet.costOf(head.firstLength());
    }

    boolean hasWork() {
        return !rotation.isEmpty()
                || !sender.answers.queue.isEmpty()
                || sender.offers.hasFrames()
                || sender.session.reads.hasFrames();
    }

    /**
     * Sends what it can.
     *
     * @param ack the count of frames received
     * @param urgent whether a packet must go even if it holds nothing but that
     * @return the number of packets sent
     */
    int pump(Link link, long ack, boolean urgent, boolean ping) {
        int packets = 0;
        for (boolean must = urgent || ping; must || hasWork(); must = false) {
            if (packets == PACKETS_PER_PASS) {
                sender.session.markDirty();
                break;
            }
            ByteBuffer packet = link.claim();
            if (packet == null) {
                break;
            }
            int start = packet.position() + Frame.ACK_SIZE;
            packet.putLong(start - Frame.ACK_SIZE, ack);
            int at = must && ping ? Frame.write(packet, start, Frame.PING, 0, 0, 0, 0, 0, 0, 0) : start;
            at = sender.offers.write(packet, sender.session.reads.write(packet, at));
            int end = fill(link, packet, at, packet.limit() - start);
            if (end == start && !must) {
                break;
            }
            content.flush(link, packet);
            packet.position(end);
            link.commit();
            packets++;
            sender.offers.expose(link);
        }
        if (sender.offers.expose(link)) {
            sender.session.markDirty();
        }
        link.flush();
        return packets;
    }

    /** Sends the last answers of a session that is ending, and starts no message. */
    void pumpAnswers(Link link, long ack) {
        rotation.removeIf(outlet -> !outlet.carriesReplies);
        pump(link, ack, false, false);
    }

    private int fill(Link link, ByteBuffer packet, int start, int capacity) {
        int at = start;
        while (true) {
            // A CANCEL must arrive before its lane's next message, so no lane goes while a control frame waits.
            at = writeControl(packet, at);
            Outlet outlet = sender.answers.queue.isEmpty() ? rotation.peek() : null;
            if (outlet == null) {
                return at;
            }
            int before = at;
            for (Outbound parcel = outlet.sendable(); parcel != null; parcel = outlet.sendable()) {
                if (parcel.sequence >= 0 && parcel.sent == parcel.headersLength && goesByRendezvous(link, parcel)) {
                    parcel.dequeue();
                    sender.offers.add(parcel, outlet);
                    continue;
                }
                int next = !packing && at > before ? at : write(link, packet, at, capacity, outlet, parcel);
                if (next == at) {
                    if (at > before) {
                        rotation.add(rotation.remove());
                    }
                    return at;
                }
                at = next;
            }
            rotation.remove().inRotation = false;
            askForCredit(outlet);
        }
    }

    void askForCredit(Outlet outlet) {
        Outbound head = outlet.queue.first();
        if (head != null && needsOtherCredit(outlet)) {
            outlet.wanted = Outlet.costOf(head.firstLength());
            sender.answers.control(Frame.WANT, outlet.index(), outlet.wanted, outlet.queue.cost());
        }
    }

    private int writeControl(ByteBuffer packet, int start) {
        int at = start;
        ParcelQueue<Outbound> queue = sender.answers.queue;
        for (Outbound frame = queue.first();
                frame != null && Frame.HEADER_SIZE + frame.length <= packet.limit() - at;
                frame = queue.first()) {
            frame.dequeue();
            log.append(frame, null, ReplayLog.FIRST);
            at = Frame.write(
                    packet,
                    at,
                    frame.type,
                    0,
                    frame.index,
                    frame.length,
                    frame.size,
                    frame.headersLength,
                    0,
                    frame.reference);
            if (frame.length > 0) {
                frame.copyTo(packet, at, 0, frame.length);
                at += frame.length;
            }
        }
        return at;
    }

    private boolean goesByRendezvous(Link link, Outbound parcel) {
        return parcel.payloadLength() >= Parcel.LARGE
                && !parcel.pushed
                && sender.session.hasRendezvous()
                && link.provider() != Provider.SOCKET;
    }

    /** Returns the offset after what it wrote, which is the same offset if there is no room. */
    private int write(Link link, ByteBuffer packet, int at, int capacity, Outlet outlet, Outbound parcel) {
        boolean asItLies = parcel.framed && parcel.sequence < 0 && !sender.routes.isCatchAll(parcel.index);
        if (asItLies && Frame.HEADER_SIZE + parcel.firstLength() <= capacity) {
            return writeFrames(link, packet, at, outlet, parcel);
        }
        return writeChunk(link, packet, at, outlet, parcel.count > 1 ? outbox.splitOff(parcel, 1) : parcel);
    }

    /** Sends as many of a range's frames as the packet and the credit allow, from where they lie in the log. */
    private int writeFrames(Link link, ByteBuffer packet, int at, Outlet outlet, Outbound range) {
        ByteBuffer memory = range.memory();
        int millisLeft = millisLeft(range);
        int start = range.offset - Frame.HEADER_SIZE;
        int limit = start + packet.limit() - at;
        int most = packing ? range.count : 1;
        int route = range.index;
        long credit = outlet.credit;
        int end = start;
        int count = 0;
        for (; count < most; count++) {
            int size = Frame.sizeAt(memory, end);
            if (end + Frame.HEADER_SIZE + size > limit || credit < Outlet.costOf(size)) {
                break;
            }
            Frame.address(memory, end, route, millisLeft);
            credit -= Outlet.costOf(size);
            end += Frame.HEADER_SIZE + size;
        }
        if (count == 0) {
            return at;
        }
        Outbound sent = count < range.count ? outbox.splitOff(range, count) : range;
        sent.dequeue();
        sent.sent = sent.length;
        sender.longestRange = Math.max(sender.longestRange, count);
        begin(outlet, sent, log.append(sent, outlet, ReplayLog.FIRST));
        content.add(link, packet, at, sent, start, end - start, sent.payloadLength());
        return at + end - start;
    }

    private void begin(Outlet outlet, Outbound parcel, long sequence) {
        parcel.sequence = sequence;
        outlet.spend(parcel);
        counters.onSent(parcel);
        if (!outlet.carriesReplies) {
            sender.awaiting.put(parcel);
        }
    }

    /** Sends the next part of one message or reply. Of one that goes by rendezvous, that is only its headers. */
    private int writeChunk(Link link, ByteBuffer packet, int at, Outlet outlet, Outbound parcel) {
        boolean first = parcel.sequence < 0;
        boolean message = !outlet.carriesReplies;
        boolean rendezvous = goesByRendezvous(link, parcel);
        byte[] name = first && message ? nameFor(parcel) : NO_NAME;
        int left = (rendezvous ? parcel.headersLength : parcel.length) - parcel.sent;
        int count = Math.min(left, packet.limit() - at - Frame.HEADER_SIZE - name.length);
        if (count < Math.min(left, MIN_CHUNK)) {
            return at;
        }
        parcel.pushed = !rendezvous;
        long sequence = log.append(parcel, outlet, first ? ReplayLog.FIRST : parcel.sent);
        int body;
        if (!first) {
            long named = sender.session.hasRendezvous() ? parcel.sequence : 0;
            body = Frame.write(
                    packet, at, message ? Frame.MESSAGE_MORE : Frame.REPLY_MORE, 0, outlet.lane, count, 0, 0, 0, named);
        } else {
            begin(outlet, parcel, sequence);
            body = message
                    ? writeHeader(packet, at, parcel, name, count)
                    : Frame.write(
                            packet,
                            at,
                            Frame.REPLY,
                            0,
                            outlet.lane,
                            count,
                            parcel.length,
                            parcel.headersLength,
                            0,
                            parcel.reference);
        }
        int ofHeaders = Math.max(0, Math.min(count, parcel.headersLength - parcel.sent));
        parcel.copyTo(packet, body, parcel.sent, ofHeaders);
        if (count > ofHeaders) {
            int from = parcel.offset + parcel.sent + ofHeaders - parcel.head.length;
            content.add(link, packet, body + ofHeaders, parcel, from, count - ofHeaders, count - ofHeaders);
        }
        parcel.sent += count;
        if (count == left) {
            parcel.dequeue();
            if (rendezvous) {
                sender.offers.add(parcel, outlet);
            }
        }
        return body + count;
    }

    /** Rounded up, so that the receiver never gives up before the sender. */
    private int millisLeft(Outbound message) {
        return (int) Math.max(0, (message.deadline - loop.now() + 999_999) / 1_000_000);
    }

    /** Writes what precedes the first so many bytes of a message's content, and returns where those go. */
    int writeHeader(ByteBuffer packet, int at, Outbound message, byte[] name, int count) {
        int flags = (message.call.wantsReply() ? Frame.WANTS_REPLY : 0) | (message.keyed ? Frame.KEYED : 0);
        int body = Frame.write(
                packet,
                at,
                Frame.MESSAGE,
                flags,
                message.index,
                name.length + count,
                message.length,
                message.headersLength,
                name.length,
                millisLeft(message) | (long) message.keyHash << 32);
        if (name.length > 0) {
            packet.put(body, name);
        }
        return body + name.length;
    }

    /** The name that travels with a message, which only a catch-all route needs. */
    byte[] nameFor(Outbound message) {
        if (!sender.routes.isCatchAll(message.index)) {
            return NO_NAME;
        }
        String route = message.call.route();
        if (!route.equals(lastRoute)) {
            lastRoute = route;
            lastName = route.getBytes(StandardCharsets.UTF_8);
        }
        return lastName;
    }
}
