package dev.rdmaspring.transport.internal.dispatch;

import dev.rdmaspring.transport.RdmaBatchHandler;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.loop.RunTimeEstimate;
import java.util.function.BooleanSupplier;

/** Calls a lane's handlers on the thread that has its turn, and times them. Several threads may use it at once. */
final class LaneRunner {
    /** A message that is this near its deadline gets a fresh reading of the clock before it starts. */
    private static final long NEAR_DEADLINE_NANOS = 10_000_000;

    final RunTimeEstimate runTimes = new RunTimeEstimate();

    private final Lane lane;
    private final Loop loop;

    LaneRunner(Lane lane, Loop loop) {
        this.lane = lane;
        this.loop = loop;
    }

    /** Runs a message at once, on the lane's own loop. */
    void runInline(Inbound message) {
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
        runFollowers(message, route);
    }

    /** Runs the messages that follow one in its packet, for as long as each ends at once. The descriptor is left with the last. */
    private void runFollowers(Inbound message, Route route) {
        PeerQueue peerQueue = message.peerQueue();
        int earlier = 0;
        while (message.result == Inbound.Result.DONE
                && message.deferral == null
                && lane.mayStartAtOnce(message)
                && route.sampler.maySkip()
                && peerQueue.reuseForNext(message)) {
            earlier++;
            route.sampler.skip();
            Handlers.run(message);
        }
        if (earlier > 0) {
            route.onRun(message, earlier);
            peerQueue.onRunEnded(message, earlier);
        }
    }

    /**
     * Runs messages until none is left or the slice is over. While no call has blocked, a few messages of one route share a reading of
     * the clock, and the last of them is charged with the time of all.
     */
    void work(long slice, BooleanSupplier stillDriver) {
        // The thread may have run other code since it last ran a handler.
        Thread.interrupted();
        long start = loop.readClock();
        long now = start;
        int calls = 0;
        Inbound message = lane.nextOrLeave();
        while (message != null) {
            Inbound ended = message;
            long before = now;
            boolean handled = call(ended, now);
            boolean timed = ++calls == RunTimeEstimate.RUNS_PER_CLOCK_READ
                    || !sharesClock(ended)
                    || !stillDriver.getAsBoolean();
            now = timed ? loop.readClock() : now;
            boolean more = now - start < slice;
            message = lane.next(ended, more);
            if (!timed && (message == null || message.route != ended.route || !mayStartUntimed(message, now))) {
                timed = true;
                now = loop.readClock();
            }
            if (handled) {
                ended.startedAt = before;
                ended.handlerNanos = now - before;
            }
            if (handled && timed) {
                runTimes.record(now - before, calls + ended.earlier);
            }
            calls = timed ? 0 : calls;
            // At once, since the next handler may block until this answer has arrived. And before leaving, or the next
            // runner's could overtake it.
            Dispatcher back = ended.dispatcher;
            back.post(ended);
            if (message == null && more) {
                message = lane.nextOrLeave();
            }
            if (message == null && more) {
                back.loop.pollNow(back.endpoint);
            } else {
                back.loop.wake();
            }
            if (!more) {
                lane.runOnWorker();
            }
        }
    }

    private static boolean sharesClock(Inbound message) {
        return message.deferral == null && message.target().batches == null && message.earlier == 0;
    }

    private static boolean mayStartUntimed(Inbound message, long now) {
        return sharesClock(message) && !message.isAbandoned(now + NEAR_DEADLINE_NANOS);
    }

    /** Runs a message's handler and returns true, or else drops it or runs its task. */
    private boolean call(Inbound message, long now) {
        if (message.deferral != null) {
            Handlers.runTask(message);
            return false;
        }
        if (message.isAbandoned(now)) {
            message.result = Inbound.Result.DROPPED;
            return false;
        }
        RdmaBatchHandler batches = message.target().batches;
        if (batches == null) {
            Handlers.run(message);
            if (message.followers != null) {
                runSharers(message);
            }
        } else {
            lane.runBatch(batches, message, now);
        }
        return true;
    }

    /** Runs the messages that share a descriptor. Those that must wait go back to the head of their queue. */
    private void runSharers(Inbound message) {
        for (Followers rest = message.followers; rest != null; rest = message.followers) {
            if (message.result != Inbound.Result.DONE
                    || message.deferral != null
                    || lane.isPaused()
                    || message.target().paused) {
                lane.putBack(message.splitOff(rest));
            } else {
                message.advance(rest);
                Handlers.run(message);
            }
        }
    }
}
