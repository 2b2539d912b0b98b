package dev.rdmaspring.transport.internal.stream;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaStream;
import dev.rdmaspring.transport.internal.channel.SessionChannels;
import dev.rdmaspring.transport.internal.dispatch.AcceptedStream;
import dev.rdmaspring.transport.internal.dispatch.Opening;
import dev.rdmaspring.transport.internal.loop.ElasticExecutor;
import dev.rdmaspring.transport.internal.loop.SharedLoop;
import dev.rdmaspring.transport.internal.message.Faults;
import dev.rdmaspring.transport.internal.send.Completions;
import dev.rdmaspring.transport.internal.send.Outbox;
import dev.rdmaspring.transport.internal.wire.ChannelFrame;
import java.nio.ByteBuffer;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Opens and accepts the streams of one endpoint, and bounds their number. Thread-safe. */
public final class Streams {
    /** What an open stream is taken to cost of {@code max-pending}. */
    private static final int BYTES_PER_STREAM = 2 << 10;

    final EndpointSettings settings;
    final Outbox outbox;
    final Faults faults;
    final SharedLoop loop;

    /** Runs the application's sources and subscribers. */
    final Executor executor;

    final long limit;

    final Completions completions;
    private final BooleanSupplier onAnyLoop;

    public Streams(
            EndpointSettings settings,
            SharedLoop loop,
            Outbox outbox,
            Completions completions,
            Faults faults,
            Executor workers,
            BooleanSupplier onAnyLoop) {
        this.settings = settings;
        this.loop = loop;
        this.outbox = outbox;
        this.completions = completions;
        this.faults = faults;
        this.onAnyLoop = onAnyLoop;
        executor = new ElasticExecutor(
                workers, fault -> faults.warn(RdmaStream.class, "The source or subscriber of a stream threw.", fault));
        limit = settings.maxPending() / BYTES_PER_STREAM;
    }

    public RdmaStream open(RdmaCall call, ByteBuffer payload) {
        if (!call.kind().isStream()) {
            throw new IllegalArgumentException(
                    "A %s opens no stream. Give the call the kind DOWNLOAD, UPLOAD or DUPLEX.".formatted(call.kind()));
        }
        CallerStream stream = new CallerStream(this, call);
        if (isOverLimit()) {
            stream.refuse("The endpoint has %d open streams, which is its limit. Close some, or raise max-pending."
                    .formatted(limit));
        } else {
            stream.open(payload);
        }
        return stream;
    }

    public AcceptedStream accept(SessionChannels session, Opening opening) {
        ListenerStream stream = new ListenerStream(this, opening, session.frames.maxMessageSize());
        session.environment().loop().execute(() -> stream.accept(session));
        return stream;
    }

    /** The peer has accepted the stream that this message asked for. On the session's loop. */
    public static void onAccepted(SessionChannels session, long sequence) {
        long id = ChannelFrame.id(sequence, ChannelFrame.TO_OPENER);
        if (session.frames.findOpening(sequence) instanceof CallerStream stream) {
            stream.onAccepted(session, id);
            session.frames.endOpening(sequence);
        } else {
            session.refuse(id);
        }
    }

    boolean isOverLimit() {
        return outbox.counters.openStreams() > limit;
    }

    /** Parks until another thread has news, or the thread is interrupted. Returns false in that case, with the flag still set. */
    boolean park(Object blocker) {
        if (onAnyLoop.getAsBoolean()) {
            throw new IllegalStateException(
                    "Cannot wait for a stream on the event loop, which would have to serve it. Use a publisher, or WORKER dispatch.");
        }
        loop.attend();
        LockSupport.park(blocker);
        return !Thread.currentThread().isInterrupted();
    }
}
