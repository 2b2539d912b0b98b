package dev.rdmaspring.transport.fuzz;

import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.fuzz.Wire.Frame;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The other end of a subject's links, in either role. It follows the wire format except where its input spoils it. */
final class ScriptedPeer {
    /** A stream of faults would end each session before it got anywhere. */
    private static final int FAULT_ODDS = 32;

    private static final int MAX_PACKET = 65_536;

    Conversation conversation;
    StubLink link;
    private final Subject subject;
    private final InetSocketAddress address;
    private final boolean dials;
    private final boolean lossy;

    /** The second peer has every feature, and the first has none, like the first release. */
    private final boolean features;

    private final String secret;
    private byte[] sessionId = new byte[16];
    private byte[] ownHello;
    private byte[] subjectHello;
    private long acknowledged;
    private long epoch;
    private int run;
    private boolean welcomed;
    private boolean established;

    /** A peer with that secret, or with none if it is null. */
    ScriptedPeer(Subject subject, int number, boolean dials, String secret) {
        this.subject = subject;
        this.address = Subject.PEERS.get(number);
        this.dials = dials;
        this.secret = secret;
        run = number << 8;
        lossy = subject.endpoint.settings().qpType() == QpType.UC;
        features = number > 0 && !lossy;
        conversation = new Conversation(lossy, features);
    }

    /** Takes the next step of the handshake, or after it sends a packet. */
    void act(Input in) {
        read();
        if (link == null || link.closed) {
            connect();
        } else if (established) {
            speak(in);
        } else if (in.oneIn(FAULT_ODDS)) {
            sendAlone(Conversation.goodbye(in), in);
        } else if (ownHello == null) {
            ownHello = hello(in);
            sendAlone(new Frame(Wire.HELLO, 0, 0, 0).with(ownHello), in);
        } else {
            finishHandshake(in);
        }
    }

    /** Goes through the steps of a handshake. */
    void join(Input in) {
        for (int step = 0; step < 3 && !isEstablished(); step++) {
            act(in);
        }
    }

    boolean isEstablished() {
        return established && !link.closed;
    }

    /** Leaves its link without a word, so that the next one must displace it. */
    void walkAway() {
        link = null;
        established = false;
    }

    void restart() {
        walkAway();
        run++;
        forgetSession();
    }

    private void forgetSession() {
        conversation = new Conversation(lossy, features);
        acknowledged = 0;
        welcomed = false;
    }

    private void connect() {
        established = false;
        ownHello = null;
        subjectHello = null;
        link = subject.fabric.open(address);
        if (link == null) {
            subject.pass(100 * Subject.MILLIS);
            link = subject.fabric.open(address);
        }
    }

    byte[] hello(Input in) {
        return Wire.concat(
                field(1, Wire.number(1), in),
                field(2, Wire.number(1), in),
                field(3, Wire.number(features ? 7 : 0), in),
                field(4, Arrays.copyOf(Wire.number(run), 16), in),
                field(5, Wire.text("peer" + (run >> 8)), in),
                field(6, Wire.number(in.oneIn(8) ? 1000 : 1 << 20), in),
                field(7, Wire.text("host:1"), in),
                secret == null ? new byte[0] : field(8, new byte[32], in),
                lossy ? field(9, new byte[] {1}, in) : new byte[0]);
    }

    private static byte[] field(int tag, byte[] value, Input in) {
        return Wire.field(tag, in.spoil(value, 4 * FAULT_ODDS));
    }

    private void finishHandshake(Input in) {
        if (subjectHello == null) {
            link.cut();
            return;
        }
        if (dials && !welcomed) {
            sessionId = Arrays.copyOf(Wire.number(run + (epoch << 16)), 16);
        }
        byte[] proof = secret == null
                ? new byte[0]
                : field(
                        18,
                        dials
                                ? Wire.proof(secret, 'D', ownHello, subjectHello, sessionId)
                                : Wire.proof(secret, 'L', subjectHello, ownHello, sessionId),
                        in);
        byte[] fields =
                dials ? Wire.concat(field(16, sessionId, in), field(17, Wire.number(++epoch), in), proof) : proof;
        sendAlone(
                new Frame(
                        dials ? Wire.JOIN : Wire.WELCOME,
                        welcomed && dials ? 1 : 0,
                        0,
                        0,
                        0,
                        0,
                        conversation.received,
                        fields),
                in);
        established = !link.closed;
        if (established) {
            subject.reached.add(welcomed ? "resume" : "session");
            welcomed = true;
            link.reads = in.oneIn(2);
            acknowledge();
            send(conversation.opening().stream()
                    .map(frame -> in.spoil(frame.bytes(), 4 * FAULT_ODDS))
                    .toArray(byte[][]::new));
        }
    }

    private void sendAlone(Frame frame, Input in) {
        deliver(Wire.concat(Wire.number(0), in.spoil(frame.bytes(), FAULT_ODDS)));
    }

    private void speak(Input in) {
        if (lossy && in.oneIn(2)) {
            deliver(conversation.lossyPacket(in));
            return;
        }
        if (!in.oneIn(4)) {
            acknowledge();
        }
        byte[] packet = in.spoil(Wire.number(acknowledged), 4 * FAULT_ODDS);
        for (int frames = 1 + in.below(4); frames > 0; frames--) {
            packet = Wire.concat(packet, in.spoil(conversation.next(in).bytes(), FAULT_ODDS));
            if (packet.length > MAX_PACKET / 16) {
                break;
            }
        }
        // The same again and again is how a peer would pile something up.
        for (int times = in.oneIn(FAULT_ODDS) ? in.below(64) : 0; times >= 0; times--) {
            deliver(packet);
        }
    }

    /** Makes the next packets acknowledge all that has been read. */
    void acknowledge() {
        acknowledged = conversation.received;
    }

    /** Sends the frames in one packet, which acknowledges nothing new. */
    void send(byte[]... frames) {
        deliver(Wire.concat(Wire.number(acknowledged), Wire.concat(frames)));
    }

    private void deliver(byte[] packet) {
        link.deliver(packet);
        subject.check();
    }

    /** Takes in what the subject has sent, which must be well formed, and returns its frames. */
    List<Frame> read() {
        List<Frame> frames = new ArrayList<>();
        while (link != null && !link.sent.isEmpty()) {
            ByteBuffer packet = Wire.wrap(link.sent.remove()).position(Long.BYTES);
            long number = packet.getLong(0);
            while (packet.hasRemaining()) {
                Frame frame = Frame.read(packet);
                frames.add(frame);
                if (number < 0) {
                    conversation.hearLossy(number++ & Long.MAX_VALUE, frame);
                } else {
                    hear(frame);
                }
            }
        }
        return frames;
    }

    private void hear(Frame frame) {
        switch (frame.type()) {
            case Wire.HELLO -> subjectHello = frame.body();
            case Wire.JOIN -> {
                byte[] asked = Wire.valueOf(16, frame.body());
                if (!Arrays.equals(asked, sessionId)) {
                    sessionId = asked;
                    forgetSession();
                }
            }
            case Wire.CLOSE -> forgetSession();
            default -> conversation.hear(frame);
        }
    }
}
