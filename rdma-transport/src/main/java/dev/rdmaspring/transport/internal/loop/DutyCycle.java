package dev.rdmaspring.transport.internal.loop;

import java.util.Arrays;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What a loop does in one pass, and the lock that lets one thread at a time do it. */
final class DutyCycle {
    private static final Logger log = LoggerFactory.getLogger(DutyCycle.class);
    private static final int TASKS_PER_PASS = 256;

    final Timers timers;
    final ReadyList readyList = new ReadyList(this::poll);
    final AsyncLog asyncLog = new AsyncLog();
    private final LongSupplier clock;
    private final AtomicReference<@Nullable Thread> owner = new AtomicReference<>();
    /** Has no task for a single message: only for control calls, look-ups and failed dials. */
    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    /** The runners of lanes, one for each at most. Only the loop's own threads take them. */
    private final Queue<Runnable> listenerTasks = new ConcurrentLinkedQueue<>();

    private final Throttle faults = new Throttle();
    private Source[] sources = {};
    private long now;

    DutyCycle(LongSupplier clock) {
        this.clock = clock;
        this.now = clock.getAsLong();
        this.timers = new Timers(now);
    }

    boolean tryEnter() {
        if (owner.get() != null || !owner.compareAndSet(null, Thread.currentThread())) {
            return false;
        }
        now = clock.getAsLong();
        return true;
    }

    /** Only the driver waits here, and only for a sender that is posting one message. */
    @SuppressWarnings("ThreadPriorityCheck")
    void enter() {
        while (!tryEnter()) {
            Thread.yield();
        }
    }

    void exit() {
        owner.setRelease(null);
    }

    boolean isEntered() {
        return Thread.currentThread().equals(owner.getPlain());
    }

    long now() {
        return now;
    }

    void submit(Runnable task) {
        tasks.add(task);
    }

    void submitListener(Runnable task) {
        listenerTasks.add(task);
    }

    boolean hasListenerTasks() {
        return !listenerTasks.isEmpty();
    }

    void add(Source source) {
        sources = Stream.concat(Arrays.stream(sources), Stream.of(source)).toArray(Source[]::new);
    }

    void remove(Source source) {
        sources = Arrays.stream(sources).filter(other -> !other.equals(source)).toArray(Source[]::new);
    }

    /** Timers do not count as work, so that housekeeping does not start a spin. */
    int runPass(boolean onOwnThread) {
        int work = 0;
        try {
            timers.expire(now);
            work += run(tasks);
            work += onOwnThread ? run(listenerTasks) : 0;
        } catch (Throwable e) {
            report(e);
        }
        for (Source source : sources) {
            work += poll(source);
        }
        // Last, so that what the links have delivered is answered in the same pass.
        return work + readyList.pollAll();
    }

    private static int run(Queue<Runnable> queue) {
        int count = 0;
        for (Runnable task; count < TASKS_PER_PASS && (task = queue.poll()) != null; count++) {
            task.run();
        }
        return count;
    }

    int poll(Source source) {
        try {
            return source.poll();
        } catch (Throwable e) {
            report(e);
            return 0;
        }
    }

    boolean prepareToSleep() {
        try {
            for (Source source : sources) {
                if (!source.prepareToSleep()) {
                    return false;
                }
            }
        } catch (Throwable e) {
            report(e);
        }
        return tasks.isEmpty() && listenerTasks.isEmpty() && !readyList.hasWork();
    }

    boolean needsProcessor() {
        for (Source source : sources) {
            if (source.needsProcessor()) {
                return true;
            }
        }
        return false;
    }

    /** Whether the loop must not be left without a driver. */
    boolean needsDriver() {
        return readyList.hasWork() || readyList.isExpecting();
    }

    /** The loop serves other connections too, so it outlives any one fault. */
    void report(Throwable fault) {
        try {
            String suffix = faults.pass(System.nanoTime());
            if (suffix != null) {
                asyncLog.add(
                        () -> log.error("An RDMA event loop met an unexpected fault and carries on{}", suffix, fault));
            }
        } catch (RuntimeException | Error e) {
            // Logging takes memory too, and there is nobody left to tell.
        }
    }
}
