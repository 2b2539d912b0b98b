package dev.rdmaspring.transport.internal.peer;

import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.internal.dispatch.Dispatcher;
import dev.rdmaspring.transport.internal.link.ConnectRequest;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.LinkHandler;
import dev.rdmaspring.transport.internal.link.LinkListener;
import dev.rdmaspring.transport.internal.link.LinkProvider;
import dev.rdmaspring.transport.internal.loop.SharedLoop;
import dev.rdmaspring.transport.internal.loop.Source;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.peer.ShardRouter.Spell;
import dev.rdmaspring.transport.internal.send.Loan;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.send.Outbox;
import dev.rdmaspring.transport.internal.session.Environment;
import dev.rdmaspring.transport.internal.session.Session;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The sessions that a {@link ShardedSessions} endpoint has on one loop. For that loop only, unless noted. */
final class Shard implements Source, LinkListener.Admission {
    private static final long LATE_RESULT_NANOS = 50_000_000;

    final ShardedSessions spread;
    final SharedLoop loop;
    final Outbox outbox;
    final Sessions sessions;
    private final Environment environment;
    private final Dispatcher dispatcher;
    private final Map<Session, Spell> spells = new HashMap<>();
    private final Set<Provider> providers = EnumSet.noneOf(Provider.class);
    private final Timer pulse = Timer.of(this::onPulse);
    private volatile long lastPulse;

    /** On the endpoint's first loop. */
    Shard(ShardedSessions spread, ShardedSessions.Site site, long receivingMemory) {
        Environment home = spread.environment;
        this.spread = spread;
        loop = site.loop().newView(this);
        outbox = home.outbox().branch(loop, this);
        dispatcher = new Dispatcher(home.settings(), loop, this, outbox, home.faults());
        environment = home.on(loop, site.links(), outbox, dispatcher);
        sessions = new Sessions(environment, this, receivingMemory);
        lastPulse = loop.readClock();
    }

    void start(String instanceId) {
        loop.add(this);
        sessions.startAs(instanceId);
        onPulse();
    }

    private void onPulse() {

        lastPulse = loop.now();
        loop.schedule(pulse, lastPulse + environment.settings().peerTimeout().toNanos() / 4);
    }

    /** Any thread. */
    boolean isStuck() {
        return loop.readClock() - lastPulse
                > environment.settings().peerTimeout().toNanos();
    }

    @Override
    public int poll() {
        int work = dispatcher.poll() + sessions.flush();
        if (sessions.hasWork()) {
            loop.wake();
        }
        return work;
    }

    @Override
    public boolean isExpecting() {
        return outbox.budget.hasMessages();
    }

    void admit(ConnectRequest arrival) {
        LinkProvider links;
        try {
            links = environment.links().apply(arrival.provider());
        } catch (RdmaException e) {
            arrival.discard();
            environment.faults().report(Objects.requireNonNull(e.failure()));
            return;
        }
        if (providers.add(arrival.provider())) {
            // Sources are polled in the order they came, and what links deliver should be answered in the same pass.
            loop.remove(this);
            loop.add(this);
        }
        arrival.admit(links, this);
    }

    @Override
    public @Nullable RdmaFailure refusal(InetSocketAddress remote) {
        return sessions.acceptor.refusalOfLink(remote);
    }

    @Override
    public LinkHandler accept(Link link) {
        return sessions.acceptor.accept(link);
    }

    void send(Spell spell, Loan loan) {
        Outbound message = loan.take();
        if (spell.equals(spells.get(spell.session))) {
            spell.session.sender.send(message);
        } else {
            giveBack(null, List.of(message));
        }
    }

    /** Tells the shard router whether a session is available now, and gives it what the session will not send. */
    void update(Session session, List<Outbound> takenBack) {
        List<Outbound> messages = new ArrayList<>(takenBack);
        Spell over = null;
        if (!session.isAvailable()) {
            over = spells.remove(session);
            session.sender.surrender(messages, message -> true);
        } else if (!spells.containsKey(session)) {
            Spell spell = new Spell(this, session);
            spells.put(session, spell);
            spread.environment.loop().execute(() -> spread.shardRouter.onBegun(spell));
        }
        giveBack(over, messages);
    }

    private void giveBack(@Nullable Spell over, List<Outbound> messages) {
        if (over != null || !messages.isEmpty()) {
            List<Loan> loans = messages.stream().map(Loan::giveBack).toList();
            spread.environment.loop().execute(() -> spread.shardRouter.onGivenBack(over, loans));
        }
    }

    void close() {
        poll();
        loop.cancel(pulse);
        loop.remove(this);
        sessions.close();
        outbox.dropSpares();
        collectLateResults();
    }

    /** A listener may outlast the run, and its lane, which the next run uses too, must hear when it finishes. */
    private void collectLateResults() {
        dispatcher.poll();
        if (sessions.hasRunningListeners()) {
            loop.schedule(Timer.of(this::collectLateResults), loop.now() + LATE_RESULT_NANOS);
        }
    }
}
