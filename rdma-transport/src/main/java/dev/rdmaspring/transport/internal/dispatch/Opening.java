package dev.rdmaspring.transport.internal.dispatch;

import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.internal.wire.Frame;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What a message that asks for a stream leaves behind, since its descriptor is reused. Thread-safe. */
public final class Opening {
    public final long sequence;
    public final RdmaCall.Kind kind;
    public final String routeName;
    final boolean deadlineLasts;

    /** Null until it is accepted. */
    volatile @Nullable AcceptedStream stream;

    private final Route route;
    private final Function<Opening, AcceptedStream> acceptor;

    public Opening(Inbound message, int flags, Function<Opening, AcceptedStream> acceptor) {
        sequence = message.sequence;
        routeName = message.routeName;
        route = message.target();
        deadlineLasts = (flags & Frame.DEADLINE_LASTS) != 0;
        if ((flags & Frame.SENDS_STREAM) == 0) {
            kind = RdmaCall.Kind.DOWNLOAD;
        } else {
            kind = (flags & Frame.RECEIVES_STREAM) == 0 ? RdmaCall.Kind.UPLOAD : RdmaCall.Kind.DUPLEX;
        }
        this.acceptor = acceptor;
    }

    static AcceptedStream accept(@Nullable Opening opening) {
        if (opening == null) {
            throw new IllegalStateException("The sender has asked for no stream. Look at the delivery's kind first.");
        }
        return opening.accept();
    }

    /** The loop never comes here while another thread does, since only the message's handler has it. */
    private synchronized AcceptedStream accept() {
        AcceptedStream accepted = stream;
        if (accepted == null) {
            accepted = acceptor.apply(this);
            stream = accepted;
        }
        return accepted;
    }

    /** Logs an exception of the listener, and returns what the caller is told. */
    public String report(String summary, Throwable cause) {
        return route.exceptions.report(routeName, summary, cause);
    }
}
