package dev.rdmaspring.transport.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaDelivery;
import dev.rdmaspring.transport.RdmaHandler;
import dev.rdmaspring.transport.RdmaLane;
import dev.rdmaspring.transport.RdmaPayload;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.RdmaStream;
import dev.rdmaspring.transport.RdmaStreamHandler;
import dev.rdmaspring.transport.RdmaSubscription;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.TopicPattern;
import dev.rdmaspring.transport.TopicSettings;
import dev.rdmaspring.transport.WhenSlow;
import dev.rdmaspring.transport.internal.session.CreditAudit;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedDevice;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;
import java.util.stream.IntStream;

/** One seed's streams and topics between a server and its clients, through cuts, restarts and slow consumers. */
final class ChannelRun {
    private static final int MAX_SIZE = 100_000;
    private static final List<String> TOPICS = List.of("wait.a", "wait.b", "latest.a", "latest.b", "drop.a", "kept.a");

    private final World world;
    private final SplittableRandom random;

    /** Without restarts, and with breaks that the sessions outlast, so that nothing may fail. */
    private final boolean calm;

    private final List<Machine> machines = new ArrayList<>();
    private final Map<Machine, Node> current = new LinkedHashMap<>();
    private final List<Transfer> transfers = new ArrayList<>();
    private final List<Listener> listeners = new ArrayList<>();
    private final Map<Node, Map<String, Integer>> published = new HashMap<>();
    private final List<String> findings = new ArrayList<>();
    private int runs;
    private int faultsUnderWay;

    ChannelRun(long seed) {
        world = new World(seed);
        random = world.random.split();
        calm = random.nextBoolean();
    }

    void run() {
        world.network.delay(1_000, 1_000L << random.nextInt(9));
        for (int i = 0; i < 2 + random.nextInt(2); i++) {
            machines.add(world.machine(i == 0 ? "server" : "client" + i));
        }
        machines.forEach(this::start);
        awaitSubscriptions();
        for (int step = 0; step < 50; step++) {
            act(current.get(pick(machines)));
            world.runFor(span(random.nextInt(8) == 0 ? 200 * World.MILLIS : 200_000));
        }
        world.runUntil("the faults are over", () -> faultsUnderWay == 0);
        world.runUntil("every stream has ended", () -> transfers.stream().allMatch(Transfer::hasEnded));
        world.runFor(World.SECONDS);
        awaitSubscriptions();
        // The last messages of each topic show whether any before them is unaccounted for.
        current.values().forEach(node -> TOPICS.forEach(topic -> publish(node, topic, 1)));
        world.runFor(World.SECONDS);
        listeners.forEach(Listener::check);
        world.runUntil(
                "no stream is left",
                () -> current.values().stream()
                        .allMatch(node -> node.endpoint.counters().openStreams() == 0));
        assertThat(findings).isEmpty();
        listeners.forEach(listener -> listener.subscription.close());
        world.runFor(50 * World.MILLIS);
        current.values().forEach(node -> CreditAudit.assertNoChannelCredit(node.endpoint));
        world.closeAndCheck();
    }

    private boolean isServer(Node node) {
        return node.machine.equals(machines.get(0));
    }

    private void awaitSubscriptions() {
        world.runUntil(
                "all have subscribed",
                () -> current.values().stream()
                        .allMatch(node -> node.isRunning()
                                && node.endpoint.subscribers("wait.a") == (isServer(node) ? machines.size() - 1 : 1)));
    }

    private void start(Machine machine) {
        EndpointSettings.Builder settings =
                machine.equals(machines.get(0)) ? machine.listening() : machine.dialling(machines.subList(0, 1));
        Node node = new Node(
                world,
                machine,
                settings.bufferSize(1024 << random.nextInt(5))
                        .bufferCount(4 + random.nextInt(8))
                        .maxMessageSize(MAX_SIZE)
                        .maxPending((256L << 10) << random.nextInt(5))
                        .connectTimeout(Duration.ofMillis(300))
                        .peerTimeout(Duration.ofMillis(300))
                        .requestTimeout(Duration.ofSeconds(calm ? 60 : 1))
                        .resumeWindow(Duration.ofMillis(calm ? 60_000 : random.nextInt(400)))
                        .topics(List.of(
                                new TopicSettings(TopicPattern.of("latest.*"), WhenSlow.LATEST, false),
                                new TopicSettings(TopicPattern.of("drop.*"), WhenSlow.DROP, false),
                                new TopicSettings(TopicPattern.of("kept.*"), WhenSlow.WAIT, true))));
        current.put(machine, node);
        published.put(node, new HashMap<>(Map.of("run", runs++)));
        node.lane("stream", (RdmaStreamHandler)
                delivery -> transfers.get(delivery.payload().getInt()).accept(node, delivery));
        listeners.add(new Listener(node));
        node.endpoint.start();
    }

    private void act(Node node) {
        int choice = random.nextInt(20);
        if (!node.isRunning() || node.stopping) {
            return;
        }
        if (choice < 6) {
            Transfer transfer = new Transfer(node);
            transfers.add(transfer);
            transfer.open(transfers.size() - 1);
        } else if (choice < 13) {
            publish(node, pick(TOPICS), 1 + random.nextInt(random.nextBoolean() ? 5 : 200));
        } else if (choice < 15) {
            RdmaLane lane = pick(listeners).subscription.lane();
            fault(lane::pause, lane::resume);
        } else if (choice < 19) {
            SimulatedDevice device = node.machine.device();
            switch (random.nextInt(4)) {
                case 0 -> fault(device::cut, device::restore);
                case 1 -> fault(() -> device.blackhole(true), () -> device.blackhole(false));
                case 2 -> node.freeze(span(World.SECONDS));
                default -> device.failQueuePairs();
            }
        } else if (!calm) {
            restart(node);
        }
    }

    private void fault(Runnable begin, Runnable end) {
        begin.run();
        faultsUnderWay++;
        world.after(span(World.SECONDS), () -> {
            end.run();
            faultsUnderWay--;
        });
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void restart(Node node) {
        node.stopping = true;
        switch (random.nextInt(3)) {
            case 0 -> node.endpoint.drain(Duration.ofMillis(200)).thenRun(node::close);
            case 1 -> node.close();
            default -> node.kill();
        }
        faultsUnderWay++;
        startWhenGone(node);
    }

    private void startWhenGone(Node node) {
        world.after(span(100 * World.MILLIS), () -> {
            if (node.isGone()) {
                start(node.machine);
                faultsUnderWay--;
            } else {
                startWhenGone(node);
            }
        });
    }

    /** A message says which run published it, and its number in its topic. One that is refused at once takes no number. */
    private void publish(Node node, String topic, int count) {
        RdmaCall call = RdmaCall.publish(topic).withoutBlocking();
        Map<String, Integer> numbers = published.get(node);
        for (int i = 0; i < count; i++) {
            int size = random.nextInt(60) == 0 ? random.nextInt(MAX_SIZE - 8) : random.nextInt(50);
            int number = numbers.getOrDefault(topic, 0);
            ByteBuffer payload =
                    ByteBuffer.allocate(8 + size).putInt(0, numbers.get("run")).putInt(4, number);
            CompletableFuture<?> future = node.endpoint.send(call, payload, reply -> null);
            if (!future.isCompletedExceptionally()) {
                numbers.put(topic, number + 1);
            }
        }
    }

    private void require(boolean holds, String promise) {
        if (!holds) {
            findings.add(promise + " (at " + world.now() + " ns)");
        }
    }

    private long span(long limit) {
        return 1 + random.nextLong(limit >> random.nextInt(10));
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    /** A subscription to everything. */
    private final class Listener implements RdmaHandler {
        final RdmaSubscription subscription;

        private final Node node;

        // By the publisher's run.
        private final Map<Integer, Map<String, Integer>> next = new HashMap<>();
        private final Map<Integer, Long> untold = new HashMap<>();
        private final Set<Integer> interrupted = new HashSet<>();

        Listener(Node node) {
            this.node = node;
            subscription = node.endpoint.subscribe(LaneSettings.builder("all")
                    .dispatch(pick(List.of(Dispatch.values())))
                    .route("**", this)
                    .build());
        }

        @Override
        public void onMessage(RdmaDelivery delivery) {
            ByteBuffer payload = delivery.payload().order(ByteOrder.BIG_ENDIAN);
            int run = payload.getInt(0);
            int number = payload.getInt(4);
            Integer expected =
                    next.computeIfAbsent(run, unused -> new HashMap<>()).put(delivery.route(), number + 1);
            if (delivery.missed() < 0) {
                interrupted.add(run);
            }
            // A new session begins with the retained message again.
            int skipped = expected == null ? (calm ? number : 0) : number - expected;
            require(
                    skipped >= 0
                            || (interrupted.contains(run) && delivery.route().startsWith("kept")),
                    "a topic's messages come once and in order");
            long balance = untold.merge(run, skipped - Math.max(0, delivery.missed()), Long::sum);
            require(
                    balance <= 0 || interrupted.contains(run) || !calm,
                    "a gap is told before the message that follows it");
            require(
                    skipped <= 0 || delivery.missed() != 0 || balance <= 0 || interrupted.contains(run),
                    "no gap goes untold");
            require(
                    !calm || skipped == 0 || delivery.route().matches("(latest|drop).*"),
                    "a publisher that waits loses nothing");
        }

        void check() {
            if (node.stopping) {
                return;
            }
            for (Node publisher : current.values()) {
                int run = published.get(publisher).get("run");
                if (isServer(publisher) != isServer(node)) {
                    for (String topic : TOPICS) {
                        require(
                                published
                                        .get(publisher)
                                        .get(topic)
                                        .equals(next.getOrDefault(run, Map.of()).get(topic)),
                                "the last message of " + topic + " arrives");
                    }
                    require(!calm || untold.get(run) == 0, "gaps are counted exactly");
                }
            }
        }
    }

    /** One stream, with a direction or two. */
    private final class Transfer {
        private final Node caller;
        private final RdmaCall.Kind kind =
                pick(List.of(RdmaCall.Kind.DOWNLOAD, RdmaCall.Kind.UPLOAD, RdmaCall.Kind.DUPLEX));
        private final Direction up = new Direction(kind.sendsStream());
        private final Direction down = new Direction(kind.receivesStream());
        private Node listener;

        Transfer(Node caller) {
            this.caller = caller;
        }

        void open(int number) {
            RdmaCall call = RdmaCall.request("stream").as(kind).withoutBlocking();
            if (isServer(caller)) {
                call = call.toPeer(pick(machines.subList(1, machines.size())).name());
            }
            RdmaStream stream = caller.endpoint.openStream(
                    call, ByteBuffer.allocate(4).order(ByteOrder.LITTLE_ENDIAN).putInt(0, number));
            up.write(stream);
            down.read(caller, stream);
        }

        void accept(Node node, RdmaDelivery delivery) {
            require(listener == null, "a stream is opened once");
            listener = node;
            RdmaStream stream = delivery.acceptStream();
            up.read(node, stream);
            down.write(stream);
            if (!kind.receivesStream()) {
                stream.complete();
            }
        }

        boolean hasEnded() {
            boolean ended = (down.ended || caller.killed || caller.isGone())
                    && (listener == null || up.ended || listener.killed || listener.isGone());
            boolean disturbed = up.disturbs() || down.disturbs();
            if (ended && calm && !disturbed && (down.failure == null || down.failure.outcome() != Outcome.NOT_SENT)) {
                require(
                        up.complete && down.complete,
                        "a break that the session outlasts fails no stream: " + down.failure + ", " + up.failure);
            }
            require(!down.complete || up.complete || up.cancelAt >= 0, "success waits for the listener's subscriber");
            return ended;
        }
    }

    /** The items that one end writes, and the other end's slow subscriber. */
    private final class Direction implements Flow.Subscriber<byte[]> {
        final int cancelAt;
        boolean ended;
        boolean complete;
        RdmaSendException failure;

        private final boolean flows;
        private final long seed = random.nextLong();
        private final int count;
        private final boolean fails;
        private Node reader;
        private Flow.Subscription subscription;
        private long requested;
        private int received;

        Direction(boolean flows) {
            this.flows = flows;
            count = flows ? random.nextInt(random.nextInt(4) == 0 ? 400 : 20) : 0;
            fails = flows && random.nextInt(8) == 0;
            cancelAt = count > 0 && random.nextInt(8) == 0 ? random.nextInt(count) : -1;
        }

        boolean disturbs() {
            return fails || cancelAt >= 0;
        }

        private byte[] item(int number) {
            SplittableRandom own = new SplittableRandom(seed + number);
            byte[] item = new byte[own.nextInt(own.nextInt(40) == 0 ? MAX_SIZE : 200)];
            own.nextBytes(item);
            return item;
        }

        void write(RdmaStream stream) {
            if (flows) {
                stream.writeAll(
                        IntStream.range(0, count + (fails ? 1 : 0)).boxed(), (Integer number, RdmaStream out) -> {
                            if (number == count) {
                                out.fail(Reason.LISTENER, "PLANNED", "As planned.");
                            } else {
                                out.write(item(number), Map.of());
                            }
                        });
            }
        }

        void read(Node node, RdmaStream stream) {
            reader = node;
            stream.publisher(RdmaPayload::payloadBytes).subscribe(this);
        }

        @Override
        public void onSubscribe(Flow.Subscription given) {
            subscription = given;
            requestMore();
        }

        private void requestMore() {
            long more = random.nextInt(4) == 0 ? 1000 : 1 + random.nextInt(30);
            world.after(span(20 * World.MILLIS), () -> {
                if (!reader.killed) {
                    requested += more;
                    subscription.request(more);
                }
            });
        }

        @Override
        public void onNext(byte[] item) {
            require(!ended && received < requested, "only what was asked for arrives");
            require(Arrays.equals(item, item(received)), "items come whole, once and in order");
            if (received++ == cancelAt) {
                ended = true;
                subscription.cancel();
            } else if (received == requested) {
                requestMore();
            }
        }

        @Override
        public void onError(Throwable thrown) {
            failure = (RdmaSendException) thrown;
            require(
                    !"PLANNED".equals(failure.errorCode()) || !fails || received == count,
                    "an error comes after the items before it");
            ended = true;
        }

        @Override
        public void onComplete() {
            require(received == count && !fails, "a stream that was cut short never looks complete");
            ended = true;
            complete = true;
        }
    }
}
