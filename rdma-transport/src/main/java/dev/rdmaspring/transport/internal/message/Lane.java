package dev.rdmaspring.transport.internal.message;

import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.RdmaBatchHandler;
import dev.rdmaspring.transport.RdmaLane;
import dev.rdmaspring.transport.Timing;
import dev.rdmaspring.transport.internal.loop.Errand;
import dev.rdmaspring.transport.internal.loop.Pace;
import dev.rdmaspring.transport.internal.loop.RetryingExecutor;
import dev.rdmaspring.transport.internal.loop.SharedLoop;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs the handlers of a group of routes within its concurrency, in the order that its {@link LaneQueue} gives. */
public final class Lane implements RdmaLane, Errand, Runnable {
    final Cancellations cancellations;

    private final LaneSettings settings;
    private final Intake intake;
    private final SharedLoop loop;
    private final RetryingExecutor executor;
    private final boolean inline;
    private final boolean mayBorrowLoop;
    private final int maxRunners;
    private final List<Route> routes = new ArrayList<>();
    private final Pace pace = new Pace();

    // Guarded by this.
    private final LaneQueue queue;
    /** The deferred messages whose task is due. */
    private final ArrayDeque<Inbound> tasks = new ArrayDeque<>();

    private int runners;
    /** The runners that are inside a handler. The others are on their way, and will find the next message. */
    private int busyRunners;

    private int permits;
    private int holdingMessages;
    private int pausedRoutes;

    private volatile boolean paused;

    /** Whether a route is paused or a deferred message holds anything. Otherwise an inline handler needs no lock. */
    private volatile boolean obstructed;

    /** One call's part of the concurrency, kept after it has returned until its deferred messages have finished. */
    static final class Permit {
        private int holders;
    }

    /** A lane that runs handlers on the workers unless its settings name an executor. */
    public Lane(LaneSettings settings, Intake intake, Executor workers) {
        this.settings = settings;
        this.intake = intake;
        loop = intake.loop;
        inline = settings.dispatch() == Dispatch.INLINE;
        Executor own = settings.executor();
        Consumer<Throwable> onRefused = obstacle -> intake.faults.warn(
                Executor.class, "No thread or memory could be had for lane '" + settings.name() + "'.", obstacle);
        executor = new RetryingExecutor(inline ? loop::execute : own != null ? own : workers, loop, onRefused);
        cancellations = new Cancellations(workers);
        mayBorrowLoop = !inline && own == null;
        maxRunners = inline ? 1 : settings.concurrency();
        queue = new LaneQueue(settings.concurrency() > 1, !settings.boundsDeferred());
        paused = settings.paused();
        settings.routes()
                .forEach((name, handler) ->
                        routes.add(new Route(name, handler, this, new ExceptionLog(intake.settings, loop))));
    }

    public List<Route> routes() {
        return routes;
    }

    public boolean isInline() {
        return inline;
    }

    /** Takes a whole message, on the loop that it came by. Inline handlers run on the lane's own loop all the same. */
    public void offer(Inbound message) {
        Inbox inbox = message.inbox();
        SharedLoop here = message.intake.loop;
        // No other loop touches the queue of a peer on an inline lane's loop, so it needs no lock.
        if (inline && here.equals(loop) && !paused && !obstructed && inbox.queue.isEmpty() && !inbox.mustWait()) {
            runInline(message);
            return;
        }
        message.keep();
        boolean first;
        synchronized (this) {
            queue.add(message);
            if (paused || !mayAddRunner()) {
                return;
            }
            first = runners++ == 0;
        }
        if (!(first && mayBorrowLoop && pace.isQuick() && here.offerErrand(this))) {
            runElsewhere();
        }
    }

    private void runInline(Inbound message) {
        Route route = message.target();
        route.onStarted();
        long now = loop.now();
        boolean timed = route.sampler.isDue(now);
        message.startedAt = timed ? loop.readClock() : now;
        Handlers.run(message);
        if (timed) {
            route.sampler.record(message.startedAt, loop.readClock());
        }
        message.handlerNanos = route.sampler.latest();
        if (mustHold(message)) {
            synchronized (this) {
                onReturned(message, null);
            }
        }
        message.intake.collect(message);
    }

    /** Takes back a message unless it has started. Loop only. */
    public boolean remove(Inbound message) {
        boolean removed;
        synchronized (this) {
            removed = queue.remove(message);
        }
        // Others may have waited behind it, with no runner left to notice.
        if (removed) {
            addRunner();
        }
        return removed;
    }

    /** Takes back all of a peer's messages that have not started. Loop only. */
    public synchronized List<Inbound> removeAll(Inbox inbox) {
        return queue.removeAll(inbox);
    }

    /** Looks again at an inbox that was held back. */
    public void release(Inbox inbox) {
        synchronized (this) {
            queue.list(inbox);
        }
        addRunner();
    }

    /** Each runner calls the next before it enters a handler, so they multiply only while there is work for them. */
    private void addRunner() {
        synchronized (this) {
            if ((tasks.isEmpty() && (paused || queue.isEmpty())) || !mayAddRunner()) {
                return;
            }
            runners++;
        }
        runElsewhere();
    }

    private boolean mayAddRunner() {
        return runners < maxRunners && runners == busyRunners && hasRoom();
    }

    private boolean hasRoom() {
        return busyRunners + permits < settings.concurrency();
    }

    @Override
    public void runElsewhere() {
        executor.execute(this);
    }

    @Override
    public void runBriefly() {
        work(Pace.SLICE_NANOS);
    }

    @Override
    public void run() {
        work(inline ? Pace.SLICE_NANOS : Long.MAX_VALUE);
    }

    private void work(long slice) {
        // The thread may have run other code since it last ran a handler.
        Thread.interrupted();
        long start = loop.readClock();
        long now = start;
        Inbound message = next(null, true);
        while (message != null) {
            now = call(message, now);
            boolean more = now - start < slice;
            Inbound ended = message;
            Intake back = ended.intake;
            message = next(ended, more);
            back.post(ended);
            if (message == null && more) {
                back.loop.pollNow(back.endpoint);
            } else {
                back.loop.wake();
            }
            if (!more) {
                runElsewhere();
            }
        }
    }

    /** Runs a message's handler, or its task if it is deferred. Returns the time afterwards. */
    private long call(Inbound message, long now) {
        if (message.deferral == null && message.isAbandoned(now)) {
            message.result = Inbound.Result.DROPPED;
            return now;
        }
        if (maxRunners > 1) {
            addRunner();
        }
        if (message.deferral != null) {
            Handlers.runTask(message);
            return loop.readClock();
        }
        RdmaBatchHandler batches = message.target().batches;
        if (batches == null) {
            Handlers.run(message);
        } else {
            runBatch(batches, message, now);
        }
        long end = loop.readClock();
        pace.record(end - now);
        message.startedAt = now;
        message.handlerNanos = end - now;
        return end;
    }

    /** Passes on the messages that joined the first. The caller passes on the first. */
    private void runBatch(RdmaBatchHandler handler, Inbound first, long now) {
        List<Inbound> batch = new ArrayList<>();
        batch.add(first);
        Handlers.runBatch(handler, batch, now);
        if (batch.size() == 1) {
            return;
        }
        synchronized (this) {
            Permit shared = null;
            for (int i = 0; i < batch.size(); i++) {
                shared = onReturned(batch.get(i), shared);
            }
        }
        long nanos = loop.readClock() - now;
        for (int i = 1; i < batch.size(); i++) {
            Inbound follower = batch.get(i);
            Intake back = follower.intake;
            follower.startedAt = now;
            follower.handlerNanos = nanos;
            back.post(follower);
            if (!back.equals(first.intake)) {
                back.loop.wake();
            }
        }
    }

    synchronized void fill(List<Inbound> batch, int limit) {
        if (!paused) {
            queue.fill(batch, limit);
        }
    }

    /** Ends the last call and takes the next message. When there is none, the caller is no longer a runner. */
    private synchronized @Nullable Inbound next(@Nullable Inbound last, boolean wanted) {
        if (last != null) {
            busyRunners--;
            onReturned(last, null);
        }
        if (!wanted) {
            return null;
        }
        Inbound message = hasRoom() ? tasks.poll() : null;
        if (message == null && hasRoom() && !paused) {
            try {
                message = queue.poll();
            } catch (OutOfMemoryError e) {
                // The messages stay queued and this runner stays counted, so trying again later loses nothing.
                executor.retry(this, e);
                return null;
            }
            if (message != null) {
                message.target().onStarted();
            }
        }
        if (message == null) {
            runners--;
        } else {
            busyRunners++;
        }
        return message;
    }

    private boolean mustHold(Inbound message) {
        Deferral deferral = message.deferral;
        return deferral != null
                && !deferral.isFinished()
                && (message.keyed || deferral.isInOrder() || settings.boundsDeferred());
    }

    /** Frees a finished message's key, or lets a deferred one keep what it needs. Returns the call's permit, if any. */
    private @Nullable Permit onReturned(Inbound message, @Nullable Permit shared) {
        Deferral deferral = message.deferral;
        if (deferral == null || !mustHold(message)) {
            if (message.key != null && !message.holding) {
                queue.release(message);
            }
            return shared;
        }
        if (!message.holding) {
            message.holding = true;
            holdingMessages++;
            reviewObstructions();
        }
        try {
            queue.hold(message, deferral.isInOrder());
            if (settings.boundsDeferred() && message.permit == null) {
                Permit permit = shared != null ? shared : new Permit();
                permits += permit.holders++ == 0 ? 1 : 0;
                message.permit = permit;
                return permit;
            }
        } catch (OutOfMemoryError e) {
            // Without them it would run on outside the order and the bound.
            message.cancelled = true;
        }
        return shared;
    }

    /** Queues the task of a deferred message. On the message's loop. */
    void addTask(Inbound message) {
        synchronized (this) {
            dropPermit(message);
            tasks.add(message);
        }
        addRunner();
    }

    /** Stops counting a deferred message against the concurrency. On the message's loop. */
    void releasePermit(Inbound message) {
        synchronized (this) {
            dropPermit(message);
        }
        addRunner();
    }

    private void dropPermit(Inbound message) {
        if (message.permit != null && --message.permit.holders == 0) {
            permits--;
        }
        message.permit = null;
    }

    void onFinished(Inbound message) {
        message.target().onFinished(message, message.intake.equals(intake));
        if (message.holding) {
            synchronized (this) {
                message.holding = false;
                holdingMessages--;
                dropPermit(message);
                queue.release(message);
                reviewObstructions();
            }
            addRunner();
        }
    }

    private void reviewObstructions() {
        obstructed = holdingMessages > 0 || pausedRoutes > 0;
    }

    private Route route(String name) {
        return routes.stream()
                .filter(route -> route.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("Lane '%s' has no route '%s'. Use one of %s."
                        .formatted(settings.name(), name, settings.routes().keySet())));
    }

    @Override
    public void pause(String route) {
        setPaused(route(route), true);
    }

    @Override
    public void resume(String route) {
        setPaused(route(route), false);
        addRunner();
    }

    private synchronized void setPaused(Route route, boolean pause) {
        if (route.paused != pause) {
            route.paused = pause;
            pausedRoutes += pause ? 1 : -1;
            if (!pause) {
                queue.onResumed();
            }
            reviewObstructions();
        }
    }

    @Override
    public int running(String route) {
        return route(route).running();
    }

    @Override
    public synchronized void pause() {
        paused = true;
    }

    @Override
    public void resume() {
        paused = false;
        addRunner();
    }

    @Override
    public boolean isPaused() {
        return paused;
    }

    @Override
    public int running() {
        int running = 0;
        for (Route route : routes) {
            running += route.running();
        }
        return running;
    }

    @Override
    public Timing timing(String route) {
        return route(route).timing();
    }
}
