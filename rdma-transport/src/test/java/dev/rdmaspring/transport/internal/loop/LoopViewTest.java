package dev.rdmaspring.transport.internal.loop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.transport.Polling;
import dev.rdmaspring.transport.internal.simulator.ManualLoop;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(30)
class LoopViewTest {
    private long now;

    private static final class Counted implements Source {
        final AtomicInteger polls = new AtomicInteger();
        final SharedLoop view;

        Counted(SharedLoop loop) {
            view = loop.newView(this);
            loop.execute(() -> view.add(this));
        }

        @Override
        public int poll() {
            polls.incrementAndGet();
            return 0;
        }
    }

    @Test
    void onlyTheSourceThatWasSignalledIsPolled() {
        ManualLoop loop = new ManualLoop(() -> now, 1);
        Counted busy = new Counted(loop);
        Counted idle = new Counted(loop);
        loop.runOnce();
        List<Consumer<SharedLoop>> signals = List.of(
                SharedLoop::wake,
                SharedLoop::markReady,
                view -> view.pollNow(busy),
                view -> view.execute(() -> {}),
                view -> view.schedule(Timer.of(() -> {}), now));
        for (Consumer<SharedLoop> signal : signals) {
            busy.polls.set(0);
            signal.accept(busy.view);
            now += 5_000_000;
            assertThat(loop.sleepsUntil()).isLessThanOrEqualTo(now);
            loop.runOnce();
            assertThat(busy.polls).hasValue(1);
            loop.runOnce();
            assertThat(busy.polls).hasValue(1);
        }
        assertThat(idle.polls).hasValue(1);
    }

    @Test
    void whatALinkDeliversIsAnsweredInTheSamePass() {
        ManualLoop loop = new ManualLoop(() -> now, 1);
        Counted endpoint = new Counted(loop);
        loop.runOnce();
        loop.add(() -> {
            endpoint.view.markReady();
            return 1;
        });
        loop.runOnce();
        assertThat(endpoint.polls).hasValue(2);
    }

    @Test
    void eachSignalFromAnotherThreadWakesASleepingLoopForThatSourceAlone() {
        EventLoop loop = new EventLoop("test", Polling.EVENT, System::nanoTime, Threads.daemons("test-"));
        try {
            Counted idle = new Counted(loop);
            Counted busy = new Counted(loop);
            for (int i = 0; i < 5000; i++) {
                int before = busy.polls.get();
                busy.view.wake();
                while (busy.polls.get() == before) {
                    assertThat(Thread.interrupted()).as("timed out").isFalse();
                }
            }
            assertThat(idle.polls).hasValue(1);
        } finally {
            loop.close();
        }
    }

    @Test
    void aCallerDrivesALoopWithListenersAndHandsItBackForThem() {
        EventLoop loop = new EventLoop("test", Polling.ADAPTIVE, System::nanoTime, Threads.daemons("test-"));
        try {
            loop.expectListeners();
            Thread caller = Thread.currentThread();
            CompletableFuture<Boolean> mayRunListener = new CompletableFuture<>();
            CompletableFuture<Thread> listenerThread = new CompletableFuture<>();
            AtomicInteger passes = new AtomicInteger();
            loop.execute(() -> loop.add(() -> {
                passes.incrementAndGet();
                if (caller.equals(Thread.currentThread()) && !mayRunListener.isDone()) {
                    mayRunListener.complete(loop.onListenerMessage());
                    loop.executeListener(() -> listenerThread.complete(Thread.currentThread()));
                }
                return 1;
            }));
            await().pollInterval(Duration.ofMillis(1)).until(() -> passes.get() > 0);
            while (!mayRunListener.isDone() && !caller.isInterrupted()) {
                int before = passes.get();
                loop.assist(() -> passes.get() - before > 2);
            }
            assertThat(mayRunListener).isCompletedWithValue(false);
            assertThat(listenerThread).succeedsWithin(Duration.ofSeconds(10)).isNotEqualTo(caller);
        } finally {
            loop.close();
        }
    }
}
