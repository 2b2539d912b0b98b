package dev.rdmaspring.transport.internal.plain;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.dispatch.Inbound;
import dev.rdmaspring.transport.internal.link.DatagramPort;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.wire.Headers;
import java.net.InetSocketAddress;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Somebody who has sent datagrams lately. */
final class DatagramPeer extends SessionlessPeer {
    /** A sender has one stream for each address of ours that it sends to. */
    private static final int MAX_STREAMS = 64;

    private static final int MAX_TEXT = 192;

    final DatagramQueue back;
    long lastHeard;

    private final Datagrams carrier;
    private final String instanceId;
    private final Map<Integer, int[]> expected = new LinkedHashMap<>();
    private int lastStream;
    private int @Nullable [] lastExpected;

    DatagramPeer(Datagrams carrier, DatagramPort.Origin origin, int port, DatagramPort.Route way) {
        super(carrier.receiver);
        this.carrier = carrier;
        InetSocketAddress address = origin.queuePair() == 0
                ? origin.address()
                : new InetSocketAddress(origin.address().getAddress(), port);
        back = new DatagramQueue(carrier, address, way, this);
        String host =
                origin.lid() != 0 ? "lid-" + origin.lid() : address.getAddress().getHostAddress();
        instanceId =
                address.getPort() == 0 || origin.lid() != 0 ? host + "/" + origin.queuePair() : Text.address(address);
    }

    /** Counts the datagrams that a stream has skipped. One that comes late was counted when it was missed. */
    void count(int stream, int count) {
        int[] next = stream == lastStream && lastExpected != null
                ? lastExpected
                : expected.computeIfAbsent(stream, unused -> new int[] {count});
        if (expected.size() > MAX_STREAMS) {
            expected.remove(expected.keySet().iterator().next());
        }
        lastStream = stream;
        lastExpected = next;
        if (count - next[0] >= 0) {
            environment.outbox().counters.onLost(count - next[0]);
            next[0] = count + 1;
        }
    }

    @Override
    void answer(Inbound message) {
        Outbound answer = message.answer;
        if (carrier.isRaw()) {
            if (Refusals.isSendable(environment, message, back.way.maxSize())) {
                send(requireNonNull(answer), Envelope.REPLY, 0, 0);
            }
        } else if (answer == null) {
            if (message.wantsReply && message.result == Inbound.Result.DONE) {
                send(environment.outbox().take(), Envelope.DONE, 0, message.request);
            }
        } else if (message.result == Inbound.Result.VALUE && Envelope.SIZE + answer.length <= back.way.maxSize()) {
            send(answer, Envelope.REPLY, 0, message.request);
        } else {
            if (message.result == Inbound.Result.VALUE) {
                fail(
                        message.request,
                        Reason.TOO_LARGE,
                        "The listener ran, but its reply has %d bytes and a datagram has room for %d."
                                .formatted(answer.length, back.way.maxSize() - Envelope.SIZE));
            } else if (message.wantsReply) {
                answer.length =
                        Math.min(answer.length, Math.max(answer.headersLength, back.way.maxSize() - Envelope.SIZE));
                send(answer, Envelope.FAILED, Envelope.REASONS.indexOf(message.reason) + 1, message.request);
                return;
            }
            environment.outbox().release(answer);
        }
    }

    void fail(long request, Reason reason, String why) {
        Outbound answer = environment.outbox().take(Headers.NONE, Text.encode(why, MAX_TEXT));
        send(answer, Envelope.FAILED, Envelope.REASONS.indexOf(reason) + 1, request);
    }

    private void send(Outbound answer, byte type, int detail, long request) {
        answer.type = type;
        answer.index = detail;
        answer.reference = request;
        back.send(keep(answer));
    }

    @Override
    public String instanceId() {
        return instanceId;
    }

    @Override
    public InetSocketAddress address() {
        return back.address;
    }

    @Override
    public boolean isConnected() {
        return false;
    }
}
