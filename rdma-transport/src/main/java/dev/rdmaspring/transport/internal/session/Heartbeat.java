package dev.rdmaspring.transport.internal.session;

/** Watches one link's silence. It counts ticks, not time, so that a pause of our own process is not blamed on the peer. */
public final class Heartbeat {
    /** One more than ends a link, so that late timers still find a dead peer within {@code peer-timeout}. */
    public static final int TICKS_PER_TIMEOUT = 11;

    private static final int TICKS_TO_BREAK = 10;
    private static final int TICKS_TO_PING = 3;

    enum Verdict {
        WAIT,
        PING,
        DEAD
    }

    private int silentTicks;

    void onHeard() {
        silentTicks = 0;
    }

    boolean wasHeardInThisTick() {
        return silentTicks == 0;
    }

    Verdict onTick() {
        if (++silentTicks >= TICKS_TO_BREAK) {
            return Verdict.DEAD;
        }
        return silentTicks >= TICKS_TO_PING && silentTicks % 2 == 1 ? Verdict.PING : Verdict.WAIT;
    }
}
