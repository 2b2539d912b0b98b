package dev.rdmaspring.transport.internal.peer;

import dev.rdmaspring.transport.internal.dispatch.Dispatcher;
import dev.rdmaspring.transport.internal.loop.SharedLoop;
import dev.rdmaspring.transport.internal.loop.Source;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.send.Loan;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.send.Outbox;
import dev.rdmaspring.transport.internal.session.Environment;
import dev.rdmaspring.transport.internal.session.OutboundLane;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns a {@link Shard} on another loop than its endpoint's first, and passes messages between it and the {@link Router}. */
final class ShardLoop implements Source {

    final SharedLoop loop;
    final Shard shard;

    private final Sessions endpoint;
    private final Outbox outbox;
    private final Dispatcher dispatcher;
    private final long timeoutNanos;
    private final Map<PeerSession, Path> paths = new HashMap<>();
    private final Timer watchdog = Timer.of(this::onWatchdogTick);
    private volatile long lastWatchdogTick;

    /** The way to a session for one unbroken time in which it is available. What is sent after that time comes back. */
    final class Path {
        final PeerSession session;

        /** The cost of its messages that have not ended. The first loop's alone. */
        long lent;

        private Path(PeerSession session) {
            this.session = session;
        }

        /** On the first loop. */
        void send(Outbox home, Outbound message) {
            int cost = OutboundLane.costOf(message.length);
            lent += cost;
            Loan loan = new Loan(home, message, outbox, () -> lent -= cost);
            loop.execute(() -> {
                Outbound standIn = loan.take();
                if (equals(paths.get(session))) {
                    session.sender.send(standIn);
                } else {
                    giveBack(null, List.of(standIn));
                }
            });
        }
    }

    /** On the endpoint's first loop. */
    ShardLoop(Sessions endpoint, Sessions.Site site) {
        Environment home = endpoint.first.environment;
        this.endpoint = endpoint;
        timeoutNanos = home.settings().peerTimeout().toNanos();
        loop = site.loop().newView(this);
        outbox = home.outbox().branch(loop, this);
        dispatcher = new Dispatcher(home.settings(), loop, this, outbox, home.faults());
        shard = new Shard(endpoint, home.on(loop, site.links(), site.sharedMemory(), outbox, dispatcher), this::update);
        lastWatchdogTick = loop.readClock();
    }

    void start(String instanceId, long receivingMemory) {
        loop.add(this);
        shard.start(instanceId, receivingMemory);
        onWatchdogTick();
    }

    private void onWatchdogTick() {
        lastWatchdogTick = loop.now();
        loop.schedule(watchdog, lastWatchdogTick + timeoutNanos / 4);
    }

    /** Any thread. */
    boolean isStuck() {
        return loop.readClock() - lastWatchdogTick > timeoutNanos;
    }

    @Override
    public int poll() {
        int work = dispatcher.poll() + shard.flush();
        if (shard.hasWork()) {
            loop.wake();
        }
        return work;
    }

    @Override
    public boolean isExpecting() {
        return outbox.budget.hasMessages();
    }

    private void update(PeerSession session, List<Outbound> givenBack) {
        List<Outbound> messages = new ArrayList<>(givenBack);
        Path ended = null;
        if (!session.isAvailable()) {
            ended = paths.remove(session);
            session.sender.surrender(messages, message -> true);
        } else if (!paths.containsKey(session)) {
            Path path = new Path(session);
            paths.put(session, path);
            shard.runOn(endpoint.first, () -> endpoint.router.onOpened(path));
        }
        giveBack(ended, messages);
    }

    private void giveBack(@Nullable Path ended, List<Outbound> messages) {
        List<Loan> loans = messages.stream().map(Loan::giveBack).toList();
        shard.runOn(endpoint.first, () -> endpoint.router.onGivenBack(ended, loans));
    }

    void close() {
        poll();
        loop.cancel(watchdog);
        loop.remove(this);
        shard.stopConnecting();
        shard.close();
        outbox.dropSpares();
        dispatcher.collectLateResults(Stream.concat(shard.lanes.stream(), shard.feeds.lanes().stream())
                .toList());
    }
}
