package dev.rdmaspring.transport.internal.link.shm;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/** Where things lie in a segment. End 0 is the dialler and end 1 the listener. */
final class Layout {
    static final int LINE = 64;

    /** Before each packet: its length in the low half, and its number, counted from 1, in the high. It is 0 until the packet is whole. */
    static final int HEADER = Long.BYTES;

    static final int MAX_PACKET = (64 << 10) - HEADER;
    static final int RING = 512 << 10;
    static final int NONCE_SIZE = 16;

    // What an end's flag asks of its peer.
    static final long AWAKE = 0;
    static final long WAKE_FOR_PACKETS = 1;
    static final long WAKE_FOR_ROOM_TOO = 2;

    private static final int PAGE = 4096;

    /** A packet that starts near the end of a ring runs on past it, so that it is in one piece. */
    private static final int RING_WITH_OVERHANG = RING + HEADER + MAX_PACKET;

    static final int SIZE = PAGE + 2 * RING_WITH_OVERHANG + PAGE;

    /** In the last page, which is the first to go if the file is shortened. */
    static final int NONCE = SIZE - NONCE_SIZE;

    /** Only loads and stores are safe: in a page that has gone, the JVM survives those, and not an atomic update. */
    static final VarHandle WORDS = MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

    private Layout() {}

    /** The ring that an end writes. */
    static int ring(int end) {
        return PAGE + end * RING_WITH_OVERHANG;
    }

    /** The count of bytes of that ring that its reader has finished with. */
    static int head(int end) {
        return 2 * LINE * end;
    }

    static int flag(int end) {
        return 2 * LINE * (2 + end);
    }

    /** What a packet of that length takes of a ring. */
    static int span(int length) {
        return (HEADER + length + LINE - 1) & -LINE;
    }
}
