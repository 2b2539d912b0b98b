package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What goes wrong in one caller's thread, or in code that it chains, stays with that call. */
class CallerTroubleTest extends LoopbackRig {
    private static final RdmaCall ECHO = RdmaCall.request("echo");

    @BeforeEach
    void echo() {
        listenWithEcho();
    }

    private void assertStillWorks() {
        assertThat(request("echo", "next"))
                .succeedsWithin(Duration.ofSeconds(10))
                .isEqualTo("next");
        until(() -> client.counters().queuedBytes() == 0);
        assertThat(client.counters().reconnects()).isZero();
    }

    @Test
    void aCallerMayOverflowItsStackAtAnyPointOfACall() throws InterruptedException {
        start();
        // The paths that a call can take are loaded first, since a class whose initialiser overflows is lost for good.
        IntStream.range(0, 2000).forEach(i -> request("echo", "warm").join());
        AtomicInteger answered = new AtomicInteger();
        Thread caller = new Thread(null, () -> callWhileUnwinding(answered), "deep", 256 << 10);
        caller.start();
        caller.join(30_000);
        assertThat(caller.isAlive()).isFalse();
        assertThat(answered).hasPositiveValue();
        assertStillWorks();
    }

    /** Makes a call at each depth, from the very end of the stack upwards. */
    @SuppressWarnings("InfiniteRecursion")
    private void callWhileUnwinding(AtomicInteger answered) {
        try {
            callWhileUnwinding(answered);
        } catch (StackOverflowError e) {
            // This is the end.
        }
        try {
            if (answered.get() < 1500) {
                request("echo", "deep").join();
                answered.incrementAndGet();
            }
        } catch (StackOverflowError | CompletionException e) {
            // That call may fail.
        }
    }

    static Stream<Throwable> hostileThrowables() {
        Exception first = new Exception("first");
        first.initCause(new Exception("second", first));
        return Stream.of(
                new OutOfMemoryError(),
                new StackOverflowError(),
                new NoClassDefFoundError("Gone"),
                first,
                new IllegalStateException() {
                    @Override
                    public String getMessage() {
                        throw new AssertionError("no message");
                    }

                    @Override
                    public String toString() {
                        return "an exception whose getMessage throws";
                    }
                });
    }

    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
    private static <T, E extends Throwable> T sneak(Throwable thrown) throws E {
        throw (E) thrown;
    }

    @ParameterizedTest
    @MethodSource("hostileThrowables")
    void whateverADecoderACallbackOrAnObserverThrowsStaysWithIt(Throwable thrown) {
        start();
        CompletableFuture<Reason> decoded = client.send(
                        ECHO, EMPTY, reply -> CallerTroubleTest.<Reason, RuntimeException>sneak(thrown))
                .exceptionally(failure -> ((RdmaSendException) failure).reason());
        assertThat(decoded).succeedsWithin(Duration.ofSeconds(10)).isEqualTo(Reason.CONVERSION);

        RdmaCallback callback = new RdmaCallback() {
            @Override
            public void onSuccess(long token, RdmaReply reply) {
                CallerTroubleTest.<Void, RuntimeException>sneak(thrown);
            }

            @Override
            public void onFailure(long token, RdmaSendException failure) {
                CallerTroubleTest.<Void, RuntimeException>sneak(thrown);
            }
        };
        client.send(ECHO, ByteBuffer.allocate(1), callback, 0);
        client.send(RdmaCall.request("nowhere"), ByteBuffer.allocate(1), callback, 0);
        assertStillWorks();

        List<PeerEvent.Type> heard = new CopyOnWriteArrayList<>();
        server.observePeers(event -> CallerTroubleTest.<Void, RuntimeException>sneak(thrown));
        server.observePeers(event -> heard.add(event.type()));
        client.close();
        until(() -> heard.contains(PeerEvent.Type.LOST));
    }

    @Test
    void chainedCodeThatBlocksOnFurtherCallsFinishesOrIsRefused() {
        serverLanes.get(0).paused(true);
        start();
        List<CompletableFuture<String>> outer = IntStream.range(0, 1300)
                .mapToObj(i -> request("echo", "outer")
                        .thenApply(unused ->
                                request("echo", "inner").thenApply(String::trim).join())
                        .exceptionally(failure -> ((RdmaSendException) failure.getCause())
                                .reason()
                                .name()))
                .toList();
        lanes.get("echo").resume();
        assertThat(CompletableFuture.allOf(outer.toArray(CompletableFuture[]::new)))
                .succeedsWithin(Duration.ofSeconds(20));
        assertThat(outer).map(CompletableFuture::join).containsOnly("inner", "BACK_PRESSURE");
        assertStillWorks();
    }

    @Test
    void moreThanAThousandListenersMayBlockOnCallsOfTheirOwn() {
        int calls = 1100;
        CountDownLatch allRunning = new CountDownLatch(calls);
        clientLanes.add(LaneSettings.builder("back").route("back", delivery -> {}));
        listen("nested", delivery -> {
                    allRunning.countDown();
                    allRunning.await();
                    server.send(RdmaCall.request("back"), EMPTY, reply -> "")
                            .thenApply(String::trim)
                            .join();
                })
                .concurrency(calls);
        start();
        assertThat(CompletableFuture.allOf(IntStream.range(0, calls)
                        .mapToObj(i -> request("nested", ""))
                        .toArray(CompletableFuture[]::new)))
                .succeedsWithin(Duration.ofSeconds(20));
    }

    @Test
    void chainedCodeStartsWithNoInterruptAndNoInheritedValue() {
        InheritableThreadLocal<String> user = new InheritableThreadLocal<>();
        user.set("whoever started it");
        serverLanes.get(0).paused(true);
        start();
        List<CompletableFuture<String>> seen = IntStream.range(0, 100)
                .mapToObj(i -> request("echo", "").thenApply(unused -> {
                    String state = user.get() + " " + Thread.currentThread().isInterrupted();
                    Thread.currentThread().interrupt();
                    return state;
                }))
                .toList();
        lanes.get("echo").resume();
        until(() -> seen.stream().allMatch(CompletableFuture::isDone));
        assertThat(seen).map(CompletableFuture::join).containsOnly("null false");
    }
}
