package dev.rdmaspring.transport.internal.loop;

import java.util.List;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** Small things that Java 17 lacks. */
public final class Threads {
    private Threads() {}

    /** Makes numbered daemon threads, which inherit nothing from whichever thread happens to need one. */
    @SuppressWarnings("ThreadPriorityCheck")
    public static ThreadFactory daemons(String prefix) {
        AtomicInteger count = new AtomicInteger();
        ThreadGroup group = Thread.currentThread().getThreadGroup();
        ClassLoader loader = Thread.currentThread().getContextClassLoader();
        return task -> {
            Thread thread = new Thread(group, task, prefix + count.incrementAndGet(), 0, false);
            thread.setDaemon(true);
            thread.setPriority(Thread.NORM_PRIORITY);
            thread.setContextClassLoader(loader);
            return thread;
        };
    }

    static boolean isVirtual(Thread thread) {
        return thread.getClass().getName().equals("java.lang.VirtualThread");
    }

    /** Waits for other threads to end, interrupts those that outlast the grace, and waits as long again. */
    public static void end(List<Thread> threads, long graceMillis) {
        List<Thread> others = threads.stream()
                .filter(thread -> !thread.equals(Thread.currentThread()))
                .toList();
        boolean interrupted = Thread.interrupted();
        try {
            join(others, graceMillis);
            others.forEach(Thread::interrupt);
            join(others, graceMillis);
        } catch (InterruptedException e) {
            interrupted = true;
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private static void join(List<Thread> threads, long millis) throws InterruptedException {
        long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis);
        for (Thread thread : threads) {
            TimeUnit.NANOSECONDS.timedJoin(thread, deadline - System.nanoTime());
        }
    }
}
