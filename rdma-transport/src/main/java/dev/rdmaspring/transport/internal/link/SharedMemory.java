package dev.rdmaspring.transport.internal.link;

/** Moves one loop's links into memory that they share with a peer on the same host. Loop only. */
public interface SharedMemory {
    /** The length of what {@link Segment#token()} returns. */
    int TOKEN_SIZE = 32;

    /** Bytes that are the same in all processes of this kernel for one salt. They only say whether it is worth trying. */
    byte[] hostId(String salt) throws Unavailable;

    /** Makes a segment, at the dialling end. */
    Segment create() throws Unavailable;

    /** Maps the segment that a peer has made, if it is truly that one. */
    Segment open(byte[] token) throws Unavailable;

    /** The memory of one connection, until it carries that or is discarded. */
    interface Segment {
        /** Its name and its nonce. */
        byte[] token();

        /** Makes the link. The first link stays open beneath it, to wake a peer that sleeps and to tell when it has gone. */
        Link carry(Link first, LinkHandler handler);

        void discard();
    }

    /** Why a connection stays on its first link, in a sentence that makes sense at either end. */
    final class Unavailable extends Exception {
        private static final long serialVersionUID = 1;

        public Unavailable(String why) {
            super(why, null, false, false);
        }

        public String why() {
            return String.valueOf(getMessage());
        }
    }
}
