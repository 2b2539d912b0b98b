package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.wire.Frame;
import java.nio.ByteBuffer;

/** Packets of one unnumbered frame, as in a handshake. */
public final class Packets {
    private Packets() {}

    /** Returns false if the link has no room. */
    public static boolean sendAlone(Link link, long ack, byte type, int flags, int index, long reference, byte[] body) {
        ByteBuffer packet = link.claim();
        if (packet == null) {
            return false;
        }
        packet.putLong(ack);
        packet.position(Frame.write(packet, packet.position(), type, flags, index, body.length, 0, 0, 0, reference))
                .put(body);
        link.commit();
        link.flush();
        return true;
    }
}
