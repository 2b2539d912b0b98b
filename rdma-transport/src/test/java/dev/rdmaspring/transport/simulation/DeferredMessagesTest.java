package dev.rdmaspring.transport.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.RdmaBatchHandler;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaDelivery;
import dev.rdmaspring.transport.RdmaHandler;
import dev.rdmaspring.transport.RdmaLane;
import dev.rdmaspring.transport.RdmaResponder;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a deferred message holds, and how it gives that up when nobody answers it. */
class DeferredMessagesTest {
    private static final RdmaCall CALL = RdmaCall.request("later");

    private final Scene scene = new Scene();
    private final List<String> started = new ArrayList<>();
    private final Map<String, RdmaResponder> responders = new HashMap<>();

    private RdmaLane listen(RdmaHandler handler, UnaryOperator<LaneSettings.Builder> tuning) {
        RdmaLane lane = scene.server.endpoint.lane(
                tuning.apply(LaneSettings.builder("later").route("later", handler))
                        .build());
        settle();
        return lane;
    }

    private void defer(RdmaDelivery delivery) {
        started.add(textOf(delivery));
        responders.put(textOf(delivery), delivery.defer());
    }

    private static String textOf(RdmaDelivery delivery) {
        return new String(delivery.payloadBytes(), StandardCharsets.UTF_8).strip();
    }

    private CompletableFuture<?> send(RdmaCall call, String text) {
        return scene.client.endpoint.send(call, text.getBytes(StandardCharsets.UTF_8), reply -> true);
    }

    private void sendAll(RdmaCall call, String... texts) {
        for (String text : texts) {
            CompletableFuture<?> unused = send(call, text);
        }
        settle();
    }

    private static RdmaCall keyed(String key) {
        return CALL.withHeaders(Map.of(RdmaCall.KEY_HEADER, key));
    }

    private void complete(String text) {
        responders.get(text).complete();
        settle();
    }

    private void settle() {
        scene.world.runFor(50 * World.MILLIS);
    }

    @ParameterizedTest
    @ValueSource(strings = {"deadline", "cancel", "close", "kill"})
    void aMessageThatNobodyAnswersEndsWhenItsSenderStopsWaiting(String how) {
        List<String> cancelled = new ArrayList<>();
        RdmaLane lane = listen(
                delivery -> {
                    defer(delivery);
                    if (textOf(delivery).equals("told")) {
                        delivery.onAbandoned(() -> cancelled.add("told"));
                    }
                },
                settings -> settings);
        RdmaCall call = CALL.withTimeout(Duration.ofSeconds(how.equals("deadline") ? 1 : 3600));
        List<CompletableFuture<?>> calls = List.of(send(call, "plain"), send(call, "told"));
        settle();
        assertThat(lane.running()).isEqualTo(2);

        switch (how) {
            case "cancel" -> calls.forEach(each -> each.cancel(false));
            case "close" -> scene.client.close();
            // With the sender frozen, only the receiver's own timer can end them.
            case "deadline" -> scene.client.freeze(2 * World.SECONDS);
            default -> scene.client.kill();
        }
        scene.world.runFor(how.equals("kill") ? 120 * World.SECONDS : 1500 * World.MILLIS);

        assertThat(lane.running()).isZero();
        assertThat(cancelled).containsExactly("told");
        complete("plain");
        scene.finish();
    }

    @Test
    void anAbandonedDeliveryThatIsStillReadDoesNotBecomeAnotherMessage() {
        List<RdmaDelivery> kept = new ArrayList<>();
        listen(
                delivery -> {
                    delivery.deferInOrder();
                    kept.add(delivery);
                },
                settings -> settings);
        sendAll(CALL.withTimeout(Duration.ofMillis(10)), "old");
        CompletableFuture<?> next = send(CALL, "new");
        settle();

        kept.get(0).complete();
        settle();
        assertThat(kept).extracting(DeferredMessagesTest::textOf).containsExactly("old", "new");
        assertThat(next).isNotDone();
    }

    @ParameterizedTest
    @CsvSource({"WORKER, 1", "WORKER, 2", "INLINE, 1", "INLINE, 2"})
    void aConcurrencyThatIsSetBoundsDeferredMessages(Dispatch dispatch, int concurrency) {
        listen(this::defer, settings -> settings.dispatch(dispatch).concurrency(concurrency));
        sendAll(CALL, "1", "2", "3", "4");
        assertThat(started).hasSize(concurrency);
        complete("1");
        assertThat(started).hasSize(concurrency + 1);
    }

    @Test
    void aBatchCountsAsOneCallUntilAllOfItHasFinished() {
        RdmaLane lane = listen(
                new RdmaBatchHandler() {
                    @Override
                    public int limit() {
                        return 2;
                    }

                    @Override
                    public void onBatch(List<RdmaDelivery> deliveries) {
                        deliveries.forEach(DeferredMessagesTest.this::defer);
                    }
                },
                settings -> settings.concurrency(2).paused(true));
        sendAll(keyed("a"), "1", "2");
        lane.resume();
        settle();
        lane.pause();
        sendAll(CALL, "3", "4", "5", "6");
        lane.resume();
        settle();
        complete("1");
        assertThat(started).containsExactly("1", "2", "3", "4");
        complete("2");
        assertThat(started).hasSize(6);
    }

    @ParameterizedTest
    @EnumSource
    void leftUnsetTheyOverlapAndStartInOrderExceptThatAKeyWaits(Dispatch dispatch) {
        listen(this::defer, settings -> settings.dispatch(dispatch));
        sendAll(keyed("a"), "a1");
        sendAll(CALL, "1", "2");
        sendAll(keyed("b"), "b1");
        sendAll(keyed("a"), "a2");
        sendAll(CALL, "3");
        assertThat(started).containsExactly("a1", "1", "2", "b1", "3");
        complete("a1");
        assertThat(started).containsExactly("a1", "1", "2", "b1", "3", "a2");
    }

    @Test
    void aMessageThatWaitsForItsTaskKeepsItsKeyButNotItsPartOfTheConcurrency() {
        listen(
                delivery -> {
                    defer(delivery);
                    if (textOf(delivery).equals("a1")) {
                        delivery.schedule(() -> started.add("task"), Duration.ofSeconds(1));
                    }
                },
                settings -> settings.concurrency(2));
        sendAll(keyed("a"), "a1", "a2");
        sendAll(CALL, "1", "2");
        scene.world.runFor(2 * World.SECONDS);
        assertThat(started).containsExactly("a1", "1", "2");
        complete("1");
        assertThat(started).containsExactly("a1", "1", "2", "task");
        complete("a1");
        assertThat(started).endsWith("task", "a2");
    }

    @Test
    void keysThatShareAHashDoNotWaitForEachOther() {
        listen(this::defer, settings -> settings.concurrency(2));
        // These two words have the same 32-bit FNV-1a hash.
        sendAll(keyed("costarring"), "1");
        sendAll(keyed("liquid"), "2");
        assertThat(started).containsExactly("1", "2");
    }

    @ParameterizedTest
    @CsvSource({"5000, 1", "300, 32000"})
    void manyWaitingMessagesOfOneKeyHoldUpNoOtherKey(int count, int size) {
        listen(
                delivery -> {
                    started.add(textOf(delivery));
                    if (started.size() == 1) {
                        responders.put("first", delivery.defer());
                    }
                },
                settings -> settings.concurrency(2));
        List<String> expected = new ArrayList<>();
        List<CompletableFuture<?>> calls = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            expected.add("" + i);
            calls.add(send(keyed("busy"), i + " ".repeat(size)));
        }
        CompletableFuture<?> other = send(keyed("other"), "other");
        scene.world.runFor(5 * World.SECONDS);
        assertThat(other).isCompleted();

        calls.get(7).cancel(false);
        expected.remove("7");
        expected.add(1, "other");
        settle();
        complete("first");
        scene.world.runUntil("all have run", () -> calls.stream().allMatch(CompletableFuture::isDone));
        assertThat(started).isEqualTo(expected);
        scene.finish();
    }
}
