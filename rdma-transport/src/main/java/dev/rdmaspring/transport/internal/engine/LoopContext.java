package dev.rdmaspring.transport.internal.engine;

import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.internal.link.LinkProvider;
import dev.rdmaspring.transport.internal.link.SharedMemory;
import dev.rdmaspring.transport.internal.link.shm.ShmDirectory;
import dev.rdmaspring.transport.internal.link.shm.ShmLinks;
import dev.rdmaspring.transport.internal.loop.SharedLoop;
import dev.rdmaspring.transport.internal.loop.Timer;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** One loop with the link providers that run on it. */
final class LoopContext {
    private static final long CALL_SECONDS = 30;
    private static final long LINGER_POLL_NANOS = 1_000_000;

    final SharedLoop loop;
    private final Providers providers;
    private final Map<Provider, LinkProvider> links = new EnumMap<>(Provider.class);
    private final CompletableFuture<@Nullable Void> stopped = new CompletableFuture<>();
    private final Timer lingering = Timer.of(this::stopWhenQuiet);

    private final @Nullable ShmLinks sharedMemory;

    LoopContext(SharedLoop loop, Providers providers, @Nullable ShmDirectory directory) {
        this.sharedMemory = directory == null ? null : new ShmLinks(loop, directory);
        this.loop = loop;
        this.providers = providers;
    }

    /** Loop only. */
    LinkProvider links(Provider provider) {
        return links.computeIfAbsent(provider, kind -> providers.fabric(kind).attach(loop));
    }

    @Nullable
    SharedMemory sharedMemory() {
        return sharedMemory;
    }

    /** Runs a task on the loop and waits for it, or for the loop to stop; its exception is thrown here. */
    void call(Runnable task) {
        if (loop.isOnLoop()) {
            task.run();
        } else {
            await(CompletableFuture.anyOf(CompletableFuture.runAsync(task, loop::execute), stopped));
        }
    }

    /** Waits through interrupts, since giving up halfway would leak native objects. */
    void await(CompletableFuture<?> done) {
        loop.attend();
        boolean interrupted = false;
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(CALL_SECONDS);
        try {
            while (true) {
                try {
                    done.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
                    return;
                } catch (InterruptedException e) {
                    interrupted = true;
                }
            }
        } catch (ExecutionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e.getCause());
        } catch (TimeoutException e) {
            throw new RdmaException(
                    new RdmaFailure(
                            Stage.TRANSFER,
                            Cause.INTERNAL,
                            "The event loop did not answer within %d s.".formatted(CALL_SECONDS),
                            "Take a thread dump, and look for an INLINE listener or a callback that blocks."),
                    e);
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** Frees the providers once the last packets of closed links have left. */
    CompletableFuture<@Nullable Void> stop() {
        loop.execute(this::stopWhenQuiet);
        return stopped;
    }

    private void stopWhenQuiet() {
        if (stopped.isDone()) {
            return;
        }
        if (links.values().stream().anyMatch(LinkProvider::isLingering)) {
            loop.schedule(lingering, loop.now() + LINGER_POLL_NANOS);
            return;
        }
        try {
            if (sharedMemory != null) {
                sharedMemory.close();
            }
            links.values().forEach(LinkProvider::close);
        } finally {
            loop.close();
            stopped.complete(null);
        }
    }
}
