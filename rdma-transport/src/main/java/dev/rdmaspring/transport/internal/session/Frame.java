package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.Text;
import java.nio.ByteBuffer;

/**
 * A view of one frame in a packet. A packet is a 64-bit acknowledgement and then whole frames, all little-endian.
 *
 * <pre>
 *  0 type u8     1 flags u8    2 index u16    4 length u32, of what follows the header
 *  8 size u32   12 headers length u16        14 name length u16
 * 16 reference u64; in MESSAGE, milliseconds left u32 and then key hash u32
 * </pre>
 */
final class Frame {
    static final int ACK_SIZE = 8;
    static final int HEADER_SIZE = 24;

    static final byte HELLO = 1;
    static final byte JOIN = 2;
    static final byte WELCOME = 3;
    static final byte CLOSE = 4;
    static final byte PING = 5;
    // From here on, frames are numbered, acknowledged and replayed.
    static final byte MESSAGE = 16;
    static final byte MESSAGE_MORE = 17;
    static final byte REPLY = 18;
    static final byte REPLY_MORE = 19;
    static final byte DONE = 20;
    static final byte FAILED = 21;
    static final byte CANCEL = 22;
    static final byte ROUTE = 23;
    static final byte READY = 24;
    static final byte GRANT = 25;
    static final byte WANT = 26;
    static final byte RETURN = 27;
    static final byte UNRUN = 28;
    static final byte DRAIN = 29;
    static final byte TALLY = 30;

    static final int WANTS_REPLY = 1;
    static final int KEYED = 2;
    static final int RESUMING = 1;

    static final int MAX_NAME = 255;

    static final int MAX_ROUTES = 4096;
    /** The most messages that one DONE or UNRUN covers. */
    static final int MAX_RANGE = 4096;

    ByteBuffer buffer = ByteBuffer.allocate(0);
    byte type;
    int flags;
    int index;
    int size;
    int headersLength;
    int nameLength;
    long reference;
    /** Where the bytes after the header start. */
    int body;

    int length;

    /** Reads the frame at an offset and returns the offset of the next. */
    int read(ByteBuffer packet, int at, int end) {
        Violation.unless(end - at >= HEADER_SIZE, "a frame's header is cut short");
        long first = packet.getLong(at);
        long second = packet.getLong(at + 8);
        buffer = packet;
        type = (byte) first;
        flags = (int) (first >> 8) & 0xff;
        index = (int) (first >> 16) & 0xffff;
        length = (int) (first >> 32);
        size = (int) second;
        headersLength = (int) (second >> 32) & 0xffff;
        nameLength = (int) (second >> 48) & 0xffff;
        reference = packet.getLong(at + 16);
        body = at + HEADER_SIZE;
        Violation.unless(length >= 0 && length <= end - body, "a frame is longer than its packet");
        Violation.unless(size >= 0, "a frame's size is out of range");
        return body + length;
    }

    String text(int from, int count) {
        return Text.decode(buffer, body + from, count);
    }

    /** Writes a header and returns the offset of the body. */
    static int write(
            ByteBuffer packet,
            int at,
            byte type,
            int flags,
            int index,
            int length,
            int size,
            int headersLength,
            int nameLength,
            long reference) {
        packet.putLong(at, type | (long) flags << 8 | (long) index << 16 | (long) length << 32);
        packet.putLong(at + 8, size | (long) headersLength << 32 | (long) nameLength << 48);
        packet.putLong(at + 16, reference);
        return at + HEADER_SIZE;
    }

    /** Sends a packet of one unnumbered frame. Returns false if the link has no room. */
    static boolean sendAlone(Link link, long ack, byte type, int flags, int index, long reference, byte[] body) {
        ByteBuffer packet = link.claim();
        if (packet == null) {
            return false;
        }
        packet.putLong(ack);
        packet.position(write(packet, packet.position(), type, flags, index, body.length, 0, 0, 0, reference))
                .put(body);
        link.commit();
        link.flush();
        return true;
    }
}
