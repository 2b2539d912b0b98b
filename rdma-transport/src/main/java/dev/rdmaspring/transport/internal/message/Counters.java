package dev.rdmaspring.transport.internal.message;

import dev.rdmaspring.transport.EndpointCounters;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.Timing;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongSupplier;
import java.util.function.ToLongFunction;

/** An endpoint's totals. The loop writes all but the failures, so the data path needs no atomic instruction. */
public final class Counters implements EndpointCounters {
    private final AtomicLong messagesSent = new AtomicLong();
    private final AtomicLong messagesReceived = new AtomicLong();
    private final AtomicLong bytesSent = new AtomicLong();
    private final AtomicLong bytesReceived = new AtomicLong();
    private final AtomicLong messagesLost = new AtomicLong();
    private final AtomicLong copiedOut = new AtomicLong();
    private final AtomicLong copiedIn = new AtomicLong();
    private final LongAdder copiedInElsewhere = new LongAdder();
    private final AtomicLong reconnects = new AtomicLong();
    private final AtomicIntegerArray connections = new AtomicIntegerArray(Provider.values().length);
    private final Map<Outcome, AtomicLong> failures = new EnumMap<>(Outcome.class);
    private final LongSupplier queuedBytes;
    private final AtomicLong topicGaps = new AtomicLong();
    private final AtomicLong topicMessagesMissed = new AtomicLong();

    /** Any thread changes it. */
    public final AtomicInteger openStreams = new AtomicInteger();

    public final TimeTotals sendTimes = new TimeTotals();
    /** Those of the endpoint's shards, if it is spread over loops. */
    private volatile Counters[] parts = {};

    public Counters(LongSupplier queuedBytes) {
        this.queuedBytes = queuedBytes;
        for (Outcome outcome : Outcome.values()) {
            failures.put(outcome, new AtomicLong());
        }
    }

    public void onSent(int count, long bytes) {
        add(messagesSent, count);
        add(bytesSent, bytes);
    }

    public void onCopiedOut(long bytes) {
        add(copiedOut, bytes);
    }

    void onCopiedIn(long bytes) {
        add(copiedIn, bytes);
    }

    /** Any thread. */
    public void onCopiedInElsewhere(long bytes) {
        copiedInElsewhere.add(bytes);
    }

    @Override
    public long bytesCopiedOut() {
        return sum(each -> each.copiedOut.get());
    }

    @Override
    public long bytesCopiedIn() {
        return sum(each -> each.copiedIn.get() + each.copiedInElsewhere.sum());
    }

    public void onReceived(Descriptor message) {
        onReceived(1, message.payloadLength());
    }

    public void onReceived(int count, long bytes) {
        add(messagesReceived, count);
        add(bytesReceived, bytes);
    }

    public void onLost(long count) {
        add(messagesLost, count);
    }

    @Override
    public long messagesLost() {
        return sum(each -> each.messagesLost.get());
    }

    /** Any thread. */
    public void onGap(long missed) {
        topicGaps.incrementAndGet();
        topicMessagesMissed.addAndGet(Math.max(0, missed));
    }

    @Override
    public long topicGaps() {
        return topicGaps.get();
    }

    @Override
    public long topicMessagesMissed() {
        return topicMessagesMissed.get();
    }

    @Override
    public int openStreams() {
        return openStreams.get();
    }

    public void onReconnect() {
        add(reconnects, 1);
    }

    @SuppressWarnings("EnumOrdinal")
    public void addConnections(Provider provider, int change) {
        connections.addAndGet(provider.ordinal(), change);
    }

    public void onFailure(Outcome outcome) {
        Objects.requireNonNull(failures.get(outcome)).incrementAndGet();
    }

    private static void add(AtomicLong counter, long amount) {
        counter.setRelease(counter.getPlain() + amount);
    }

    @Override
    public long messagesSent() {
        return sum(each -> each.messagesSent.get());
    }

    @Override
    public long messagesReceived() {
        return sum(each -> each.messagesReceived.get());
    }

    @Override
    public long bytesSent() {
        return sum(each -> each.bytesSent.get());
    }

    @Override
    public long bytesReceived() {
        return sum(each -> each.bytesReceived.get());
    }

    @Override
    @SuppressWarnings("EnumOrdinal")
    public int connections(Provider provider) {
        return (int) sum(each -> each.connections.get(provider.ordinal()));
    }

    @Override
    public long reconnects() {
        return sum(each -> each.reconnects.get());
    }

    @Override
    public long sendFailures(Outcome outcome) {
        return sum(each -> Objects.requireNonNull(each.failures.get(outcome)).get());
    }

    @Override
    public long queuedBytes() {
        return queuedBytes.getAsLong();
    }

    @Override
    public Timing sendTiming() {
        return sendTimes.read();
    }

    public void include(Counters part) {
        Counters[] more = Arrays.copyOf(parts, parts.length + 1);
        more[parts.length] = part;
        parts = more;
    }

    private long sum(ToLongFunction<Counters> count) {
        long sum = count.applyAsLong(this);
        for (Counters part : parts) {
            sum += count.applyAsLong(part);
        }
        return sum;
    }
}
