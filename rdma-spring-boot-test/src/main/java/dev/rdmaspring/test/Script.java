package dev.rdmaspring.test;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.rdmaspring.messaging.PayloadCodec;
import dev.rdmaspring.messaging.internal.PayloadEncoder;
import dev.rdmaspring.transport.RdmaDelivery;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaHandler;
import dev.rdmaspring.transport.Reason;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What a stub answers, and what it has received. It outlives the stub's restarts. */
final class Script implements RdmaHandler {
    private static final int MAX_KEPT = 100_000;
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    final Map<String, BiConsumer<ReceivedMessage, RdmaDelivery>> answers = new ConcurrentHashMap<>();

    private final PayloadCodec codec;
    private final PayloadEncoder encoder;
    private final Supplier<RdmaEndpoint> endpoint;
    private final boolean raw;
    private final ArrayDeque<ReceivedMessage> received = new ArrayDeque<>();

    Script(PayloadCodec codec, Supplier<RdmaEndpoint> endpoint, boolean raw) {
        this.codec = codec;
        encoder = new PayloadEncoder(codec);
        this.endpoint = endpoint;
        this.raw = raw;
    }

    @Override
    public void onMessage(RdmaDelivery delivery) {
        ReceivedMessage message = new ReceivedMessage(delivery, codec, endpoint);
        BiConsumer<ReceivedMessage, RdmaDelivery> answer = answers.get(message.route());
        keep(message);
        if (answer != null) {
            answer.accept(message, delivery);
        } else if (delivery.wantsReply() && !raw) {
            delivery.fail(
                    Reason.LISTENER,
                    "NOT_STUBBED",
                    "The stub has no answer for this route. It has: %s.".formatted(new TreeSet<>(answers.keySet())));
        }
    }

    void reply(RdmaDelivery delivery, @Nullable Object value) {
        if (value != null) {
            encoder.encode(value, Map.of(), null).replyTo(delivery);
        }
    }

    private synchronized void keep(ReceivedMessage message) {
        if (received.size() == MAX_KEPT) {
            received.remove();
        }
        received.add(message);
        notifyAll();
    }

    synchronized List<ReceivedMessage> received() {
        return List.copyOf(received);
    }

    synchronized List<ReceivedMessage> await(int count) {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        try {
            while (received.size() < count) {
                long left = deadline - System.nanoTime();
                if (left <= 0) {
                    throw new AssertionError("Expected %d messages within %d s, but the stub has %s"
                            .formatted(count, PATIENCE.toSeconds(), received));
                }
                NANOSECONDS.timedWait(this, left);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new AssertionError("Interrupted while waiting for messages", e);
        }
        return received();
    }
}
