package dev.rdmaspring.transport.internal.loop;

import java.util.List;
import java.util.concurrent.ThreadFactory;
import org.jspecify.annotations.Nullable;

/** Writes a loop's log lines on another thread, since an appender has a lock that any thread may hold. The thread ends when idle. */
final class AsyncLog {
    private static final int MAX_WAITING = 4096;

    private final ThreadFactory threads = Threads.daemons("rdma-log-");
    private final SerialQueue<Runnable> statements = new SerialQueue<>(this::start, MAX_WAITING, AsyncLog::write);
    private volatile @Nullable Thread writer;

    void add(Runnable statement) {
        statements.add(statement);
    }

    private void start(Runnable drain) {
        try {
            Thread thread = threads.newThread(drain);
            writer = thread;
            thread.start();
        } catch (OutOfMemoryError e) {
            // These may be the very lines that say that no thread can be had.
            drain.run();
        }
    }

    private static void write(Runnable statement) {
        try {
            statement.run();
        } catch (RuntimeException | Error e) {
            // There is nobody left to tell.
        }
    }

    /** Waits briefly until what was added has been written. */
    void flush() {
        Thread thread = writer;
        if (thread != null) {
            Threads.end(List.of(thread), 1000);
        }
    }
}
