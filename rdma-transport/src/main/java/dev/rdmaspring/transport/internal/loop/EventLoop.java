package dev.rdmaspring.transport.internal.loop;

import dev.rdmaspring.transport.Polling;
import java.util.ArrayDeque;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.random.RandomGenerator;

/** A loop that is driven by its own threads, or for a moment by a thread that waits on it. See {@link Helm}. */
public final class EventLoop implements SharedLoop {
    // A spin lasts for both a time and a number of passes, so that it scales with a slow processor.
    private static final long SPIN_NANOS = 100_000;
    private static final int SPIN_PASSES = 128;
    private static final int YIELD_MASK = 7;
    private static final int MAX_SKIPPED_ASSISTS = 256;

    private final Polling polling;
    private final LongSupplier clock;
    private final RandomGenerator random = new SplittableRandom();
    private final Duties duties;
    private final Helm helm = new Helm();
    private final StackReserve stack = new StackReserve();
    private final Sleeper sleeper;
    private final Thread[] threads = new Thread[2];
    private final ArrayDeque<Errand> errands = new ArrayDeque<>();
    private final AtomicBoolean sleeping = new AtomicBoolean();
    private volatile boolean wanted;
    private volatile boolean guestsAllowed = true;
    private boolean driverIsPolling;
    private long sleepUntil;
    // Shared by waiting threads without a lock; a race only mistunes a spin.
    private int assistsToSkip;
    private int assistPenalty;

    /** Starts a loop. */
    public EventLoop(String name, Polling polling, LongSupplier clock, ThreadFactory threadFactory) {
        this.polling = polling;
        this.clock = clock;
        this.duties = new Duties(clock);
        this.sleeper = new Sleeper(name, this::wake);
        threads[0] = threadFactory.newThread(() -> serve(1));
        threads[1] = threadFactory.newThread(() -> serve(0));
        threads[0].start();
        threads[1].start();
    }

    private void serve(int colleague) {
        while (helm.awaitTurn(threads[colleague])) {
            boolean driving = true;
            while (driving) {
                try {
                    drive();
                    driving = false;
                } catch (RuntimeException | Error e) {
                    // Only the driver gets here, since an errand's faults are caught where it runs.
                    driverIsPolling = false;
                    if (duties.isEntered()) {
                        duties.exit();
                    }
                    duties.report(e);
                }
            }
        }
    }

    private void drive() {
        int idlePasses = 0;
        long lastWork = 0;
        while (!helm.isClosed()) {
            duties.enter();
            long now = duties.now();
            driverIsPolling = true;
            int work = runPass();
            driverIsPolling = false;
            Errand errand = errands.poll();
            while (!errands.isEmpty()) {
                errands.remove().runElsewhere();
            }
            if (work > 0) {
                idlePasses = 0;
                lastWork = now;
            } else if (errand == null && isTired(++idlePasses, now - lastWork) && !helm.isStillAsking()) {
                idlePasses = SPIN_PASSES;
                exitAndSleep();
                continue;
            }
            boolean giveWay = duties.needsProcessor();
            duties.exit();
            if ((errand != null && !runErrand(errand)) || helm.yieldToGuest()) {
                return;
            }
            pause(giveWay ? YIELD_MASK : idlePasses);
        }
    }

    private int runPass() {
        if (wanted) {
            wanted = false;
        }
        return duties.runPass();
    }

    private boolean isTired(int idlePasses, long idleNanos) {
        return polling == Polling.EVENT || (polling == Polling.ADAPTIVE && hasSpunOut(idlePasses, idleNanos));
    }

    private static boolean hasSpunOut(int passes, long nanos) {
        return passes > SPIN_PASSES && nanos > SPIN_NANOS;
    }

    /** Yields now and then: the thread that we wait for may be queued behind us on this very core. */
    @SuppressWarnings("ThreadPriorityCheck")
    private static void pause(int idlePasses) {
        if ((idlePasses & YIELD_MASK) == YIELD_MASK) {
            Thread.yield();
        }
    }

    private void exitAndSleep() {
        sleeper.prepare();
        sleeping.set(true);
        boolean maySleep = duties.prepareToSleep() && !wanted;
        sleepUntil = duties.timers.nextTime();
        long nanos = sleepUntil - duties.now();
        duties.exit();
        try {
            if (maySleep && nanos > 0) {
                Thread.interrupted();
                sleeper.sleep(nanos);
            }
        } catch (RuntimeException | Error e) {
            duties.report(e);
        }
        sleeping.set(false);
    }

    /** Returns false if this thread is no longer the driver. */
    private boolean runErrand(Errand errand) {
        if (!helm.leaveOnErrand()) {
            errand.runElsewhere();
            return true;
        }
        try {
            errand.runBriefly();
        } catch (Throwable e) {
            duties.report(e);
        }
        return helm.returnFromErrand();
    }

    @Override
    public boolean offerErrand(Errand errand) {
        return driverIsPolling && helm.allowsErrands() && errands.add(errand);
    }

    @Override
    public void assist(BooleanSupplier done) {
        if (polling == Polling.EVENT || Threads.isVirtual(Thread.currentThread()) || assistsToSkip-- > 0) {
            return;
        }
        if (guestsAllowed && stack.isAvailable() && (helm.takeAsGuest() || askForHelm(done))) {
            driveAsGuest(done);
        } else {
            attend();
            spinUntil(done);
        }
        // Spinning for a slow peer only burns a core, so each miss doubles the waits that go straight to sleep.
        assistPenalty = done.getAsBoolean() ? 0 : Math.min(MAX_SKIPPED_ASSISTS, 2 * assistPenalty + 1);
        assistsToSkip = assistPenalty / 2;
    }

    private boolean askForHelm(BooleanSupplier done) {
        if (!helm.askAsGuest()) {
            return false;
        }
        wake();
        spinUntil(() -> !helm.isStillAsking() || done.getAsBoolean());
        return !helm.withdrawRequest();
    }

    private static void spinUntil(BooleanSupplier done) {
        long start = System.nanoTime();
        for (int passes = 0; !done.getAsBoolean() && !hasSpunOut(passes, System.nanoTime() - start); passes++) {
            pause(passes);
        }
    }

    private void driveAsGuest(BooleanSupplier done) {
        boolean expecting = true;
        try {
            long start = clock.getAsLong();
            for (int passes = 0; expecting && guestsAllowed; passes++) {
                int work;
                boolean over;
                duties.enter();
                try {
                    work = runPass();
                    over = done.getAsBoolean() || hasSpunOut(passes, duties.now() - start);
                    expecting = !over || duties.isExpecting();
                } finally {
                    duties.exit();
                }
                if (over) {
                    break;
                }
                pause(work == 0 ? passes : 0);
            }
        } finally {
            helm.leaveAsGuest();
            // Otherwise the loop stays vacant, since this thread is likely to be back with its next request.
            if (expecting || wanted) {
                helm.summonIfVacant();
            }
        }
    }

    @Override
    public void pollNow(Source source) {
        if (stack.isAvailable() && duties.tryEnter()) {
            try {
                duties.poll(source);
            } finally {
                duties.exit();
            }
        } else {
            wake();
        }
    }

    @Override
    public void wake() {
        if (!wanted) {
            wanted = true;
            try {
                if (sleeping.get() && sleeping.compareAndSet(true, false)) {
                    sleeper.wake();
                }
                helm.summonIfVacant();
            } catch (StackOverflowError e) {
                // Otherwise the next caller would take it that the loop had been woken.
                wanted = false;
                sleeping.set(true);
                throw e;
            }
        }
    }

    @Override
    public void attend() {
        helm.relieveCaller();
    }

    @Override
    public void forbidGuests() {
        guestsAllowed = false;
    }

    /** Whether it has stopped for good. Any thread. */
    public boolean isClosed() {
        return helm.isClosed();
    }

    @Override
    public boolean isOnLoop() {
        return duties.isEntered();
    }

    @Override
    public long now() {
        return duties.now();
    }

    @Override
    public long readClock() {
        return clock.getAsLong();
    }

    @Override
    public RandomGenerator random() {
        return random;
    }

    @Override
    public void schedule(Timer timer, long time) {
        duties.timers.schedule(timer, time);
        if (time - sleepUntil < 0 && sleeping.get()) {
            wake();
        }
    }

    @Override
    public void cancel(Timer timer) {
        duties.timers.cancel(timer);
    }

    @Override
    public void add(Source source) {
        duties.add(source);
        Waiter waiter = source.waiter();
        if (waiter != null) {
            sleeper.add(waiter);
        }
    }

    @Override
    public void remove(Source source) {
        duties.remove(source);
        Waiter waiter = source.waiter();
        if (waiter != null) {
            sleeper.remove(waiter);
        }
    }

    @Override
    public void execute(Runnable task) {
        // Nothing would ever take it out again.
        if (!helm.isClosed()) {
            duties.submit(task);
            wake();
        }
    }

    @Override
    public void close() {
        execute(() -> {
            helm.close();
            LockSupport.unpark(threads[0]);
            LockSupport.unpark(threads[1]);
        });
        if (!isOnLoop()) {
            attend();
            Threads.end(List.of(threads), 1000);
        }
    }
}
