package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.AbstractMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Whatever one handler's call does, the next call works and the peer learns no secret. */
@Timeout(30)
class HandlerFaultsTest extends LoopbackRig {
    private static final class Unprintable extends RuntimeException {
        private static final long serialVersionUID = 1;

        @Override
        public String getMessage() {
            throw new StackOverflowError();
        }
    }

    private static final Map<String, String> HEADERS_THAT_EXHAUST_MEMORY = new AbstractMap<>() {
        @Override
        public Set<Entry<String, String>> entrySet() {
            throw new OutOfMemoryError("hunter2");
        }
    };

    private static void misbehave(RdmaDelivery delivery) {
        switch (text(delivery)) {
            case "secret" -> throw new IllegalStateException("hunter2", new Exception("hunter2"));
            case "unprintable" -> throw new Unprintable();
            case "cycle" -> {
                Exception inner = new Exception("hunter2");
                RuntimeException outer = new RuntimeException(new Exception(inner));
                inner.initCause(outer.getCause());
                throw outer;
            }
            case "reply" -> delivery.reply(EMPTY, HEADERS_THAT_EXHAUST_MEMORY);
            case "late reply" -> {
                RdmaResponder responder = delivery.defer();
                CompletableFuture<?> unused = inThread(() -> responder.reply(EMPTY, HEADERS_THAT_EXHAUST_MEMORY));
            }
            case "task" ->
                delivery.schedule(
                        () -> {
                            throw new AssertionError("hunter2");
                        },
                        Duration.ZERO);
            case "interrupt" -> Thread.currentThread().interrupt();
            default -> delivery.reply(bytes("interrupted " + Thread.interrupted()), Map.of());
        }
    }

    @ParameterizedTest
    @EnumSource
    void theSenderGetsAClassAndAnIdAndTheNextCallWorks(Dispatch dispatch) {
        listen("work", HandlerFaultsTest::misbehave).dispatch(dispatch);
        start();
        for (String fault : List.of("secret", "unprintable", "cycle", "reply", "late reply", "task")) {
            assertThat(failureOf(request("work", fault), Outcome.FAILED_REMOTELY, Reason.LISTENER))
                    .hasMessageFindingMatch("(Exception|Error|Unprintable) \\(error id [0-9a-f]{12}\\)")
                    .hasMessageNotContaining("hunter2");
            assertThat(request("work", "").join()).isEqualTo("interrupted false");
        }
    }

    @Test
    void theTextTravelsIfTheEndpointSaysSo() {
        listen("work", HandlerFaultsTest::misbehave);
        serverSettings.includeErrorMessage(true);
        start();
        Map.of("secret", "caused by java.lang.Exception: hunter2", "cycle", "hunter2", "unprintable", "Unprintable")
                .forEach((fault, text) -> assertThat(
                                failureOf(request("work", fault), Outcome.FAILED_REMOTELY, Reason.LISTENER))
                        .hasMessageContainingAll("error id", text));
    }

    @ParameterizedTest
    @EnumSource
    void anInterruptFlagDoesNotReachTheNextCall(Dispatch dispatch) {
        listen("work", HandlerFaultsTest::misbehave).dispatch(dispatch).paused(true);
        start();
        CompletableFuture<String> unused = request("work", "interrupt");
        CompletableFuture<String> next = request("work", "");
        until(() -> server.counters().messagesReceived() == 2);
        lanes.get("work").resume();
        assertThat(next.join()).isEqualTo("interrupted false");
    }

    @Test
    void anExecutorThatThrowsAnErrorIsAskedAgain() {
        AtomicBoolean failed = new AtomicBoolean();
        listenWithEcho().executor(task -> {
            if (failed.compareAndSet(false, true)) {
                throw new StackOverflowError();
            }
            new Thread(task).start();
        });
        start();
        assertThat(request("echo", "hello").join()).isEqualTo("hello");
        assertThat(failed).isTrue();
    }
}
