package dev.rdmaspring.transport.internal.channel;

import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.internal.buffer.Block;
import dev.rdmaspring.transport.internal.dispatch.Inbound;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.wire.ChannelFrame;
import dev.rdmaspring.transport.internal.wire.Frame;
import dev.rdmaspring.transport.internal.wire.Headers;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import org.jspecify.annotations.Nullable;

/** One end of a stream or of a subscription. It belongs to the loop of its session, unless noted. */
public abstract class Channel {
    static final byte[] NO_BODY = {};

    private static final AtomicIntegerFieldUpdater<Channel> SCHEDULED =
            AtomicIntegerFieldUpdater.newUpdater(Channel.class, "scheduled");

    /** That of the frames which come to this end. */
    long id;

    private volatile @Nullable SessionChannels session;
    private volatile int scheduled;

    protected abstract void onControl(Frame frame);

    /** Spends the credit of data that is beginning to arrive. Returns false if it is no longer wanted. */
    protected abstract boolean admit(long cost);

    /** The data is borrowed until this returns. */
    protected abstract void onData(int kind, Inbound data);

    /** Data for it has been lost, so it cannot go on. */
    protected abstract void onNoMemory();

    /** Sends what is due. It follows {@link #schedule()}, even after the channel has left its session. */
    protected abstract void poll();

    protected abstract void onSessionEnded(Reason reason, RdmaFailure failure);

    /** Whether a listener has work on it that a drain waits for. */
    protected boolean isAnswering() {
        return false;
    }

    /** Whether it has something to send that a drain waits for. */
    protected boolean isSending() {
        return false;
    }

    /** Joins a session, which must be open. */
    protected final void attach(SessionChannels channels, long ownId) {
        id = ownId;
        session = channels;
        channels.add(this);
    }

    /** Leaves its session, whose frames for it are dropped from now on. */
    protected final void detach() {
        session().remove(this);
    }

    /** Any thread. */
    protected final boolean wasAttached() {
        return session != null;
    }

    /** Any thread. */
    public final SessionChannels session() {
        return Objects.requireNonNull(session);
    }

    /** Has it polled soon, unless it has no session yet. Any thread. */
    public final void schedule() {
        SessionChannels channels = session;
        if (scheduled == 0 && channels != null && SCHEDULED.compareAndSet(this, 0, 1)) {
            channels.shared.schedule(this);
        }
    }

    final void runScheduled() {
        scheduled = 0;
        poll();
    }

    protected final void sendControl(int kind, int size) {
        sendControl(kind, size, NO_BODY);
    }

    protected final void sendControl(int kind, int size, byte[] body) {
        if (session().isOpen()) {
            session().frames.sendControl(kind, id ^ ChannelFrame.TO_OPENER, size, body);
        }
    }

    /** Sends data that needs no credit. */
    protected final void sendData(int kind, byte[] body) {
        session()
                .frames
                .sendData(kind, id ^ ChannelFrame.TO_OPENER, session().outbox().take(Headers.NONE, body));
    }

    /**
     * Sends data whose credit has been spent, and takes over a reference to its block.
     *
     * @param borrowed whether the block is the application's
     */
    protected final void sendData(int kind, byte[] head, Block block, int offset, int length, boolean borrowed) {
        Outbound data = session().outbox().take();
        data.head = head;
        data.headersLength = head.length;
        data.length = head.length + length;
        data.block = block;
        data.offset = offset;
        data.borrowed = borrowed;
        session().frames.sendData(kind, id ^ ChannelFrame.TO_OPENER, data);
    }

    /** A buffer for the body of a frame. */
    protected static ByteBuffer body(int size) {
        return ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
    }
}
