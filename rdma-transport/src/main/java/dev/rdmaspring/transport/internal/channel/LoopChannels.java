package dev.rdmaspring.transport.internal.channel;

import dev.rdmaspring.transport.internal.session.Environment;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;

/** What the channels on one loop of an endpoint share: their turns, and the memory for their data. Loop only unless noted. */
public final class LoopChannels {
    /** A session may always have this much data unacknowledged, so that stuck peers never stop another. */
    private static final int ALWAYS_ALLOWED = 256 << 10;

    private static final int TURNS_PER_PASS = 1024;

    public final Environment environment;

    /** The limit on what arrives, and separately on what leaves. */
    long limit;

    /** Credit that is granted, or spent on data that has not been consumed. */
    long lent;

    /** How many channels have a {@link ReceiveCredit}. */
    int receivers;

    long unacknowledged;

    /** Those whose consumer waits for an item for which there is no memory yet, in order of asking. */
    final Set<Channel> awaitingMemory = new LinkedHashSet<>();

    /** A channel is in it once at most. */
    private final Queue<Channel> scheduled = new ConcurrentLinkedQueue<>();

    /** The streams whose items wait for credit, with the time since which they have. The longest wait comes first. */
    private final Map<Channel, Long> stalledSince = new LinkedHashMap<>();

    /** Those that were not let write, because the items that wait for credit fill the memory. */
    private final Set<Channel> heldBack = new LinkedHashSet<>();

    private long unsent;
    private volatile boolean full;
    private boolean inUse;
    private volatile boolean closed;

    public LoopChannels(Environment environment) {
        this.environment = environment;
        limit = environment.settings().maxPending();
    }

    /** Before it lends anything. */
    public void limitTo(long bytes) {
        limit = bytes;
    }

    public long limit() {
        return limit;
    }

    /** Data may now come at any time, and must not wait for a caller to come back to the loop. */
    void expectData() {
        if (!inUse) {
            inUse = true;
            environment.dispatcher().loop.expectListeners();
        }
    }

    /** Any thread. */
    void schedule(Channel channel) {
        if (!closed) {
            scheduled.add(channel);
            environment.loop().wake();
        }
    }

    /** Gives the scheduled channels their turns, and returns how many. */
    public int poll() {
        int turns = 0;
        for (Channel channel; turns < TURNS_PER_PASS && (channel = scheduled.peek()) != null; turns++) {
            scheduled.remove();
            try {
                channel.runScheduled();
            } catch (OutOfMemoryError e) {
                channel.onNoMemory();
            }
        }
        return turns;
    }

    public boolean hasWork() {
        return !scheduled.isEmpty();
    }

    void repay(long bytes) {
        lent -= bytes;
        if (bytes > 0) {
            wakeFirstAwaitingMemory();
        }
    }

    void wakeFirstAwaitingMemory() {
        if (!awaitingMemory.isEmpty()) {
            awaitingMemory.iterator().next().schedule();
        }
    }

    /** Whether the items that wait for credit fill their memory, so that no stream may write another. Any thread. */
    public boolean isFull() {
        return full;
    }

    /** Has the channel scheduled when that is over. */
    public void holdBack(Channel channel) {
        heldBack.add(channel);
    }

    /**
     * Counts a channel's items that wait for credit in or out.
     *
     * @param stalled whether it has any now
     * @param progressed whether it has sent any since the last call
     */
    public void onUnsent(Channel channel, long change, boolean stalled, boolean progressed) {
        unsent += change;
        if (progressed || !stalled) {
            stalledSince.remove(channel);
        }
        if (stalled) {
            stalledSince.putIfAbsent(channel, environment.loop().now());
        }
        if (full != unsent > 2 * limit) {
            full = !full;
            heldBack.forEach(Channel::schedule);
            heldBack.clear();
        }
    }

    /** Ends the streams that have been stalled longest, if they keep others from writing. */
    public void onTick() {
        long since =
                environment.loop().now() - environment.settings().peerTimeout().toNanos();
        while (full && !heldBack.isEmpty()) {
            Map.Entry<Channel, Long> longest =
                    stalledSince.entrySet().iterator().next();
            if (longest.getValue() - since > 0) {
                return;
            }
            Channel victim = longest.getKey();
            victim.onNoMemory();
            victim.poll();
        }
    }

    /** Whether a session with so much unacknowledged data must send no more. */
    boolean isCongested(long own) {
        return own > ALWAYS_ALLOWED && (own > limit / 8 || unacknowledged > limit);
    }

    public void close() {
        closed = true;
        scheduled.clear();
    }
}
