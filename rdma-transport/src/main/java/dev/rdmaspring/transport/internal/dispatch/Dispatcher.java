package dev.rdmaspring.transport.internal.dispatch;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.internal.loop.SharedLoop;
import dev.rdmaspring.transport.internal.loop.Source;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.message.Descriptor;
import dev.rdmaspring.transport.internal.message.Faults;
import dev.rdmaspring.transport.internal.message.Mailbox;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.send.Outbox;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** What the lanes of one endpoint share: spare descriptors, and the way back to the loop for finished messages. */
public final class Dispatcher {
    private static final int MAX_SPARES = 8192;
    private static final long LATE_RESULT_NANOS = 50_000_000;

    final EndpointSettings settings;
    public final SharedLoop loop;
    final Outbox outbox;
    final Faults faults;
    final Source endpoint;
    private final ArrayDeque<Inbound> spares = new ArrayDeque<>();

    /** The one that was taken last. While messages finish at once, it serves them all. */
    private Inbound latest;

    private final Mailbox<Inbound> finished = new Mailbox<>();
    private final Consumer<Inbound> collect = this::collect;
    // The budget learns of an answer only on the loop, which may get no processor while the handlers run on.
    private final AtomicLong postedBytes = new AtomicLong();
    private final long mostPosted;

    /** A dispatcher whose loop finds finished messages by polling the endpoint. */
    public Dispatcher(EndpointSettings settings, SharedLoop loop, Source endpoint, Outbox outbox, Faults faults) {
        this.settings = settings;
        this.loop = loop;
        this.endpoint = endpoint;
        this.outbox = outbox;
        this.faults = faults;
        this.mostPosted = settings.maxPending() / 16;
        latest = new Inbound(this);
    }

    /** An empty descriptor. Loop only. */
    public Inbound take() {
        if (latest.inUse || latest.retained) {
            Inbound spare = spares.pollLast();
            latest = spare != null ? spare : new Inbound(this);
        }
        latest.inUse = true;
        return latest;
    }

    /** Loop only. */
    public void release(Inbound message) {
        message.inUse = false;
        if (message.retained || (message.deferral != null && message.result == Inbound.Result.DROPPED)) {
            // Work that was cancelled may still be reading it.
            message.retained = true;
            message.content.orphan();
            return;
        }
        message.clear();
        if (!message.equals(latest) && spares.size() < MAX_SPARES) {
            message.route = null;
            message.peerQueue = null;
            spares.add(message);
        }
    }

    /** Hands finished messages to their peer queues. Loop only. */
    public int poll() {
        return finished.drain(collect);
    }

    /** For one that its loop no longer polls. A listener may outlast that, and its memory and its place in the lane must come back. */
    public void collectLateResults(List<Lane> lanes) {
        poll();
        if (lanes.stream().anyMatch(lane -> lane.running() > 0)) {
            loop.schedule(Timer.of(() -> collectLateResults(lanes)), loop.now() + LATE_RESULT_NANOS);
        }
    }

    /** Any thread; the caller then wakes the loop. */
    void post(Inbound message) {
        if (message.deferral == null) {
            countAnswer(message);
        }
        finished.post(message);
    }

    /** An answer that is no larger than its message is bounded by the room that the message still holds. Any thread. */
    void countAnswer(Inbound message) {
        Outbound answer = message.answer;
        if (answer != null && answer.length > message.length + Descriptor.OVERHEAD) {
            message.countedBytes = answer.length;
            postedBytes.addAndGet(answer.length);
            message.peerQueue().postedBytes.addAndGet(answer.length);
        }
    }

    /** Whether more answers wait for the loop than it should be given at once. Any thread. */
    boolean isBehind() {
        return postedBytes.get() > mostPosted;
    }

    /** Takes a message back from its lane. Loop only. */
    void collect(Inbound message) {
        try {
            if (message.deferral == null) {
                finish(message);
            } else {
                message.deferral.review();
            }
        } catch (RuntimeException | Error e) {
            // The messages behind it in the mailbox must still be collected.
            faults.warn(Dispatcher.class, "The outcome of a message could not be sent.", e);
        }
    }

    void finish(Inbound message) {
        PeerQueue peerQueue = message.peerQueue();
        int bytes = message.countedBytes;
        try {
            peerQueue.lane.onFinished(message);
        } finally {
            peerQueue.onFinished(message);
            if (bytes > 0) {
                uncount(peerQueue, bytes);
            }
        }
    }

    private void uncount(PeerQueue peerQueue, int bytes) {
        postedBytes.addAndGet(-bytes);
        long before = peerQueue.postedBytes.getAndAdd(-bytes);
        if (before > PeerQueue.ANSWERS_ALWAYS_ALLOWED && before - bytes <= PeerQueue.ANSWERS_ALWAYS_ALLOWED) {
            peerQueue.lane.release(peerQueue);
        }
    }
}
