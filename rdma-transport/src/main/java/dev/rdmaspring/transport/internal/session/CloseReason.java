package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.wire.Frame;
import java.util.Arrays;

/** The reasons that a CLOSE frame can give. */
public enum CloseReason {
    STOPPED(1, Cause.PEER_CLOSED, "stopped", "Nothing is needed if that was intended."),
    VIOLATION(2, Cause.PROTOCOL_VIOLATION, "rejected our bytes", "Check that both ends follow the wire format."),
    INCOMPATIBLE(
            3,
            Cause.INCOMPATIBLE,
            "cannot talk to this end",
            "Give both ends the same qp-type, and upgrade the older if their versions differ."),
    REFUSED(4, Cause.REFUSED, "refused the connection", "See the peer's settings and log."),
    NO_SESSION(
            5,
            Cause.TIMEOUT,
            "no longer has our session",
            "Raise resume-window on both ends to ride out longer breaks."),
    /** The dialler already has a link to this run. */
    SPARE(6, Cause.PEER_CLOSED, "did not need the connection", "Nothing is needed."),
    TLS_MISMATCH(
            7,
            Cause.TLS_MISMATCH,
            "refused the connection",
            "Set ssl.bundle on both ends. An end with TLS never talks to one without."),
    WRONG_IDENTITY(
            8,
            Cause.WRONG_IDENTITY,
            "refused the connection",
            "Give each identity an instance-id of its own, and keep the subject when you renew a certificate. The peer's log has more.");

    private static final int MAX_TEXT = 512;

    private final int code;
    private final Cause cause;
    private final String verb;
    private final String remedy;

    CloseReason(int code, Cause cause, String verb, String remedy) {
        this.code = code;
        this.cause = cause;
        this.verb = verb;
        this.remedy = remedy;
    }

    /** A reason from a later version reads as a refusal. */
    public static CloseReason of(Frame frame) {
        return Arrays.stream(values())
                .filter(reason -> reason.code == frame.index)
                .findFirst()
                .orElse(REFUSED);
    }

    /** Says goodbye if the link has room, and closes it. */
    public void say(Link link, long ack, String detail) {
        Packets.sendAlone(link, ack, Frame.CLOSE, 0, code, 0, Text.encode(detail, MAX_TEXT));
        link.close();
    }

    public RdmaFailure heard(RdmaFailure.Stage stage, String peer, Frame frame) {
        String detail = Text.printable(frame.text(0, Math.min(frame.length, MAX_TEXT)));
        return new RdmaFailure(stage, cause, peer + " " + verb + (detail.isEmpty() ? "." : ": " + detail), remedy);
    }
}
