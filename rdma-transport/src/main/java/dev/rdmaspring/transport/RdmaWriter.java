package dev.rdmaspring.transport;

import java.nio.ByteBuffer;

/** Writes messages straight into an endpoint's send log, which saves the copy that {@code send} makes. For one thread. */
public interface RdmaWriter {

    /**
     * Reserves room for one payload, waiting for it as {@code send} does. Fill it and commit at once: other threads' messages wait
     * behind it for a moment.
     *
     * @return a little-endian view, to be filled from its position to its limit, and not used after the commit
     * @throws RdmaSendException if the message is refused
     * @throws IllegalStateException if the last claim is still open
     */
    ByteBuffer claim(RdmaCall call, int length);

    /**
     * Sends what was claimed. Its deadline counts from now, less any wait for room. A stream costs least if it keeps one call and one
     * callback, and has consecutive tokens. The deadlines of its later messages then count from when the event loop takes them.
     *
     * @param callback told the result exactly once: on the event loop, or on this thread if refused at once
     * @throws IllegalStateException if no claim is open
     */
    void commit(RdmaCallback callback, long token);

    /** Gives up the open claim, if there is one. */
    void abort();
}
