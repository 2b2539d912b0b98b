package dev.rdmaspring.transport.internal.send;

import dev.rdmaspring.transport.internal.loop.SharedLoop;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** A future that only a loop can complete, so that waiting for it must never hold up that loop. */
class LoopFuture<T extends @Nullable Object> extends CompletableFuture<T> {
    final SharedLoop loop;

    LoopFuture(SharedLoop loop) {
        this.loop = loop;
    }

    @Override
    public <U> CompletableFuture<U> newIncompleteFuture() {
        return new LoopFuture<>(loop);
    }

    @Override
    public T join() {
        if (!isDone()) {
            refuseOnLoop();
            beforeWait(Long.MAX_VALUE, false);
        }
        return super.join();
    }

    @Override
    public T get() throws InterruptedException, ExecutionException {
        if (!isDone()) {
            refuseOnLoop();
            beforeWait(Long.MAX_VALUE, true);
        }
        return super.get();
    }

    @Override
    public T get(long timeout, TimeUnit unit) throws InterruptedException, ExecutionException, TimeoutException {
        long nanos = unit.toNanos(timeout);
        if (!isDone() && nanos > 0) {
            refuseOnLoop();
            long start = System.nanoTime();
            beforeWait(nanos, true);
            nanos = isDone() ? nanos : nanos - (System.nanoTime() - start);
        }
        return super.get(nanos, TimeUnit.NANOSECONDS);
    }

    /** Runs before the ordinary wait, and may do some or all of the waiting. */
    void beforeWait(long nanos, boolean interruptible) {
        loop.attend();
    }

    private void refuseOnLoop() {
        if (loop.isOnLoop()) {
            throw new IllegalStateException(
                    "Cannot wait for an RDMA message on the event loop, which would have to deliver its result. Chain on the future instead, or use WORKER dispatch.");
        }
    }
}
