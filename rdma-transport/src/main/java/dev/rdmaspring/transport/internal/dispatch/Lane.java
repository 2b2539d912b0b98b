package dev.rdmaspring.transport.internal.dispatch;

import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.RdmaBatchHandler;
import dev.rdmaspring.transport.RdmaLane;
import dev.rdmaspring.transport.Timing;
import dev.rdmaspring.transport.internal.loop.RetryingExecutor;
import dev.rdmaspring.transport.internal.loop.RunTimeEstimate;
import dev.rdmaspring.transport.internal.loop.SharedLoop;
import dev.rdmaspring.transport.internal.loop.ShortTask;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.message.Mailbox;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Runs the handlers of a group of routes within its concurrency, in the order that its {@link LaneQueue} gives. Its runners share a
 * {@link CombiningLock}, and loops leave their messages and changes for the holder. An inline lane's changes all run on its own loop.
 */
public final class Lane implements RdmaLane, ShortTask, Runnable {
    private static final long RETRY_NANOS = 1_000_000;

    final Cancellations cancellations;

    private final LaneSettings settings;

    private final SharedLoop loop;
    private final RetryingExecutor executor;
    private final boolean inline;
    private final boolean mayRunOnDriver;
    private final int maxRunners;
    private final List<Route> routes = new ArrayList<>();
    private final LaneRunner runner;
    private final CombiningLock lock = new CombiningLock();
    /** The messages that are on their way to the queue. */
    private final Mailbox<Inbound> arrivals = new Mailbox<>();
    /** What loops have left for the lock's holder to do. Each holder empties it. */
    private final Queue<Runnable> changes = new ConcurrentLinkedQueue<>();

    private final Consumer<Inbound> enqueue;

    // Guarded by the lock.
    private final LaneQueue queue;
    /** The deferred messages whose task is due. */
    private final ArrayDeque<Inbound> tasks = new ArrayDeque<>();

    private int runners;
    /** The runners that are inside a handler. The others are on their way, and will find the next message. */
    private int busyRunners;

    private int permits;
    private int holdingMessages;

    private volatile boolean paused;

    /** Whether an arrival may need a new runner. Otherwise the lock's next holder finds it, and the loop need not try the lock. */
    private volatile boolean mayNeedRunner = true;

    /** One call's part of the concurrency, kept after it has returned until its deferred messages have finished. */
    static final class Permit {
        private int holders;
    }

    /** A lane that runs handlers on the workers unless its settings name an executor. */
    public Lane(LaneSettings settings, Dispatcher dispatcher, Executor workers) {
        this.settings = settings;

        loop = dispatcher.loop;
        runner = new LaneRunner(this, loop);
        inline = settings.dispatch() == Dispatch.INLINE;
        Executor own = settings.executor();
        Consumer<Throwable> onRefused = obstacle -> dispatcher.faults.warn(
                Executor.class, "No thread or memory could be had for lane '" + settings.name() + "'.", obstacle);
        executor = new RetryingExecutor(inline ? loop::executeListener : own != null ? own : workers, loop, onRefused);
        cancellations = new Cancellations(workers);
        mayRunOnDriver = !inline && own == null;
        maxRunners = inline ? 1 : settings.concurrency();
        queue = new LaneQueue(settings.concurrency() > 1, !settings.boundsDeferred());
        enqueue = queue::add;
        paused = settings.paused();
        settings.routes()
                .forEach((name, handler) ->
                        routes.add(new Route(name, handler, this, new ExceptionLog(dispatcher.settings, loop))));
    }

    public List<Route> routes() {
        return routes;
    }

    public boolean isConcurrent() {
        return settings.concurrency() > 1;
    }

    public boolean isInline() {
        return inline;
    }

    /** Takes a whole message, on the loop that it came by. Inline handlers run on the lane's own loop all the same. */
    public void offer(Inbound message) {
        SharedLoop here = message.dispatcher.loop;
        boolean onOwnThread = here.onListenerMessage();
        if (inline && loop.isOnLoop()) {
            if (onOwnThread && mayStartAtOnce(message)) {
                runInline(message);
            } else {
                message.keep();
                lock.lock();
                try {
                    queue.add(message);
                } finally {
                    unlockAndDispatch();
                }
            }
            return;
        }
        message.keep();
        arrivals.post(message);
        if (mayNeedRunner && lock.tryLockOrLeaveWork() && unlock()) {
            if (!onOwnThread && settings.executor() != null) {
                // That executor might run the handler on this very thread.
                here.executeListener(this::runOnWorker);
            } else if (!(mayRunOnDriver && isOnlyRunner() && runner.runTimes.isQuick() && here.offerShortTask(this))) {
                runOnWorker();
            }
        }
    }

    /** Needs no lock, since only an inline lane's own loop writes what this reads of the queues. */
    boolean mayStartAtOnce(Inbound message) {
        PeerQueue peerQueue = message.peerQueue();
        return !paused
                && !message.target().paused
                && holdingMessages == 0
                && peerQueue.queue.isEmpty()
                && peerQueue.paused.isEmpty()
                && !peerQueue.mustWait();
    }

    /** Read without the lock, since it only chooses the thread. */
    private boolean isOnlyRunner() {
        return runners == 1;
    }

    private void runInline(Inbound message) {
        runner.runInline(message);
        if (mustHold(message)) {
            change(() -> onReturned(message, null));
        }
        message.dispatcher.collect(message);
    }

    /** Takes back a message. If that is too late or cannot be done at once, it comes back through its dispatcher. Loop only. */
    public boolean remove(Inbound message) {
        if (!lock.tryLock()) {
            removeLater(message);
            return false;
        }
        try {
            catchUp();
            return queue.remove(message);
        } finally {
            unlockAndDispatch();
        }
    }

    private void removeLater(Inbound message) {
        PeerQueue peerQueue = message.peerQueue();
        long sequence = message.sequence;
        Dispatcher back = message.dispatcher;
        Runnable retry = () -> {
            // It may have finished meanwhile, and been reused.
            if (message.inUse
                    && peerQueue.equals(message.peerQueue)
                    && message.sequence == sequence
                    && remove(message)) {
                message.result = Inbound.Result.DROPPED;
                peerQueue.onFinished(message);
            }
        };
        back.loop.schedule(Timer.of(retry), back.loop.now() + RETRY_NANOS);
    }

    /**
     * Takes back all of a peer's messages that have not started. Loop only. The peer must be told exactly which, so this spins until a
     * runner has finished taking its next one.
     */
    public List<Inbound> removeAll(PeerQueue peerQueue) {
        lock.lock();
        try {
            catchUp();
            return queue.removeAll(peerQueue);
        } finally {
            unlockAndDispatch();
        }
    }

    /** Looks again at a peer queue that was held back. */
    public void release(PeerQueue peerQueue) {
        change(() -> queue.list(peerQueue));
    }

    /** Has the change made under the lock, in order with the others, and waits for no runner. */
    private void change(Runnable change) {
        if (!inline) {
            changes.add(change);
            if (lock.tryLockOrLeaveWork()) {
                unlockAndDispatch();
            }
        } else if (loop.isOnLoop()) {
            lock.lock();
            try {
                change.run();
            } finally {
                unlockAndDispatch();
            }
        } else {
            loop.execute(() -> change(change));
        }
    }

    /** Takes in what was left for the lock's holder. */
    private void catchUp() {
        applyChanges();
        arrivals.drain(enqueue);
    }

    private void applyChanges() {
        for (Runnable change = changes.poll(); change != null; change = changes.poll()) {
            change.run();
        }
    }

    private void unlockAndDispatch() {
        if (unlock()) {
            runOnWorker();
        }
    }

    /** Returns true if it has counted a new runner, which the caller must start. */
    private boolean unlock() {
        boolean added = false;
        Throwable fault = null;
        do {
            try {
                applyChanges();
                added |= addRunnerIfNeeded();
            } catch (RuntimeException | Error e) {
                fault = e;
            }
        } while (!lock.tryUnlock());
        if (fault != null) {
            executor.retry(() -> change(() -> {}), fault);
        }
        return added;
    }

    /** Each runner adds the next before it enters a handler, so they multiply only while there is work for them. */
    private boolean addRunnerIfNeeded() {
        boolean mayAdd = mayAddRunner();
        setMayNeedRunner(mayAdd && !paused);
        if (!mayAdd) {
            return false;
        }
        // After the flag is published, so that the loop sees that or this sees the loop's message.
        arrivals.drain(enqueue);
        if (tasks.isEmpty() && (paused || queue.isEmpty())) {
            return false;
        }
        runners++;
        setMayNeedRunner(false);
        return true;
    }

    private void setMayNeedRunner(boolean value) {
        if (mayNeedRunner != value) {
            mayNeedRunner = value;
        }
    }

    private boolean mayAddRunner() {
        return runners < maxRunners && runners == busyRunners && hasRoom();
    }

    private boolean hasRoom() {
        return busyRunners + permits < settings.concurrency();
    }

    @Override
    public void runOnWorker() {
        executor.execute(this);
    }

    @Override
    public void runOnDriver(BooleanSupplier stillDriver) {
        runner.work(RunTimeEstimate.SLICE_NANOS, stillDriver);
    }

    @Override
    public void run() {
        runner.work(inline ? RunTimeEstimate.SLICE_NANOS : Long.MAX_VALUE, () -> false);
    }

    /** Passes on the messages that joined the first. The caller passes on the first. */
    void runBatch(RdmaBatchHandler handler, Inbound first, long now) {
        List<Inbound> batch = new ArrayList<>();
        batch.add(first);
        Handlers.runBatch(handler, batch, now);
        if (batch.size() == 1) {
            return;
        }
        lock.lock();
        try {
            Permit shared = null;
            for (int i = 0; i < batch.size(); i++) {
                shared = onReturned(batch.get(i), shared);
            }
        } finally {
            unlockAndDispatch();
        }
        long nanos = loop.readClock() - now;
        for (int i = 1; i < batch.size(); i++) {
            Inbound follower = batch.get(i);
            Dispatcher back = follower.dispatcher;
            follower.startedAt = now;
            follower.handlerNanos = nanos;
            back.post(follower);
            if (!back.equals(first.dispatcher)) {
                back.loop.wake();
            }
        }
    }

    void putBack(Inbound message) {
        lock.lock();
        try {
            message.peerQueue().queue.addFirst(message);
            queue.list(message.peerQueue());
        } finally {
            unlockAndDispatch();
        }
    }

    /** Whether its messages start one at a time on a worker, so that neighbours may share a descriptor. */
    public boolean takesFollowers() {
        return !inline && !isConcurrent() && routes.get(0).batches == null;
    }

    void fill(List<Inbound> batch, int limit) {
        lock.lock();
        try {
            catchUp();
            if (!paused) {
                queue.fill(batch, limit);
            }
        } finally {
            unlockAndDispatch();
        }
    }

    /** Ends the last call, and takes the next message if one is wanted and at hand. */
    @Nullable
    Inbound next(Inbound last, boolean wanted) {
        lock.lock();
        try {
            busyRunners--;
            onReturned(last, null);
            return wanted ? take() : null;
        } catch (OutOfMemoryError | IllegalStateException e) {
            // The runner tries once more before it leaves.
            return null;
        } finally {
            unlockAndDispatch();
        }
    }

    /** Takes the next message. When there is none, the caller is no longer a runner. */
    @Nullable
    Inbound nextOrLeave() {
        Throwable obstacle;
        lock.lock();
        try {
            Inbound message = take();
            runners -= message == null ? 1 : 0;
            return message;
        } catch (OutOfMemoryError | IllegalStateException e) {
            obstacle = e;
        } finally {
            unlockAndDispatch();
        }
        // The messages stay queued and this runner stays counted, so trying again later loses nothing.
        executor.retry(this, obstacle);
        return null;
    }

    private @Nullable Inbound take() {
        catchUp();
        Inbound message = hasRoom() ? tasks.poll() : null;
        if (message == null && hasRoom() && !paused) {
            message = queue.poll();
            if (message != null) {
                message.target().onStarted();
            }
        }
        busyRunners += message == null ? 0 : 1;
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
        Permit permit = takePermit(message);
        change(() -> {
            drop(permit);
            tasks.add(message);
        });
    }

    /** Stops counting a deferred message against the concurrency. On the message's loop. */
    void releasePermit(Inbound message) {
        Permit permit = takePermit(message);
        change(() -> drop(permit));
    }

    private static @Nullable Permit takePermit(Inbound message) {
        Permit permit = message.permit;
        message.permit = null;
        return permit;
    }

    private void drop(@Nullable Permit permit) {
        if (permit != null && --permit.holders == 0) {
            permits--;
        }
    }

    void onFinished(Inbound message) {
        message.target().onFinished(message);
        if (message.holding) {
            releaseAllOf(message);
        }
    }

    /** Takes what it holds off the message first, since that may be reused before the change is made. */
    private void releaseAllOf(Inbound message) {
        PeerQueue peerQueue = message.peerQueue();
        Permit permit = takePermit(message);
        BusyKeys.Key key = message.key;
        boolean keptPlace = message.keepsPlace;
        message.key = null;
        message.keepsPlace = false;
        message.holding = false;
        change(() -> {
            holdingMessages--;
            drop(permit);
            queue.release(peerQueue, key, keptPlace);
        });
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
        Route target = route(route);
        target.paused = true;
        // Once more, behind any resume that has yet to take effect.
        change(() -> target.paused = true);
        awaitStarts();
    }

    @Override
    public void resume(String route) {
        Route target = route(route);
        change(() -> {
            target.paused = false;
            queue.onResumed();
        });
    }

    @Override
    public int running(String route) {
        return route(route).running();
    }

    @Override
    public void pause() {
        paused = true;
        awaitStarts();
    }

    /** Makes sure that {@link #running()} counts a message that a runner took before it could see a pause. */
    private void awaitStarts() {
        if (!loop.isOnLoop()) {
            lock.awaitRelease();
        }
    }

    @Override
    public void resume() {
        paused = false;
        change(() -> {});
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
