package dev.rdmaspring.transport.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.internal.simulator.ManualLoop;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedHost;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedNetwork;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.SplittableRandom;
import java.util.function.BooleanSupplier;

/** Whole engines on one simulated network, with no thread and no real time. The seed decides everything. */
final class World {
    static final long MILLIS = 1_000_000;
    static final long SECONDS = 1000 * MILLIS;

    private record Event(long time, long order, Runnable action) {}

    final SplittableRandom random;
    final SimulatedNetwork network;
    /** See {@link TcpStandIn}. */
    final SimulatedNetwork tcp;
    /** The name server's records. */
    final Map<String, List<Machine>> names = new HashMap<>();

    final List<Node> nodes = new ArrayList<>();
    /** Loops that belong to no engine, such as that of a peer written by hand. */
    final List<ManualLoop> otherLoops = new ArrayList<>();

    private final PriorityQueue<Event> events =
            new PriorityQueue<>(Comparator.comparingLong(Event::time).thenComparingLong(Event::order));
    private long eventCount;
    private long now;
    private int machines;
    private int sleeps;

    World(long seed) {
        random = new SplittableRandom(seed);
        network = new SimulatedNetwork(random.nextLong(), this::now);
        network.delay(5_000, 5_000);
        tcp = new SimulatedNetwork(random.nextLong(), this::now);
        tcp.delay(10_000, 50_000);
    }

    long now() {
        return now;
    }

    Machine machine(String name) {
        String address = "192.0.2." + ++machines;
        SimulatedHost host = network.addHost(name);
        String spare = "198.51.100." + machines;
        SimulatedHost onTcp = tcp.addHost(name);
        return new Machine(
                name,
                host,
                host.addDevice("sim0", address),
                new InetSocketAddress(address, 7471),
                host.addDevice("sim1", spare),
                new InetSocketAddress(spare, 7471),
                onTcp,
                onTcp.addDevice("eth0", address, spare));
    }

    InetAddress[] resolve(String name) throws UnknownHostException {
        if (!names.containsKey(name)) {
            throw new UnknownHostException(name);
        }
        return names.get(name).stream()
                .map(machine -> named(name, machine.address().getAddress()))
                .toArray(InetAddress[]::new);
    }

    /** As the JVM's resolver gives it, with the name inside. */
    private static InetAddress named(String name, InetAddress address) {
        try {
            return InetAddress.getByAddress(name, address.getAddress());
        } catch (UnknownHostException e) {
            throw new AssertionError(e);
        }
    }

    void after(long nanos, Runnable action) {
        events.add(new Event(now + nanos, eventCount++, action));
    }

    void runFor(long nanos) {
        long end = now + nanos;
        while (now < end) {
            step(end);
        }
    }

    void runUntil(String what, BooleanSupplier condition) {
        long end = now + 100 * SECONDS;
        while (!condition.getAsBoolean()) {
            if (now >= end) {
                throw new AssertionError("Waited in vain until " + what);
            }
            step(end);
        }
    }

    /** Gives everybody a turn. Time jumps only when all would sleep. */
    private void step(long limit) {
        if (Thread.currentThread().isInterrupted()) {
            throw new AssertionError("Interrupted at " + now + " ns");
        }
        int work = 0;
        for (; !events.isEmpty() && events.peek().time() <= now; work++) {
            events.remove().action().run();
        }
        for (int i = 0; i < nodes.size(); i++) {
            work += nodes.get(i).step();
        }
        for (ManualLoop loop : otherLoops) {
            work += loop.runOnce();
        }
        long next = work > 0 ? now : nextWakeUp(limit);
        now = Math.max(now + 1_000, next);
        if (work == 0 && ++sleeps % 4 == 0) {
            nodes.forEach(Node::checkLateSleep);
        }
    }

    private long nextWakeUp(long limit) {
        long next = events.isEmpty() ? limit : Math.min(limit, events.peek().time());
        boolean anyRunning = !otherLoops.isEmpty();
        for (Node node : nodes) {
            next = Math.min(next, node.sleepsUntil());
            anyRunning |= node.isRunning();
        }
        for (ManualLoop loop : otherLoops) {
            next = Math.min(next, loop.sleepsUntil());
        }
        // The network moves only when somebody polls it.
        return anyRunning ? now + Math.min(next - now, Math.min(network.nanosUntilDue(), tcp.nanosUntilDue())) : next;
    }

    /** Closes every engine, and checks that all they held came back. */
    void closeAndCheck() {
        List<Node> all = List.copyOf(nodes);
        all.forEach(Node::close);
        runUntil("all have stopped", nodes::isEmpty);
        for (Node node : all) {
            assertThat(node.endpoint.counters().queuedBytes())
                    .as("budget of %s", node)
                    .isZero();
            assertThat(node.engine.bufferBytesInUse())
                    .as("pooled memory of %s", node)
                    .isZero();
        }
        assertThat(network.rnrEvents()).as("receiver-not-ready events").isZero();
        assertThat(network.liveObjects()).isEmpty();
        assertThat(tcp.liveObjects()).isEmpty();
    }
}
