package dev.rdmaspring.transport.internal.loop;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Sleeps on all of a loop's waiters at once. The first is used directly, and each further one costs a thread. */
final class Sleeper {
    private static final long LONGEST_WAIT_NANOS = TimeUnit.SECONDS.toNanos(60);

    private final String name;
    private final Runnable wakeLoop;
    private final List<WaiterThread> extras = new CopyOnWriteArrayList<>();
    private volatile @Nullable Waiter first;
    private volatile @Nullable Thread parked;

    Sleeper(String name, Runnable wakeLoop) {
        this.name = name;
        this.wakeLoop = wakeLoop;
    }

    void add(Waiter waiter) {
        if (first == null) {
            first = waiter;
        } else {
            WaiterThread extra = new WaiterThread(waiter);
            extras.add(extra);
            extra.thread.start();
        }
    }

    void remove(Waiter waiter) {
        if (waiter.equals(first)) {
            first = null;
        }
        for (WaiterThread extra : List.copyOf(extras)) {
            if (extra.waiter.equals(waiter)) {
                extras.remove(extra);
                extra.stop();
            }
        }
    }

    /** Names the thread that will sleep, before it announces that it does. */
    void prepare() {
        parked = Thread.currentThread();
    }

    void sleep(long nanos) {
        for (int i = 0; i < extras.size(); i++) {
            extras.get(i).arm();
        }
        Waiter waiter = first;
        if (waiter == null) {
            LockSupport.parkNanos(this, nanos);
        } else {
            waiter.await(nanos);
        }
    }

    void wake() {
        Waiter waiter = first;
        if (waiter == null) {
            LockSupport.unpark(parked);
        } else {
            waiter.wake();
        }
    }

    private final class WaiterThread implements Runnable {
        final Waiter waiter;
        final Thread thread = Threads.daemons(name + "-waiter-").newThread(this);
        private volatile boolean armed;
        private volatile boolean stopped;

        WaiterThread(Waiter waiter) {
            this.waiter = waiter;
        }

        void arm() {
            if (!armed) {
                armed = true;
                LockSupport.unpark(thread);
            }
        }

        void stop() {
            stopped = true;
            waiter.wake();
            LockSupport.unpark(thread);
            Threads.end(List.of(thread), 5000);
        }

        @Override
        public void run() {
            while (!stopped) {
                if (armed) {
                    waiter.await(LONGEST_WAIT_NANOS);
                    armed = false;
                    wakeLoop.run();
                } else {
                    LockSupport.park(this);
                }
            }
        }
    }
}
