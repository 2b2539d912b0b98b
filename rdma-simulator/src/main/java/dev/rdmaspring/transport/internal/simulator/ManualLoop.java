package dev.rdmaspring.transport.internal.simulator;

import dev.rdmaspring.transport.internal.loop.LoopView;
import dev.rdmaspring.transport.internal.loop.ReadyList;
import dev.rdmaspring.transport.internal.loop.SharedLoop;
import dev.rdmaspring.transport.internal.loop.ShortTask;
import dev.rdmaspring.transport.internal.loop.Source;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.loop.Timers;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;

/** A loop with no thread, on virtual time, that a simulation steps by hand. */
public final class ManualLoop implements SharedLoop {
    private final LongSupplier clock;
    private final RandomGenerator random;
    private final Timers timers;
    private Source[] sources = {};
    private final ArrayDeque<Runnable> tasks = new ArrayDeque<>();
    private final ReadyList readyList = new ReadyList(Source::poll);
    private final List<LoopView> views = new ArrayList<>();
    private boolean woken;

    /** A loop on the given clock. */
    public ManualLoop(LongSupplier clock, long seed) {
        this.clock = clock;
        this.random = new SplittableRandom(seed);
        this.timers = new Timers(clock.getAsLong());
    }

    /** Runs one pass and returns the amount of work done. */
    public int runOnce() {
        woken = false;
        int work = timers.expire(now());
        for (int i = tasks.size(); i > 0 && !tasks.isEmpty(); i--, work++) {
            tasks.remove().run();
        }
        for (Source source : sources) {
            work += source.poll();
        }
        return work + readyList.pollAll();
    }

    /** Runs a pass that polls the views that are not ready too. Before a sleep, any work that it finds is a lost wake-up. */
    public int runOnceOverAll() {
        views.forEach(LoopView::markReady);
        return runOnce();
    }

    /** After a pass that did nothing: until when a real loop would sleep, unless one of its sources woke it. */
    public long sleepsUntil() {
        for (Source source : sources) {
            woken |= !source.prepareToSleep();
        }
        return woken || !tasks.isEmpty() || readyList.hasWork() ? now() : timers.nextTime();
    }

    @Override
    public long now() {
        return clock.getAsLong();
    }

    @Override
    public long readClock() {
        return now();
    }

    @Override
    public RandomGenerator random() {
        return random;
    }

    @Override
    public void schedule(Timer timer, long time) {
        timers.schedule(timer, time);
    }

    @Override
    public void cancel(Timer timer) {
        timers.cancel(timer);
    }

    @Override
    public void add(Source source) {
        sources = Stream.concat(Arrays.stream(sources), Stream.of(source)).toArray(Source[]::new);
    }

    @Override
    public void remove(Source source) {
        sources = Arrays.stream(sources).filter(other -> !other.equals(source)).toArray(Source[]::new);
    }

    @Override
    public void execute(Runnable task) {
        tasks.add(task);
    }

    @Override
    public void wake() {
        woken = true;
    }

    @Override
    public boolean isOnLoop() {
        // The one thread of a simulation must never wait.
        return true;
    }

    @Override
    public SharedLoop newView(Source source) {
        LoopView view = new LoopView(this, readyList, source);
        views.add(view);
        return view;
    }

    @Override
    public boolean tryPoll(Source source) {
        // As when a real loop is busy: the poll is left to the next pass.
        return false;
    }

    @Override
    public void log(Runnable statement) {
        statement.run();
    }

    @Override
    public boolean onListenerMessage() {
        return true;
    }

    @Override
    public void executeListener(Runnable task) {
        execute(task);
    }

    @Override
    public boolean offerShortTask(ShortTask task) {
        return false;
    }

    @Override
    public void attend() {}

    @Override
    public void assist(BooleanSupplier done) {}

    @Override
    public void expectListeners() {}

    @Override
    public void close() {
        sources = new Source[0];
        views.forEach(readyList::remove);
        tasks.clear();
    }
}
