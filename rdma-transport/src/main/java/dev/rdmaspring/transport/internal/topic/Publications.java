package dev.rdmaspring.transport.internal.topic;

import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.WhenSlow;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.message.DescriptorQueue;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.send.Outbox;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;

/** Takes an endpoint's published messages to the subscribers on each of its loops, and ends them. On its first loop. */
public final class Publications {
    private final Subscribers home;
    private final Outbox outbox;
    private final List<Subscribers> others = new ArrayList<>();

    /** The messages that wait for a subscriber, or for word from another loop. */
    private final DescriptorQueue<Outbound> waiting = new DescriptorQueue<>();

    private boolean closed;

    public Publications(Subscribers home) {
        this.home = home;
        outbox = home.channels.environment.outbox();
    }

    /** Adds those of another loop, before that has any. */
    public void add(Subscribers other) {
        others.add(other);
        Consumer<Subscribers> retain = home.shareRetained();
        other.channels.environment.loop().execute(() -> retain.accept(other));
    }

    public void publish(Outbound message) {
        if (closed) {
            outbox.fail(
                    message, Outcome.NOT_SENT, Reason.CLOSED, "The endpoint closed before it was sent.", null, null);
            return;
        }
        Topic topic = home.topic(message.call.route());
        Publication publication = Publication.of(message, topic, outbox);
        if (topic.retain && !home.hasRoomToRetain(publication)) {
            publication.free();
            String why =
                    "Retained messages fill their %d bytes, which is half of max-pending. Raise that, or retain fewer topics."
                            .formatted(home.retainLimit());
            outbox.fail(message, Outcome.NOT_SENT, Reason.BACK_PRESSURE, why, null, null);
            return;
        }
        Wait wait = null;
        for (Subscribers other : others) {
            if (topic.retain || !other.isEmpty()) {
                wait = wait != null ? wait : new Wait(message);
                wait.lend(publication.share(), other);
            }
        }
        if (home.publish(publication)) {
            wait = wait != null ? wait : new Wait(message);
            wait.keep(publication);
        }
        if (wait == null) {
            outbox.succeed(message, Outbox.NO_VALUE);
        }
    }

    /** Before the sessions end, which would look as if the subscribers had left. */
    public void close() {
        closed = true;
        for (Outbound message = waiting.first(); message != null; message = waiting.first()) {
            Objects.requireNonNull(message.holder).withdraw(message);
            outbox.fail(
                    message,
                    Outcome.UNKNOWN,
                    Reason.CLOSED,
                    "The endpoint closed before every subscriber had it.",
                    null,
                    null);
        }
    }

    /** Holds the messages of one publication until every loop has handed it over. */
    private final class Wait implements Outbound.Holder {
        /** A cancellation splits a range. */
        private final List<Outbound> parts = new ArrayList<>(1);

        private final List<Runnable> expiries = new ArrayList<>(1);
        private int loops;

        Wait(Outbound message) {
            parts.add(message);
            message.holder = this;
            // Some subscribers may have it.
            message.sequence = 0;
            message.sent = message.length;
            waiting.addLast(message);
        }

        void keep(Publication publication) {
            loops++;
            publication.onHandedOver = this::onHandedOver;
            expiries.add(() -> home.expire(publication));
        }

        void lend(Publication publication, Subscribers other) {
            loops++;
            Loop away = other.channels.environment.loop();
            Runnable tellHome = () -> home.channels.environment.loop().execute(this::onHandedOver);
            publication.onHandedOver = tellHome;
            expiries.add(() -> away.execute(() -> {
                if (other.topic(publication.topic).whenSlow == WhenSlow.WAIT) {
                    other.expire(publication);
                }
            }));
            away.execute(() -> {
                if (!other.publish(publication)) {
                    tellHome.run();
                }
            });
        }

        private void onHandedOver() {
            if (--loops == 0) {
                List<Outbound> ended = List.copyOf(parts);
                parts.clear();
                for (Outbound message : ended) {
                    message.dequeue();
                    outbox.succeed(message, Outbox.NO_VALUE);
                }
            }
        }

        @Override
        public void onSplit(Outbound part, Outbound rest) {
            parts.add(parts.indexOf(rest), part);
        }

        @Override
        public void withdraw(Outbound message) {
            message.dequeue();
            parts.remove(message);
            if (parts.isEmpty()) {
                expiries.forEach(Runnable::run);
            }
        }

        @Override
        public String describe(Outbound message) {
            return "waiting for a subscriber that is slow or out of reach, which will be told of the gap. Speed that up, or set when-slow to latest or drop.";
        }
    }
}
