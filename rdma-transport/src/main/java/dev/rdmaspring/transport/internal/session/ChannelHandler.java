package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.internal.dispatch.AcceptedStream;
import dev.rdmaspring.transport.internal.dispatch.Inbound;
import dev.rdmaspring.transport.internal.dispatch.Opening;
import dev.rdmaspring.transport.internal.wire.Frame;

/** The streams and subscriptions of one session, as the session sees them. Loop only unless noted. */
public interface ChannelHandler {
    /** Makes the listener's end of a stream. Any thread. */
    AcceptedStream accept(Opening opening);

    void onControl(Frame frame);

    /** Data is beginning to arrive, and no memory is spent on it yet. Returns false if nobody wants it. */
    boolean admit(int kind, long id, int size);

    /** The data is whole, and borrowed until this returns. It comes in the order sent. */
    void onData(int kind, long id, Inbound data);

    /** Data that was admitted will not come, since there is no memory for it. */
    void onNoMemory(long id);

    /** The bytes of data that the peer has yet to acknowledge have changed by so much. */
    void onUnacknowledged(long change);

    /** The endpoint takes no more messages. */
    void onDrain();

    /** Whether no listener has a stream or a topic's message left to finish. */
    boolean hasAnswered();

    /** Whether a stream that this end has opened is still open. */
    boolean hasCalls();
}
