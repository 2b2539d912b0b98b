package dev.rdmaspring.transport.internal.link;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.DeviceSettings;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.internal.simulator.ManualLoop;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/** A dialling and a listening provider, each on a loop of its own, which the test's thread steps. */
public final class LinkRig implements LinkListener.Acceptor, AutoCloseable {
    public final Fabric clientFabric;
    public final Fabric serverFabric;
    public final ManualLoop clientLoop;
    public final ManualLoop serverLoop;
    public final LinkProvider clientLinks;
    public final LinkProvider serverLinks;
    public final InetAddress serverAddress;
    public final EndpointSettings.Builder clientSettings;
    public final EndpointSettings.Builder serverSettings;
    public final List<LinkEnd> accepted = new ArrayList<>();
    public DeviceSettings clientDevice;
    public DeviceSettings serverDevice;
    public RdmaFailure refusal;
    public RdmaFailure listenerFailure;
    public Consumer<LinkEnd> onAccept = end -> {};
    public Supplier<LinkEnd> handlers = LinkEnd::new;
    public LinkListener listener;

    private final LongSupplier clock;
    private final Runnable idle;

    public record Pair(LinkEnd client, LinkEnd server) {}

    /** A rig whose client binds its address, so that traffic crosses the wire. Idling lets time pass. */
    public LinkRig(
            Fabric clientFabric,
            InetAddress clientAddress,
            Fabric serverFabric,
            InetAddress serverAddress,
            LongSupplier clock,
            Runnable idle) {
        this.clientFabric = clientFabric;
        this.serverFabric = serverFabric;
        this.serverAddress = serverAddress;
        this.clock = clock;
        this.idle = idle;
        clientLoop = new ManualLoop(clock, 1);
        serverLoop = new ManualLoop(clock, 2);
        clientLinks = clientFabric.attach(clientLoop);
        serverLinks = serverFabric.attach(serverLoop);
        // Providers are told their addresses apart from the settings, which only have to be valid.
        List<InetSocketAddress> somewhere = List.of(new InetSocketAddress(serverAddress, 1));
        clientSettings = EndpointSettings.builder("client")
                .connect(somewhere)
                .localAddress(new InetSocketAddress(clientAddress, 0));
        serverSettings = EndpointSettings.builder("server").connect(somewhere);
    }

    /** Random packets of 1 to that many bytes. */
    public static List<byte[]> packets(long seed, int count, int largest) {
        Random random = new Random(seed);
        List<byte[]> packets = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            byte[] packet =
                    new byte[random.nextInt(8) == 0 ? largest : 1 + random.nextInt(1 + ((largest - 1) >> (i % 8)))];
            random.nextBytes(packet);
            packets.add(packet);
        }
        return packets;
    }

    public InetSocketAddress listen() {
        return listen(new InetSocketAddress(serverAddress, 0));
    }

    public InetSocketAddress listen(InetSocketAddress address) {
        listener = serverLinks.listen(serverSettings.build(), serverDevice, address, this);
        return listener.address();
    }

    public LinkEnd dial(InetSocketAddress address) {
        return dial(clientLinks, address);
    }

    public LinkEnd dial(LinkProvider from, InetSocketAddress address) {
        LinkEnd end = new LinkEnd();
        end.link = from.connect(clientSettings.build(), clientDevice, address, 7, end);
        return end;
    }

    /** Opens a link, listening first if nothing does yet. */
    public Pair connect() {
        return opened(dial(listener == null ? listen() : listener.address()));
    }

    /** Waits for both ends of the latest dial to open. */
    public Pair opened(LinkEnd client) {
        runUntil(() -> client.open || client.failure != null);
        assertThat(client.failure).isNull();
        runUntil(() -> serverOf(client) != null);
        return new Pair(client, serverOf(client));
    }

    public RdmaFailure failureOf(LinkEnd end) {
        runUntil(() -> end.failure != null);
        return end.failure;
    }

    /** Sends packets both ways at once, and checks that they arrive whole and in order. */
    public void exchange(Pair pair, int count, int largest) {
        List<byte[]> out = packets(1, count, largest);
        List<byte[]> back = packets(2, count, largest);
        pair.client.received.clear();
        pair.server.received.clear();
        pair.client.send(out);
        pair.server.send(back);
        runUntil(() -> (pair.client.received.size() >= count && pair.server.received.size() >= count)
                || pair.client.failure != null);
        assertThat(pair.client.failure).isNull();
        assertSame(pair.server.received, out);
        assertSame(pair.client.received, back);
    }

    public static void assertSame(List<byte[]> received, List<byte[]> sent) {
        assertThat(received.size()).isEqualTo(sent.size());
        for (int i = 0; i < sent.size(); i++) {
            assertThat(Arrays.mismatch(received.get(i), sent.get(i)))
                    .as("packet %d", i)
                    .isNegative();
        }
    }

    public void runUntil(BooleanSupplier condition) {
        runUntil(condition, clientLoop, serverLoop);
    }

    /** Runs only the given loops. */
    public void runUntil(BooleanSupplier condition, ManualLoop... loops) {
        long start = clock.getAsLong();
        while (!condition.getAsBoolean()) {
            if (clock.getAsLong() - start > TimeUnit.SECONDS.toNanos(100)) {
                throw new AssertionError("The condition never came true");
            }
            if (Thread.interrupted()) {
                throw new AssertionError("Timed out");
            }
            int work = 0;
            for (ManualLoop loop : loops) {
                work += loop.runOnce();
            }
            if (work == 0) {
                idle.run();
            }
        }
    }

    /** Gives something that must not happen the time to. */
    public void runFor(Duration time, ManualLoop... loops) {
        long end = clock.getAsLong() + time.toNanos();
        runUntil(() -> clock.getAsLong() - end >= 0, loops);
    }

    public void settle() {
        runFor(Duration.ofMillis(50), clientLoop, serverLoop);
    }

    @Override
    public RdmaFailure refusal(InetSocketAddress remote) {
        return refusal;
    }

    @Override
    public LinkHandler accept(Link link) {
        LinkEnd end = handlers.get();
        end.link = link;
        accepted.add(end);
        onAccept.accept(end);
        return end;
    }

    @Override
    public void onClosed(RdmaFailure failure) {
        listenerFailure = failure;
    }

    @Override
    public void close() {
        clientLinks.close();
        serverLinks.close();
        clientFabric.close();
        serverFabric.close();
    }

    private LinkEnd serverOf(LinkEnd client) {
        return accepted.stream()
                .filter(end -> end.open && end.link.remoteAddress().equals(client.link.localAddress()))
                .reduce((older, newer) -> newer)
                .orElse(null);
    }
}
