package dev.rdmaspring.transport.internal.loop;

import dev.rdmaspring.transport.Polling;
import java.util.ArrayDeque;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicInteger;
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

    private static final int AWAKE = 0;
    private static final int ASLEEP = 1;
    /** One thread at a time wakes the loop, so that the loop never queues behind another for the lock inside a selector. */
    private static final int BEING_WOKEN = 2;

    private final Polling polling;
    private final LongSupplier clock;
    private final RandomGenerator random = new SplittableRandom();
    private final Duties duties;
    private final Helm helm = new Helm();
    private final BooleanSupplier stillBrief = helm::isOnErrand;
    private final CallerPolicy callers = new CallerPolicy();
    private final StackReserve stack = new StackReserve();
    private final Sleeper sleeper;
    private final Thread[] threads = new Thread[2];
    private final ArrayDeque<Errand> errands = new ArrayDeque<>();
    private final AtomicInteger sleepState = new AtomicInteger(AWAKE);
    private volatile boolean wanted;
    private boolean driverIsPolling;
    private boolean callerMetListener;
    private long sleepUntil;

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
            int work = runPass(true);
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

    private int runPass(boolean onOwnThread) {
        if (wanted) {
            wanted = false;
        }
        return duties.runPass(onOwnThread);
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
        if (sleepState.compareAndExchange(AWAKE, ASLEEP) == BEING_WOKEN) {
            duties.exit();
            pause(YIELD_MASK);
            return;
        }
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
        sleepState.compareAndSet(ASLEEP, AWAKE);
    }

    /** Returns false if this thread is no longer the driver. */
    private boolean runErrand(Errand errand) {
        if (!helm.leaveOnErrand()) {
            errand.runElsewhere();
            return true;
        }
        try {
            errand.runBriefly(stillBrief);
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
        if (polling == Polling.EVENT || Threads.isVirtual(Thread.currentThread()) || !callers.shouldSpin()) {
            return;
        }
        boolean driving = callers.mayDrive() && stack.isAvailable() && (helm.takeAsGuest() || askForHelm(done));
        if (!driving || !driveAsGuest(done)) {
            attend();
            spinUntil(done);
        }
        callers.onSpinEnded(done.getAsBoolean());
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

    /** Returns false if it left early, to let a listener run on the loop's own thread. */
    private boolean driveAsGuest(BooleanSupplier done) {
        boolean needsDriver = true;
        try {
            long start = clock.getAsLong();
            for (int passes = 0; ; passes++) {
                int work;
                duties.enter();
                try {
                    callerMetListener = false;
                    work = runPass(false);
                    if (callerMetListener || duties.hasListenerTasks()) {
                        return false;
                    }
                    if (done.getAsBoolean() || hasSpunOut(passes, duties.now() - start)) {
                        needsDriver = duties.needsDriver();
                        return true;
                    }
                } finally {
                    duties.exit();
                }
                pause(work == 0 ? passes : 0);
            }
        } finally {
            helm.leaveAsGuest();
            // Otherwise the loop stays vacant, since this thread is likely to be back with its next request.
            if (needsDriver || wanted) {
                helm.summonIfVacant();
            }
        }
    }

    @Override
    public SharedLoop newView(Source source) {
        return new LoopView(this, duties.readyList, source);
    }

    @Override
    public boolean tryPoll(Source source) {
        // A virtual thread that blocked in a callback would keep the loop until it got a carrier again.
        if (Threads.isVirtual(Thread.currentThread()) || !stack.isAvailable() || !duties.tryEnter()) {
            return false;
        }
        boolean workLeft;
        try {
            duties.poll(source);
            workLeft = duties.readyList.hasWork();
        } finally {
            duties.exit();
        }
        if (workLeft) {
            wake();
        }
        return true;
    }

    @Override
    public void wake() {
        if (wanted) {
            return;
        }
        wanted = true;
        try {
            if (sleepState.get() == ASLEEP && sleepState.compareAndSet(ASLEEP, BEING_WOKEN)) {
                wakeSleeper();
            }
            helm.summonIfVacant();
        } catch (StackOverflowError e) {
            // Otherwise the next caller would take it that the loop had been woken.
            wanted = false;
            sleepState.set(ASLEEP);
            throw e;
        }
    }

    private void wakeSleeper() {
        try {
            sleeper.wake();
        } finally {
            sleepState.set(AWAKE);
        }
    }

    @Override
    public void attend() {
        helm.relieveCaller();
    }

    @Override
    public void forbidGuests() {
        callers.onListenerAdded();
        helm.limitVacancy(CallerPolicy.CALL_GAP_NANOS);
    }

    @Override
    public boolean onListenerMessage() {
        callers.onListenerMessage();
        if (!driverIsPolling) {
            callerMetListener = true;
        }
        return driverIsPolling;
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
        if (time - sleepUntil < 0 && sleepState.get() == ASLEEP) {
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
    public void executeListener(Runnable task) {
        if (!helm.isClosed()) {
            duties.submitListener(task);
            wake();
        }
    }

    @Override
    public void log(Runnable statement) {
        duties.asyncLog.add(statement);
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
            duties.asyncLog.flush();
        }
    }
}
