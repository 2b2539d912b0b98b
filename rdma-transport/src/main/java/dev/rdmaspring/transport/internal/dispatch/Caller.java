package dev.rdmaspring.transport.internal.dispatch;

import dev.rdmaspring.transport.RdmaCaller;
import dev.rdmaspring.transport.internal.loop.Loop;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** What stays true of a message's sender after its descriptor has been reused. */
final class Caller implements RdmaCaller {
    volatile boolean cancelled;

    private final Loop loop;
    private final long deadline;
    private final @Nullable Opening opening;

    Caller(Loop loop, long deadline, @Nullable Opening opening) {
        this.loop = loop;
        this.deadline = deadline;
        this.opening = opening;
    }

    @Override
    public Duration timeLeft() {
        boolean lifted = opening != null && opening.stream != null && !opening.deadlineLasts;
        return Duration.ofNanos(lifted ? Inbound.NO_DEADLINE_NANOS : deadline - loop.readClock());
    }

    @Override
    public boolean isGone() {
        AcceptedStream stream = opening == null ? null : opening.stream;
        return (stream == null ? cancelled : stream.isOver()) || timeLeft().isNegative();
    }
}
