package dev.rdmaspring.transport.internal.verbs.jna;

import dev.rdmaspring.transport.internal.verbs.Errno;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/**
 * A template, like {@link DirectDataPath}, for Java 22 and later. Each copy gets its driver's calls as constants, which
 * the JIT turns into plain calls.
 */
final class ForeignDataPath implements DataPath {
    private static final MethodHandle POST_SEND = call(0);
    private static final MethodHandle POST_RECEIVE = call(1);
    private static final MethodHandle POLL = call(2);
    private static final MethodHandle ARM = call(3);
    private static final MethodHandle TAKE_EVENT = call(4);
    private static final MethodHandle ACKNOWLEDGE_EVENTS = call(5);
    private static final MethodHandle POST_SHARED_RECEIVE = call(6);

    private static MethodHandle call(int index) {
        try {
            return MethodHandles.classDataAt(MethodHandles.lookup(), "_", MethodHandle.class, index);
        } catch (IllegalAccessException e) {
            throw unexpected(e);
        }
    }

    @Override
    public int postSend(long queuePair, long requests, long firstFailed) {
        try {
            return errno((int) POST_SEND.invokeExact(queuePair, requests, firstFailed));
        } catch (Throwable e) {
            throw unexpected(e);
        }
    }

    @Override
    public int postReceive(long queuePair, long requests, long firstFailed) {
        try {
            return errno((int) POST_RECEIVE.invokeExact(queuePair, requests, firstFailed));
        } catch (Throwable e) {
            throw unexpected(e);
        }
    }

    @Override
    public int postSharedReceive(long sharedQueue, long requests, long firstFailed) {
        try {
            return errno((int) POST_SHARED_RECEIVE.invokeExact(sharedQueue, requests, firstFailed));
        } catch (Throwable e) {
            throw unexpected(e);
        }
    }

    @Override
    public int poll(long completionQueue, int capacity, long completions) {
        try {
            return (int) POLL.invokeExact(completionQueue, capacity, completions);
        } catch (Throwable e) {
            throw unexpected(e);
        }
    }

    @Override
    public int arm(long completionQueue) {
        try {
            return errno((int) ARM.invokeExact(completionQueue, 0));
        } catch (Throwable e) {
            throw unexpected(e);
        }
    }

    @Override
    public int takeEvent(long channel, long queueOut, long userContextOut) {
        try {
            return (int) TAKE_EVENT.invokeExact(channel, queueOut, userContextOut);
        } catch (Throwable e) {
            throw unexpected(e);
        }
    }

    @Override
    public void acknowledgeEvents(long completionQueue, int count) {
        try {
            ACKNOWLEDGE_EVENTS.invokeExact(completionQueue, count);
        } catch (Throwable e) {
            throw unexpected(e);
        }
    }

    /** A driver that returns -1 has left the number in errno, which costs too much to save on every call. */
    private static int errno(int result) {
        return result == -1 ? Errno.EIO : result;
    }

    private static IllegalStateException unexpected(Throwable cause) {
        return new IllegalStateException("A call into the RDMA driver threw", cause);
    }
}
