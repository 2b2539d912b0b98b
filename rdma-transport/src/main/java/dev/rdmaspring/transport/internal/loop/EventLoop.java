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

/** A loop that is driven by its own threads, or for a moment by a thread that waits on it. See {@link DriverRole}. */
public final class EventLoop implements SharedLoop {
    // A spin lasts for both a time and a number of passes, so that it scales with a slow processor.
    private static final long SPIN_NANOS = 100_000;
    private static final int SPIN_PASSES = 128;
    private static final long BATCH_NANOS = 10_000;

    private static final int AWAKE = 0;
    private static final int ASLEEP = 1;
    /** One thread at a time wakes the loop, so that the loop never queues behind another for the lock inside a selector. */
    private static final int BEING_WOKEN = 2;

    private final Polling polling;
    private final LongSupplier clock;
    private final RandomGenerator random = new SplittableRandom();
    private final DutyCycle dutyCycle;
    private final DriverRole role = new DriverRole();
    private final BooleanSupplier stillDriver = role::isRunningTask;
    private final CallerPolicy callers = new CallerPolicy();
    private final StackReserve stack = new StackReserve(StackReserve.FOR_A_PASS);
    private final Sleeper sleeper;
    private final Thread[] threads = new Thread[2];
    private final ArrayDeque<ShortTask> shortTasks = new ArrayDeque<>();
    private final AtomicInteger sleepState = new AtomicInteger(AWAKE);
    private volatile boolean wanted;
    private boolean driverIsPolling;
    private boolean callerMetListener;
    private boolean batchExpected;
    private long sleepUntil;

    /** Starts a loop. */
    public EventLoop(String name, Polling polling, LongSupplier clock, ThreadFactory threadFactory) {
        this.polling = polling;
        this.clock = clock;
        this.dutyCycle = new DutyCycle(clock);
        this.sleeper = new Sleeper(name, this::wake);
        threads[0] = threadFactory.newThread(() -> serve(1));
        threads[1] = threadFactory.newThread(() -> serve(0));
        threads[0].start();
        threads[1].start();
    }

    private void serve(int otherThread) {
        while (role.awaitTurn(threads[otherThread])) {
            boolean driving = true;
            while (driving) {
                try {
                    drive();
                    driving = false;
                } catch (RuntimeException | Error e) {
                    // Only the driver gets here, since a short task's faults are caught where it runs.
                    driverIsPolling = false;
                    if (dutyCycle.isEntered()) {
                        dutyCycle.exit();
                    }
                    dutyCycle.report(e);
                }
            }
        }
    }

    private void drive() {
        Spin spin = new Spin();
        int idlePasses = 0;
        long lastWork = 0;
        while (!role.isClosed()) {
            dutyCycle.enter();
            long now = dutyCycle.now();
            boolean wasWanted = wanted;
            batchExpected = false;
            driverIsPolling = true;
            int work = runPass(true);
            driverIsPolling = false;
            // What the loop's own callbacks send does not grow while it waits.
            boolean awaitsBatch = batchExpected && wasWanted;
            ShortTask task = shortTasks.poll();
            while (!shortTasks.isEmpty()) {
                shortTasks.remove().runOnWorker();
            }
            if (work > 0) {
                idlePasses = 0;
                lastWork = now;
            } else if (task == null && shouldSleep(++idlePasses, now - lastWork) && !role.isStillAsking()) {
                idlePasses = SPIN_PASSES;
                exitAndSleep();
                continue;
            }
            boolean giveWay = dutyCycle.needsProcessor();
            dutyCycle.exit();
            if ((task != null && !runShortTask(task)) || role.yieldToCaller()) {
                return;
            }
            if (awaitsBatch) {
                Spin.giveWayFor(BATCH_NANOS);
            } else if (giveWay) {
                Spin.giveWay();
            } else {
                spin.pause(work > 0, now);
            }
        }
    }

    private int runPass(boolean onOwnThread) {
        if (wanted) {
            wanted = false;
        }
        return dutyCycle.runPass(onOwnThread);
    }

    private boolean shouldSleep(int idlePasses, long idleNanos) {
        return polling == Polling.EVENT || (polling == Polling.ADAPTIVE && hasSpunOut(idlePasses, idleNanos));
    }

    private static boolean hasSpunOut(int passes, long nanos) {
        return passes > SPIN_PASSES && nanos > SPIN_NANOS;
    }

    private void exitAndSleep() {
        sleeper.prepare();
        if (sleepState.compareAndExchange(AWAKE, ASLEEP) == BEING_WOKEN) {
            dutyCycle.exit();
            Spin.giveWay();
            return;
        }
        boolean maySleep = dutyCycle.prepareToSleep() && !wanted;
        sleepUntil = dutyCycle.timers.nextTime();
        long nanos = sleepUntil - dutyCycle.now();
        dutyCycle.exit();
        try {
            if (maySleep && nanos > 0) {
                Thread.interrupted();
                sleeper.sleep(nanos);
            }
        } catch (RuntimeException | Error e) {
            dutyCycle.report(e);
        }
        sleepState.compareAndSet(ASLEEP, AWAKE);
    }

    /** Returns false if this thread is no longer the driver. */
    private boolean runShortTask(ShortTask task) {
        if (!role.leaveForTask()) {
            task.runOnWorker();
            return true;
        }
        try {
            task.runOnDriver(stillDriver);
        } catch (Throwable e) {
            dutyCycle.report(e);
        }
        return role.returnFromTask();
    }

    @Override
    public boolean offerShortTask(ShortTask task) {
        return driverIsPolling && role.allowsShortTasks() && shortTasks.add(task);
    }

    @Override
    public void assist(BooleanSupplier done) {
        if (polling == Polling.EVENT || Threads.isVirtual(Thread.currentThread()) || !callers.shouldSpin()) {
            return;
        }
        boolean driving = callers.mayDrive() && stack.isAvailable() && (role.takeAsCaller() || askForRole(done));
        if (!driving || !driveAsCaller(done)) {
            attend();
            spinUntil(done);
        }
        callers.onSpinEnded(done.getAsBoolean());
    }

    private boolean askForRole(BooleanSupplier done) {
        if (!role.askAsCaller()) {
            return false;
        }
        wake();
        spinUntil(() -> !role.isStillAsking() || done.getAsBoolean());
        return !role.withdrawRequest();
    }

    private static void spinUntil(BooleanSupplier done) {
        Spin spin = new Spin();
        long start = System.nanoTime();
        long now = start;
        for (int passes = 0; !done.getAsBoolean() && !hasSpunOut(passes, now - start); passes++) {
            spin.pause(false, now);
            now = System.nanoTime();
        }
    }

    /** Returns false if it left early, to let a listener run on the loop's own thread. */
    private boolean driveAsCaller(BooleanSupplier done) {
        boolean needsDriver = true;
        try {
            Spin spin = new Spin();
            long start = 0;
            for (int passes = 0; ; passes++) {
                int work;
                dutyCycle.enter();
                long now = dutyCycle.now();
                start = passes == 0 ? now : start;
                try {
                    callerMetListener = false;
                    work = runPass(false);
                    if (callerMetListener || dutyCycle.hasListenerTasks()) {
                        return false;
                    }
                    if (done.getAsBoolean() || hasSpunOut(passes, now - start)) {
                        needsDriver = dutyCycle.needsDriver();
                        return true;
                    }
                } finally {
                    dutyCycle.exit();
                }
                spin.pause(work > 0, now);
            }
        } finally {
            role.leaveAsCaller();
            // Otherwise the loop stays without a driver, since this thread is likely to be back with its next request.
            if (needsDriver || wanted) {
                role.wakeStandbyIfNoDriver();
            }
        }
    }

    @Override
    public SharedLoop newView(Source source) {
        return new LoopView(this, dutyCycle.readyList, source);
    }

    @Override
    public boolean tryPoll(Source source) {
        // A virtual thread that blocked in a callback would keep the loop until it got a carrier again.
        if (Threads.isVirtual(Thread.currentThread()) || !stack.isAvailable() || !dutyCycle.tryEnter()) {
            return false;
        }
        boolean workLeft;
        try {
            dutyCycle.poll(source);
            workLeft = dutyCycle.readyList.hasWork();
        } finally {
            dutyCycle.exit();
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
            role.wakeStandbyIfNoDriver();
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
    public void expectBatch() {
        batchExpected = true;
    }

    @Override
    public void attend() {
        role.ensureOtherDriver();
    }

    @Override
    public void expectListeners() {
        callers.onListenerAdded();
        role.limitTimeWithoutDriver(CallerPolicy.CALL_GAP_NANOS);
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
        return role.isClosed();
    }

    @Override
    public boolean isOnLoop() {
        return dutyCycle.isEntered();
    }

    @Override
    public long now() {
        return dutyCycle.now();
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
        dutyCycle.timers.schedule(timer, time);
        if (time - sleepUntil < 0 && sleepState.get() == ASLEEP) {
            wake();
        }
    }

    @Override
    public void cancel(Timer timer) {
        dutyCycle.timers.cancel(timer);
    }

    @Override
    public void add(Source source) {
        dutyCycle.add(source);
        Waiter waiter = source.waiter();
        if (waiter != null) {
            sleeper.add(waiter);
        }
    }

    @Override
    public void remove(Source source) {
        dutyCycle.remove(source);
        Waiter waiter = source.waiter();
        if (waiter != null) {
            sleeper.remove(waiter);
        }
    }

    @Override
    public void execute(Runnable task) {
        // Nothing would ever take it out again.
        if (!role.isClosed()) {
            dutyCycle.submit(task);
            wake();
        }
    }

    @Override
    public void executeListener(Runnable task) {
        if (!role.isClosed()) {
            dutyCycle.submitListener(task);
            wake();
        }
    }

    @Override
    public void log(Runnable statement) {
        dutyCycle.asyncLog.add(statement);
    }

    @Override
    public void close() {
        execute(() -> {
            role.close();
            LockSupport.unpark(threads[0]);
            LockSupport.unpark(threads[1]);
        });
        if (!isOnLoop()) {
            attend();
            Threads.end(List.of(threads), 1000);
            dutyCycle.asyncLog.flush();
        }
    }
}
