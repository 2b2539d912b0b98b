package dev.rdmaspring.transport.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.Balance;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaLane;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.internal.session.CreditAudit;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedDevice;
import dev.rdmaspring.transport.internal.wire.Hello;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;

/** One seed's cluster, traffic and faults. */
final class RandomRun {
    private static final List<String> SETUP_CALLS = List.of(
            "rdma_create_id",
            "rdma_set_option",
            "rdma_resolve_addr",
            "rdma_resolve_route",
            "rdma_connect",
            "rdma_accept",
            "rdma_establish",
            "ibv_alloc_pd",
            "ibv_create_cq",
            "ibv_reg_mr",
            "ibv_create_qp",
            "ibv_modify_qp",
            "ibv_post_send",
            "ibv_post_recv",
            "ibv_post_srq_recv",
            "ibv_req_notify_cq");
    private static final int ENOMEM = 12;

    private enum Weather {
        /** Breaks are shorter than the resume window and the deadline, so nothing may fail. */
        BREAKS,
        /** Servers drain and restart on a sound network, so no client's message may fail. */
        ROLLING_RESTARTS,
        /** Anything may happen, and anything may fail, but only truthfully. */
        STORM
    }

    private final World world;
    private final SplittableRandom random;
    private final Ledger ledger;
    private final Weather weather;
    private final List<Machine> servers = new ArrayList<>();
    private final List<Machine> clients = new ArrayList<>();
    private final List<Machine> machines = new ArrayList<>();
    private final Map<Machine, Node> current = new LinkedHashMap<>();
    private final Map<Node, List<RdmaLane>> lanes = new HashMap<>();
    private final Duration resumeWindow;
    private final boolean twoAdapters;
    private final boolean fallback;
    private final boolean secret;
    private int faultsUnderWay;

    RandomRun(long seed) {
        world = new World(seed);
        random = world.random.split();
        ledger = new Ledger(world);
        weather = pick(List.of(Weather.BREAKS, Weather.ROLLING_RESTARTS, Weather.STORM, Weather.STORM));
        resumeWindow = Duration.ofMillis(weather == Weather.STORM ? random.nextInt(600) : 60_000);
        twoAdapters = random.nextInt(3) == 0;
        fallback = random.nextInt(3) == 0;
        secret = random.nextInt(4) == 0;
    }

    /** Returns a digest of all that happened. */
    long run() {
        world.network.delay(1_000, 1_000L << random.nextInt(10));
        for (int i = random.nextInt(3); i >= 0; i--) {
            servers.add(world.machine("server" + i));
        }
        for (int i = random.nextInt(3); i >= 0; i--) {
            clients.add(world.machine("client" + i));
        }
        machines.addAll(servers);
        machines.addAll(clients);
        machines.forEach(this::start);
        if (random.nextInt(4) > 0) {
            awaitFullMesh();
        }
        for (int step = 0; step < 60; step++) {
            act();
            if (random.nextBoolean()) {
                world.runFor(span(random.nextInt(8) == 0 ? 100 * World.MILLIS : 200_000));
            }
        }
        world.runUntil("the faults are over", () -> faultsUnderWay == 0);
        ledger.settle();
        checkRecovery();
        world.closeAndCheck();
        ledger.settle();
        return ledger.digest;
    }

    private void start(Machine machine) {
        EndpointSettings.Builder settings = servers.contains(machine)
                ? (twoAdapters ? machine.listeningOnBoth() : machine.listening())
                : (twoAdapters ? machine.diallingBoth(servers) : machine.dialling(servers));
        if (secret) {
            settings.secrets(List.of("the secret of this run"));
        }
        Node node = new Node(
                world,
                machine,
                settings.bufferSize(1024 << random.nextInt(4))
                        .bufferCount(4 + random.nextInt(8))
                        .balance(pick(List.of(Balance.values())))
                        .fallback(fallback)
                        .maxMessageSize(Ledger.MAX_SIZE)
                        .maxPending((256L << 10) << random.nextInt(4))
                        .ackTimeout(random.nextBoolean() ? 8 : 17)
                        .connectTimeout(Duration.ofMillis(300))
                        .peerTimeout(Duration.ofMillis(300))
                        .requestTimeout(Duration.ofSeconds(weather == Weather.STORM ? 2 : 30))
                        .resumeWindow(resumeWindow),
                machine.name(),
                random.nextInt(6) == 0 ? 0 : Hello.ALL_FEATURES);
        current.put(machine, node);
        lanes.put(node, ledger.addLanes(node));
        world.runUntil("it has started", () -> tryStart(node));
    }

    /** A planted failure may hit the start itself. */
    private boolean tryStart(Node node) {
        try {
            node.endpoint.start();
            return true;
        } catch (RdmaException e) {
            assertThat(weather).as("%s", e).isEqualTo(Weather.STORM);
            return false;
        }
    }

    private void act() {
        Node node = current.get(pick(machines));
        int choice = random.nextInt(20);
        if (choice < 14) {
            for (int i = random.nextInt(6) == 0 ? random.nextInt(12) : 0; i >= 0 && node.isRunning(); i--) {
                send(node);
            }
        } else if (choice == 14) {
            RdmaLane lane = pick(lanes.get(node));
            fault(lane::pause, lane::resume);
        } else if (weather == Weather.ROLLING_RESTARTS) {
            if (choice == 15) {
                restart(current.get(pick(servers)), 0);
            }
        } else if (choice < 19) {
            disturb(node);
        } else if (weather == Weather.STORM) {
            restart(node, random.nextInt(3));
        }
    }

    private void send(Node node) {
        boolean fromServer = servers.contains(node.machine);
        String route = pick(Ledger.ROUTES);
        Ledger.Entry entry = new Ledger.Entry();
        entry.from = node;
        entry.call = random.nextBoolean() ? RdmaCall.request(route) : RdmaCall.send(route);
        entry.mustSucceed = weather == Weather.BREAKS || (weather == Weather.ROLLING_RESTARTS && !fromServer);
        List<Machine> peers = fromServer ? clients : servers;
        if (random.nextBoolean()) {
            entry.call = entry.call.toPeer(pick(peers).name());
        }
        entry.ordered = entry.call.peer() != null || peers.size() == 1;
        entry.mayStray = weather == Weather.STORM && entry.call.peer() == null;
        if (route.equals("keyed")) {
            // Until both of a server's addresses have answered, a key's owner is unknown, and named messages go ahead.
            entry.mayStray |= twoAdapters
                    && entry.call.peer() == null
                    && node.endpoint.settings().balance() == Balance.KEY_HASH;
            entry.call = entry.call.withHeaders(Map.of(RdmaCall.KEY_HEADER, "k" + random.nextInt(3)));
        }
        if (random.nextInt(6) == 0) {
            entry.call = entry.call.withTimeout(Duration.ofNanos(span(200 * World.MILLIS)));
            entry.mustSucceed = false;
        }
        if (entry.call.wantsReply() || random.nextInt(6) > 0) {
            entry.size = size();
            entry.replySize = size();
            launch(entry, random.nextInt(4) > 0, random.nextInt(3) == 0);
            return;
        }
        // A burst of one call, which the engine takes as ranges.
        boolean plain = random.nextBoolean();
        for (int i = random.nextInt(40); i >= 0; i--) {
            Ledger.Entry next = new Ledger.Entry();
            next.from = node;
            next.call = entry.call;
            next.mustSucceed = entry.mustSucceed;
            next.ordered = entry.ordered;
            next.mayStray = entry.mayStray;
            next.sharesCall = true;
            next.size = random.nextInt(random.nextInt(10) == 0 ? 3000 : 100);
            launch(next, plain || random.nextInt(4) > 0, !plain && random.nextInt(3) == 0);
        }
    }

    private void launch(Ledger.Entry entry, boolean plain, boolean withFuture) {
        Node node = entry.from;
        entry.way = entry.sharesCall && plain ? Ledger.Way.BYTES : pick(List.of(Ledger.Way.values()));
        entry.answer = plain ? Ledger.Answer.REPLY : pick(List.of(Ledger.Answer.values()));
        entry.deferNanos = random.nextInt(entry.sharesCall ? 20 : 4) == 0 ? span(100 * World.MILLIS) : -1;
        ledger.send(entry, withFuture);
        if (entry.future != null && random.nextInt(3) == 0) {
            world.after(span(20 * World.MILLIS), () -> {
                if (!node.killed) {
                    entry.future.cancel(false);
                }
            });
        }
    }

    private int size() {
        return switch (random.nextInt(40)) {
            case 0 -> random.nextBoolean() ? Ledger.MAX_SIZE : random.nextInt(Ledger.MAX_SIZE);
            case 1, 2 -> 0;
            case 3, 4, 5, 6, 7, 8 -> random.nextInt(10_000);
            default -> random.nextInt(300);
        };
    }

    private void disturb(Node node) {
        SimulatedDevice device = node.machine.device();
        if (random.nextInt(3) == 0) {
            device = fallback && (!twoAdapters || random.nextBoolean())
                    ? node.machine.tcpDevice()
                    : twoAdapters ? node.machine.spare() : device;
        }
        disturb(node, device);
    }

    private void disturb(Node node, SimulatedDevice device) {
        switch (random.nextInt(8)) {
            case 5 -> lose(device, 1 + random.nextInt(20));
            case 0 -> fault(device::cut, device::restore);
            case 1 -> fault(() -> device.blackhole(true), () -> device.blackhole(false));
            case 2 -> node.freeze(span(World.SECONDS));
            case 3 -> node.machine.host().failNext(pick(SETUP_CALLS), ENOMEM);
            case 4 -> device.failCompletionQueues();
            default -> device.failQueuePairs();
        }
    }

    /** Drops packets in short bursts, which the adapters' retries may or may not ride out. */
    private void lose(SimulatedDevice device, int bursts) {
        device.blackhole(bursts % 2 == 1);
        if (bursts > 0) {
            faultsUnderWay++;
            world.after(span(World.MILLIS), () -> {
                faultsUnderWay--;
                lose(device, bursts - 1);
            });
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
    private void restart(Node node, int manner) {
        if (node.stopping) {
            return;
        }
        node.stopping = true;
        switch (manner) {
            case 0 ->
                node.endpoint
                        .drain(Duration.ofMillis(weather == Weather.STORM ? 200 : 3000))
                        .thenRun(node::close);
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

    private void awaitFullMesh() {
        world.runUntil("all are connected", () -> machines.stream().allMatch(this::hasAllPeers));
    }

    private boolean hasAllPeers(Machine machine) {
        List<RdmaPeer> peers = current.get(machine).endpoint.peers();
        return peers.size() == (servers.contains(machine) ? clients : servers).size()
                && peers.stream().allMatch(RdmaPeer::isConnected);
    }

    /** Once faults stop, every pair works again in both directions, and all that was lent comes back. */
    private void checkRecovery() {
        machines.forEach(machine -> machine.host().clearFailures());
        world.runUntil("all have thawed", () -> world.nodes.stream().allMatch(Node::isRunning));
        // Long enough for a link that is dead to be missed.
        world.runFor(400 * World.MILLIS);
        if (weather == Weather.STORM) {
            awaitFullMesh();
        }
        for (Machine from : machines) {
            for (Machine to : servers.contains(from) ? clients : servers) {
                RdmaCall call = RdmaCall.request(pick(Ledger.ROUTES)).toPeer(to.name());
                Ledger.Entry probe =
                        ledger.send(current.get(from), call, random.nextInt(8) == 0 ? Ledger.MAX_SIZE : 10, 10);
                world.runUntil("a probe has ended", () -> probe.ends > 0);
                assertThat(probe.failure).isNull();
            }
        }
        world.runFor(15 * World.MILLIS);
        for (Node node : current.values()) {
            world.runUntil("the budget is back", () -> node.endpoint.counters().queuedBytes() == 0);
            assertThat(lanes.get(node).stream().mapToInt(RdmaLane::running).sum())
                    .isZero();
        }
        awaitFullMesh();
        world.runUntil(
                "all are back on RDMA",
                () -> current.values().stream()
                        .allMatch(node -> node.endpoint.counters().connections(Provider.SOCKET) == 0));
        world.runFor(15 * World.MILLIS);
        awaitFullMesh();
        world.runUntil(
                "no frame is under way",
                () -> current.values().stream()
                        .allMatch(node -> node.endpoint.counters().queuedBytes() == 0));
        CreditAudit.assertBalanced(
                current.values().stream().map(node -> node.endpoint).toList());
    }

    /** A time up to the limit, with short ones as likely as long ones. */
    private long span(long limit) {
        return 1 + random.nextLong(limit >> random.nextInt(10));
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
