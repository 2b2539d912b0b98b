package dev.rdmaspring.transport.internal.plain;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.dispatch.Inbound;
import dev.rdmaspring.transport.internal.dispatch.Route;
import dev.rdmaspring.transport.internal.link.DatagramPort;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.send.Outbox;
import dev.rdmaspring.transport.internal.session.Environment;
import dev.rdmaspring.transport.internal.wire.Headers;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The receiving half of a datagram endpoint: who has sent lately, and what becomes of each datagram. */
final class DatagramReceiver {
    /** The senders by instance id, which any thread may read. */
    final Map<String, DatagramPeer> named = new ConcurrentHashMap<>();

    private final Datagrams carrier;
    private final UncreditedReceiver receiver;
    private final Environment environment;
    private final Envelope envelope = new Envelope();
    /** The one that was heard last comes last. */
    private final Map<DatagramPort.Origin, DatagramPeer> senders = new LinkedHashMap<>(16, 0.75f, true);

    DatagramReceiver(Datagrams carrier) {
        this.carrier = carrier;
        receiver = carrier.receiver;
        environment = carrier.environment;
    }

    void onDatagram(
            DatagramPort.Origin origin,
            @Nullable InetSocketAddress group,
            long immediate,
            ByteBuffer buffer,
            int offset,
            int length) {
        if (!carrier.isRaw() && !isSound(origin, buffer, offset, length)) {
            return;
        }
        InetSocketAddress joined = group == null || carrier.isRaw()
                ? group
                : carrier.groups.find(group.getAddress(), envelope.destinationPort);
        // On verbs a port is no part of a group, and another process may have had our queue pair's number.
        boolean stray = group != null
                ? joined == null
                : !carrier.isRaw()
                        && origin.queuePair() != 0
                        && envelope.destinationPort != carrier.outgoing.sourcePort;
        DatagramPeer peer = stray ? null : peerOf(origin);
        if (peer == null) {
            return;
        }
        byte[] added = joined == null ? Headers.NONE : carrier.groups.headerOf(joined);
        if (carrier.isRaw()) {
            Route route = admit(peer, "", length, false);
            if (route != null) {
                peer.deliver(receiver.take(route, Immediates.asHeader(immediate), added, buffer, offset, length));
            }
            return;
        }
        if (envelope.type == Envelope.TALLY) {
            carrier.topics.count(peer, envelope);
            return;
        }
        peer.count(envelope.stream, envelope.count);
        int skip = Envelope.SIZE + envelope.routeLength;
        if (envelope.type >= Envelope.REPLY && envelope.type <= Envelope.FAILED) {
            onAnswer(peer, buffer, offset + skip, length - skip);
            return;
        }
        String name = Text.decode(buffer, offset + Envelope.SIZE, envelope.routeLength);
        int payload = skip + envelope.headersLength;
        if (envelope.type == Envelope.PUBLICATION) {
            carrier.topics.count(peer, envelope);
            if (!carrier.isDraining()) {
                carrier.topics.deliver(
                        peer,
                        name,
                        length,
                        route -> take(route, name, added, buffer, offset + payload, length - payload));
            }
            return;
        }
        boolean request = envelope.type == Envelope.REQUEST;
        // Members of a group need not listen to everything in it, so they stay silent.
        Route route = joined != null && receiver.find(name) == null
                ? null
                : admit(peer, name, length, request && joined == null);
        if (route != null) {
            Inbound message = take(route, name, added, buffer, offset + payload, length - payload);
            message.deadline = environment.loop().now() + envelope.millisLeft * 1_000_000;
            peer.deliver(message);
        }
    }

    private Inbound take(Route route, String name, byte[] added, ByteBuffer buffer, int offset, int length) {
        Inbound message = receiver.take(route, envelope.headers, added, buffer, offset, length);
        message.routeName = name;
        message.wantsReply = envelope.type == Envelope.REQUEST;
        message.request = envelope.request;
        message.keyed = (envelope.detail & Envelope.KEYED) != 0;
        message.keyHash = envelope.keyHash;
        return message;
    }

    Collection<DatagramPeer> senders() {
        return senders.values();
    }

    private boolean isSound(DatagramPort.Origin origin, ByteBuffer buffer, int offset, int length) {
        boolean ours = Envelope.isOurs(buffer, offset, length);
        if (ours && envelope.read(buffer, offset, length)) {
            return true;
        }
        String from = origin.address().getAddress().getHostAddress();
        environment
                .faults()
                .report(
                        ours
                                ? new RdmaFailure(
                                        Stage.TRANSFER,
                                        Cause.PROTOCOL_VIOLATION,
                                        from + " sent a datagram that is malformed or of another version.",
                                        "Check that the peer follows the wire format.")
                                : new RdmaFailure(
                                                Stage.TRANSFER,
                                                Cause.INCOMPATIBLE,
                                                from + " sent a datagram without message framing.",
                                                "Give both ends the same framing. Plain UDP and plain verbs need framing raw.")
                                        .about("framing"));
        return false;
    }

    private @Nullable DatagramPeer peerOf(DatagramPort.Origin origin) {
        DatagramPeer peer = senders.get(origin);
        // A new run can have the old one's queue pair number, and another port.
        if (peer != null
                && origin.queuePair() != 0
                && !carrier.isRaw()
                && peer.address().getPort() != envelope.sourcePort) {
            forget(origin, Reason.NO_PEER);
            peer = null;
        }
        if (peer == null) {
            if (carrier.refusalOfLink(origin.address()) != null) {
                return null;
            }
            if (senders.size() >= environment.settings().maxConnections()) {
                forget(senders.keySet().iterator().next(), Reason.NO_PEER);
            }
            peer = new DatagramPeer(
                    carrier,
                    origin,
                    carrier.isRaw() ? 0 : envelope.sourcePort,
                    carrier.port().routeBack(origin));
            senders.put(origin, peer);
            named.put(peer.instanceId(), peer);
        } else if (!peer.back.isKnown()) {
            peer.back.way.close();
            peer.back.way = carrier.port().routeBack(origin);
        }
        peer.lastHeard = environment.loop().now();
        return peer;
    }

    private @Nullable Route admit(DatagramPeer peer, String name, int length, boolean tell) {
        Route route = receiver.find(name);
        if (route != null && !carrier.isDraining() && receiver.hasRoom(route.lane(), length)) {
            return route;
        }
        Reason reason = route == null ? Reason.NO_SUCH_ROUTE : Reason.BACK_PRESSURE;
        String why = route == null
                ? "there is no listener for its route"
                : carrier.isDraining()
                        ? "the endpoint is stopping"
                        : "its listener has fallen behind by its share of max-pending";
        receiver.drop(reason, "A datagram was dropped, because " + why + ".");
        if (tell && peer.back.isIdle()) {
            peer.fail(envelope.request, reason, "It was dropped, because " + why + ".");
        }
        return null;
    }

    private void onAnswer(DatagramPeer peer, ByteBuffer buffer, int offset, int length) {
        Outbound request = carrier.awaiting.remove(envelope.request);
        Outbox outbox = environment.outbox();
        if (request == null) {
            return;
        }
        if (envelope.type == Envelope.DONE) {
            outbox.succeed(request, Outbox.NO_VALUE);
        } else if (envelope.type == Envelope.FAILED) {
            int split = envelope.headersLength;
            Reason reason = envelope.detail >= 1 && envelope.detail <= Envelope.REASONS.size()
                    ? Envelope.REASONS.get(envelope.detail - 1)
                    : Reason.LISTENER;
            outbox.fail(
                    request,
                    Outcome.FAILED_REMOTELY,
                    reason,
                    peer + " answered: " + Text.printable(Text.decode(buffer, offset + split, length - split)),
                    split == 0 ? null : Text.printable(Text.decode(buffer, offset, split)),
                    null);
        } else {
            int payload = envelope.headersLength;
            Inbound reply = receiver.copy(envelope.headers, Headers.NONE, buffer, offset + payload, length - payload);
            outbox.counters.onReceived(reply);
            outbox.succeed(request, reply);
            environment.dispatcher().release(reply);
        }
    }

    /** Forgets the senders that have been silent since that time, and are owed nothing. */
    void expire(long time) {
        senders.entrySet().stream()
                .filter(entry -> entry.getValue().lastHeard - time < 0 && entry.getValue().held == 0)
                .map(Map.Entry::getKey)
                .toList()
                .forEach(origin -> forget(origin, Reason.NO_PEER));
    }

    void close() {
        List.copyOf(senders.keySet()).forEach(origin -> forget(origin, Reason.CLOSED));
    }

    private void forget(DatagramPort.Origin origin, Reason reason) {
        DatagramPeer peer = requireNonNull(senders.remove(origin));
        named.remove(peer.instanceId(), peer);
        peer.back.close(reason);
    }
}
