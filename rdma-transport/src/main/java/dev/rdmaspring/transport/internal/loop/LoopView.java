package dev.rdmaspring.transport.internal.loop;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** A loop as one source sees it. Whatever is asked of the loop through the view puts that source on the {@link ReadyList}. */
public final class LoopView implements SharedLoop {
    final Source source;
    /** Whether another thread has put it on the ready list's stack. */
    final AtomicBoolean signalled = new AtomicBoolean();

    @Nullable
    LoopView nextSignalled;

    // Loop only.
    boolean added;
    boolean queued;
    /** Whether it is queued because it has work, and not merely because its last poll found some. */
    boolean due;

    boolean polling;
    boolean mayBeExpecting;

    private final SharedLoop loop;
    private final ReadyList readyList;
    private final Source singlePoll;

    public LoopView(SharedLoop loop, ReadyList readyList, Source source) {
        this.loop = loop;
        this.readyList = readyList;
        this.source = source;
        singlePoll = () -> readyList.poll(this);
    }

    @Override
    public void markReady() {
        if (!polling) {
            readyList.mark(this);
        }
    }

    @Override
    public void wake() {
        // The loop writes its owner on every pass, so a busy sender avoids reading that.
        if (!signalled.get() && loop.isOnLoop()) {
            // Whoever is on the loop looks at the ready list before leaving it or sleeping.
            readyList.mark(this);
        } else {
            readyList.signal(this);
            loop.wake();
        }
    }

    @Override
    public void add(Source other) {
        if (source.equals(other)) {
            added = true;
            readyList.mark(this);
        } else {
            loop.add(other);
        }
    }

    @Override
    public void remove(Source other) {
        if (source.equals(other)) {
            readyList.remove(this);
        } else {
            loop.remove(other);
        }
    }

    @Override
    public boolean tryPoll(Source other) {
        return loop.tryPoll(source.equals(other) ? singlePoll : other);
    }

    @Override
    public void schedule(Timer timer, long time) {
        if (!equals(timer.view)) {
            timer.view = this;
        }
        loop.schedule(timer, time);
    }

    @Override
    public void execute(Runnable task) {
        loop.execute(marking(task));
    }

    @Override
    public void executeListener(Runnable task) {
        loop.executeListener(marking(task));
    }

    private Runnable marking(Runnable task) {
        return () -> {
            markReady();
            task.run();
        };
    }

    @Override
    public SharedLoop newView(Source other) {
        return loop.newView(other);
    }

    @Override
    public long now() {
        return loop.now();
    }

    @Override
    public long readClock() {
        return loop.readClock();
    }

    @Override
    public RandomGenerator random() {
        return loop.random();
    }

    @Override
    public void cancel(Timer timer) {
        loop.cancel(timer);
    }

    @Override
    public void log(Runnable statement) {
        loop.log(statement);
    }

    @Override
    public boolean isOnLoop() {
        return loop.isOnLoop();
    }

    @Override
    public boolean offerShortTask(ShortTask task) {
        return loop.offerShortTask(task);
    }

    @Override
    public void expectBatch() {
        loop.expectBatch();
    }

    @Override
    public void attend() {
        loop.attend();
    }

    @Override
    public void assist(BooleanSupplier done) {
        loop.assist(done);
    }

    @Override
    public void expectListeners() {
        loop.expectListeners();
    }

    @Override
    public boolean onListenerMessage() {
        return loop.onListenerMessage();
    }

    @Override
    public void close() {
        loop.close();
    }
}
