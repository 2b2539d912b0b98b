package dev.rdmaspring.transport.simulation;

import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaCallback;
import dev.rdmaspring.transport.RdmaDelivery;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaHandler;
import dev.rdmaspring.transport.RdmaLane;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.RdmaResponder;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.RdmaWriter;
import dev.rdmaspring.transport.Reason;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Sends and handles numbered messages, remembers what became of each, and holds that against the promises. */
final class Ledger implements RdmaCallback {
    static final List<String> ROUTES = List.of("worker", "inline", "keyed", "other");
    static final int MAX_SIZE = 128 << 10;

    /** How long a peer whose link has broken is still given messages, and a tick of the timer wheel. */
    private static final long GRACE_NANOS = 502 * World.MILLIS;

    private static final byte[] NOISE = new byte[MAX_SIZE + 256];

    static {
        new Random(0).nextBytes(NOISE);
    }

    /** What the handler does with a message. */
    enum Answer {
        REPLY,
        NOTHING,
        REFUSE
    }

    /** How a payload is handed to the engine. */
    enum Way {
        BYTES,
        BUFFER,
        WRITER
    }

    /** One message: first the plan, then the facts. */
    static final class Entry {
        Node from;
        RdmaCall call;
        int size;
        int replySize;
        Answer answer = Answer.REPLY;
        long deferNanos = -1;
        Way way = Way.BYTES;
        /** Whether its id is at the start of its payload, so that it can share its call with its neighbours. */
        boolean sharesCall;

        RdmaBuffer buffer;
        /** Whether it has only one peer to go to, so that it cannot fall behind by moving. */
        boolean ordered;

        /** Whether it may go to a dead run of its peer and move later, while those that name the peer go to the new run. */
        boolean mayStray;

        boolean mustSucceed;
        CompletableFuture<RdmaReply> future;

        int id;
        long sentAt;
        long frozenBefore;
        int runs;
        Node ranAt;
        int ends;
        boolean answered;
        RdmaSendException failure;

        @Override
        public String toString() {
            return "#%d from %s to %s/%s, %d bytes, sent at %d ns, run %d times, failure: %s"
                    .formatted(id, from, call.peer(), call.route(), size, sentAt, runs, failure);
        }
    }

    private record Flow(Node from, Node to, String route, String key, boolean mayStray) {}

    final List<Entry> entries = new ArrayList<>();
    /** Sums up every event and its time. */
    long digest;
    /** Runs inside the callback of each message that ends. */
    Consumer<Entry> afterEnd = entry -> {};

    private final World world;
    private final Map<Flow, Entry> latest = new HashMap<>();
    /** Gathered, not thrown, because the engine catches what handlers and callbacks throw. */
    private final List<String> breaches = new ArrayList<>();

    Ledger(World world) {
        this.world = world;
    }

    List<RdmaLane> addLanes(Node node) {
        RdmaHandler handler = delivery -> handle(node, delivery);
        return List.of(
                node.lane("worker", handler),
                node.endpoint.lane(LaneSettings.builder("inline")
                        .dispatch(Dispatch.INLINE)
                        .route("inline", handler)
                        .build()),
                node.endpoint.lane(LaneSettings.builder("keyed")
                        .concurrency(3)
                        .route("keyed", handler)
                        .build()),
                node.lane("", handler));
    }

    Entry send(Node from, RdmaCall call, int size, int replySize) {
        Entry entry = new Entry();
        entry.from = from;
        entry.call = call;
        entry.size = size;
        entry.replySize = replySize;
        entry.ordered = true;
        entry.mustSucceed = true;
        send(entry, false);
        return entry;
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    void send(Entry entry, boolean withFuture) {
        entry.id = entries.size();
        entry.sentAt = world.now();
        entry.frozenBefore = entry.from.frozenNanos;
        entries.add(entry);
        Map<String, String> headers = new HashMap<>(entry.call.headers());
        headers.put("id", Integer.toString(entry.id));
        RdmaCall call = entry.sharesCall ? entry.call : entry.call.withHeaders(headers);
        RdmaEndpoint endpoint = entry.from.endpoint;
        ByteBuffer payload = payloadOf(entry);
        if (entry.way == Way.WRITER) {
            write(entry, call, payload);
            return;
        }
        RdmaBuffer buffer = entry.way == Way.BUFFER ? endpoint.allocate(payload.remaining()) : null;
        if (buffer != null) {
            buffer.memory().put(payload);
            entry.buffer = buffer;
        }
        if (!withFuture) {
            if (buffer != null) {
                endpoint.send(call, buffer, this, entry.id);
            } else {
                endpoint.send(call, payload, this, entry.id);
            }
            return;
        }
        entry.future = buffer != null
                ? endpoint.send(call, buffer, reply -> reply)
                : endpoint.send(call, payload, reply -> reply);
        entry.future.whenComplete((reply, error) -> {
            if (error == null) {
                onSuccess(entry.id, reply);
            } else {
                onFailure(
                        entry.id,
                        error instanceof RdmaSendException failure
                                ? failure
                                : new RdmaSendException(Outcome.UNKNOWN, Reason.CANCELLED, "Cancelled.", error));
            }
        });
    }

    private void write(Entry entry, RdmaCall call, ByteBuffer payload) {
        RdmaWriter writer = entry.from.endpoint.writer();
        try {
            writer.claim(call, payload.remaining()).put(payload);
        } catch (RdmaSendException refused) {
            onFailure(entry.id, refused);
            return;
        }
        writer.commit(this, entry.id);
    }

    private static ByteBuffer payloadOf(Entry entry) {
        ByteBuffer noise = noise(entry.id, entry.size);
        return entry.sharesCall
                ? ByteBuffer.allocate(Integer.BYTES + entry.size)
                        .order(ByteOrder.LITTLE_ENDIAN)
                        .putInt(entry.id)
                        .put(noise)
                        .flip()
                : noise;
    }

    private static ByteBuffer noise(int id, int size) {
        return ByteBuffer.wrap(NOISE, id & 255, size);
    }

    private void handle(Node node, RdmaDelivery delivery) {
        String id = delivery.headers().get("id");
        Entry entry = entries.get(
                id != null ? Integer.parseInt(id) : delivery.payload().getInt());
        note(entry, 1);
        entry.ranAt = node;
        expect(++entry.runs == 1, "ran twice", entry);
        expect(entry.failure == null || entry.failure.outcome() != Outcome.NOT_SENT, "ran after NOT_SENT", entry);
        expect(delivery.payload().equals(payloadOf(entry)), "arrived damaged", entry);
        expect(delivery.route().equals(entry.call.route()), "took another route", entry);
        expect(entry.call.peer() == null || entry.call.peer().equals(node.machine.name()), "went astray", entry);
        if (entry.ordered) {
            Entry before = latest.put(
                    new Flow(
                            entry.from,
                            node,
                            delivery.route(),
                            delivery.headers().get(RdmaCall.KEY_HEADER),
                            entry.mayStray),
                    entry);
            if (before != null && before.id > entry.id && !mayHaveMoved(entry)) {
                expect(false, "was overtaken by " + before, entry);
            }
        }
        if (entry.deferNanos < 0) {
            answer(entry, delivery);
        } else {
            RdmaResponder responder = delivery.defer();
            world.after(entry.deferNanos, () -> answer(entry, responder));
        }
    }

    /**
     * Until the dead run of a restarted peer is missed, the sender has two peers to choose from, and a message that moves
     * from one to the other has no promise of order.
     */
    private static boolean mayHaveMoved(Entry entry) {
        return entry.mayStray && entry.sentAt <= entry.from.hadSeveralPeersAt + GRACE_NANOS;
    }

    private static void answer(Entry entry, RdmaResponder responder) {
        entry.answered = true;
        switch (entry.answer) {
            case REPLY -> {
                if (entry.way != Way.BUFFER) {
                    responder.reply(noise(~entry.id, entry.replySize), Map.of());
                    break;
                }
                try (RdmaBuffer value = entry.ranAt.endpoint.allocate(entry.replySize)) {
                    value.memory().put(noise(~entry.id, entry.replySize));
                    responder.reply(value, Map.of());
                }
            }
            case NOTHING -> responder.complete();
            case REFUSE -> responder.fail(Reason.LISTENER, "E" + entry.id, "No.");
        }
    }

    @Override
    public void onSuccess(long token, RdmaReply reply) {
        Entry entry = end(token);
        expect(entry.answered && entry.answer != Answer.REFUSE, "succeeded though its listener did not", entry);
        boolean valued = entry.call.wantsReply() && entry.answer == Answer.REPLY;
        expect(
                reply.hasValue() == valued && (!valued || reply.payload().equals(noise(~entry.id, entry.replySize))),
                "got the wrong reply",
                entry);
    }

    @Override
    public void onFailure(long token, RdmaSendException failure) {
        Entry entry = end(token);
        entry.failure = failure;
        if (failure.outcome() == Outcome.FAILED_REMOTELY) {
            expect(entry.answered && ("E" + entry.id).equals(failure.errorCode()), "got the wrong refusal", entry);
        } else {
            expect(failure.outcome() != Outcome.NOT_SENT || entry.runs == 0, "ran before NOT_SENT", entry);
            boolean excused =
                    failure.reason() == Reason.BACK_PRESSURE || (entry.future != null && entry.future.isCancelled());
            expect(!entry.mustSucceed || excused, "failed for no good reason", entry);
        }
    }

    private Entry end(long token) {
        Entry entry = entries.get((int) token);
        note(entry, 2);
        if (entry.buffer != null) {
            // The sender has its memory back, so a peer that still read it would get a damaged message.
            entry.buffer.memory().put(new byte[entry.buffer.size()]);
            entry.buffer.close();
        }
        afterEnd.accept(entry);
        expect(++entry.ends == 1, "ended twice", entry);
        Duration timeout = Objects.requireNonNullElse(
                entry.call.timeout(), entry.from.endpoint.settings().requestTimeout());
        // A timer may be one tick of the wheel late.
        long allowed = timeout.toNanos() + entry.from.frozenNanos - entry.frozenBefore + 1_200_000;
        expect(world.now() - entry.sentAt <= allowed, "outlived its deadline", entry);
        return entry;
    }

    private void note(Entry entry, int event) {
        digest = 31 * (31 * digest + world.now()) + 4L * entry.id + event;
    }

    private void expect(boolean kept, String breach, Entry entry) {
        if (!kept) {
            breaches.add("At %d ns, %s %s".formatted(world.now(), entry, breach));
        }
    }

    /** Runs until every message of a living sender has ended, and checks the promises. */
    void settle() {
        for (int i = 0; i < entries.size(); i++) {
            Entry entry = entries.get(i);
            world.runUntil("the end of message " + i, () -> entry.ends > 0 || entry.from.killed);
        }
        if (!breaches.isEmpty()) {
            throw new AssertionError(breaches.size() + " breaches. The first: " + breaches.get(0));
        }
    }
}
