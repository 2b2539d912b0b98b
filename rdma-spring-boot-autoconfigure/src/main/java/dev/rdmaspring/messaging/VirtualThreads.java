package dev.rdmaspring.messaging;

import java.util.concurrent.Executor;
import java.util.concurrent.ThreadFactory;
import org.jspecify.annotations.Nullable;

/** Starts virtual threads that inherit no thread-local, as Spring's own executor would. Needs Java 21. */
final class VirtualThreads implements Executor {
    private final ThreadFactory factory;
    private final @Nullable ClassLoader classLoader;

    VirtualThreads(String prefix, @Nullable ClassLoader classLoader) {
        this.classLoader = classLoader;
        try {
            Class<?> type = Class.forName("java.lang.Thread$Builder");
            Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
            type.getMethod("name", String.class, long.class).invoke(builder, prefix, 0L);
            type.getMethod("inheritInheritableThreadLocals", boolean.class).invoke(builder, false);
            factory = (ThreadFactory) type.getMethod("factory").invoke(builder);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("Cannot make virtual threads", e);
        }
    }

    @Override
    public void execute(Runnable task) {
        Thread thread = factory.newThread(task);
        // A thread that inherits nothing would have the system's loader, which cannot see into an executable jar.
        thread.setContextClassLoader(classLoader);
        thread.start();
    }
}
