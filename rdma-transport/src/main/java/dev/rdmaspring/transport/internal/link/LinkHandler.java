package dev.rdmaspring.transport.internal.link;

import dev.rdmaspring.transport.RdmaFailure;
import java.nio.ByteBuffer;

/** Hears what happens on one link. Called on the loop; any method may use or close any link. */
public interface LinkHandler {

    /** The link can carry packets. Comes before any packet. */
    void onOpen();

    /** A packet arrived, in a little-endian buffer. Read it by absolute index, and only until this method returns. */
    void onPacket(ByteBuffer buffer, int offset, int length);

    /** There is room again after a claim found none. */
    void onWritable();

    /** A {@link Link#read} is complete. The peer hears of its window's release before any packet that is committed from now on. */
    default void onRead(long token) {}

    /** The peer has read a window and released it, so that it is no longer valid. */
    default void onReleased(Window window) {}

    /** On a plain link: the oldest packets and transfers, that many, have finished. */
    default void onCompleted(int count) {}

    /** The link broke, or never opened, and frees itself. Comes after the packets that arrived whole. */
    void onClosed(RdmaFailure failure);
}
