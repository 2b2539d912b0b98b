package dev.rdmaspring.transport.internal.loop;

import java.lang.ref.Cleaner;

/** Runs the clean-up of handles that an application has dropped without closing them. Its thread starts with the first. */
public final class Unreachable {
    private static final Cleaner CLEANER = Cleaner.create(Threads.daemons("rdma-buffer-cleaner-"));

    private Unreachable() {}

    public static Cleaner.Cleanable watch(Object handle, Runnable cleanUp) {
        return CLEANER.register(handle, cleanUp);
    }
}
