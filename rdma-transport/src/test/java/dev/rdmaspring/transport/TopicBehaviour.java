package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Topics, on every provider. The server publishes unless a test says otherwise. */
@SuppressWarnings("FutureReturnValueIgnored") // What the subscribers get shows each outcome.
abstract class TopicBehaviour extends MessagingRig {
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    private final Queue<TopicGap> gaps = new ConcurrentLinkedQueue<>();

    /** What one subscription has heard, as "topic=text", with "(n missed)" before it after a gap. */
    private static final class Heard extends LinkedBlockingQueue<String> implements RdmaHandler {
        private static final long serialVersionUID = 1;

        @Override
        public void onMessage(RdmaDelivery delivery) {
            if (delivery.missed() != 0) {
                add("(" + delivery.missed() + " missed)");
            }
            add(delivery.route() + "=" + text(delivery).strip());
        }

        void expect(String... all) {
            until(() -> size() >= all.length);
            assertThat((Iterable<String>) this).containsExactly(all);
            clear();
        }
    }

    private void govern(String pattern, WhenSlow whenSlow, boolean retain) {
        serverSettings.topics(List.of(new TopicSettings(TopicPattern.of(pattern), whenSlow, retain)));
    }

    private RdmaSubscription subscribe(String pattern, RdmaHandler handler, String matchingTopic) {
        int before = server.subscribers(matchingTopic);
        RdmaSubscription subscription = client.subscribe(
                LaneSettings.builder(pattern).route(pattern, handler).build());
        until(() -> server.subscribers(matchingTopic) > before);
        return subscription;
    }

    private CompletableFuture<Object> publish(String topic, String text) {
        return server.send(RdmaCall.publish(topic), bytes(text), reply -> null);
    }

    @Override
    void start() {
        super.start();
        client.observeGaps(gaps::add);
    }

    @Test
    void eachSubscriptionGetsItsTopicsAndNobodyElseGetsTraffic() {
        start();
        Heard one = new Heard();
        Heard many = new Heard();
        RdmaSubscription first = subscribe("quotes.*", one, "quotes.A");
        subscribe("**.B", many, "B");

        List.of("quotes.A", "quotes.A.B", "news", "quotes.B", "B")
                .forEach(topic -> publish(topic, "1").join());

        one.expect("quotes.A=1", "quotes.B=1");
        many.expect("quotes.A.B=1", "quotes.B=1", "B=1");
        assertThat(server.counters().messagesSent()).isEqualTo(5);
        first.close();
        until(() -> server.subscribers("quotes.A") == 0);
        assertThat(gaps).isEmpty();
    }

    @Test
    void theEndThatListensMaySubscribeAndItsNextMessageIsNotAheadOfThat() {
        listenWithEcho();
        clientLanes.add(LaneSettings.builder("poke")
                .route("poke", delivery -> client.send(RdmaCall.publish("news"), bytes("1"), reply -> null)));
        start();
        Heard heard = new Heard();

        server.subscribe(LaneSettings.builder("news").route("news", heard).build());
        server.send(RdmaCall.send("poke"), EMPTY, reply -> null).join();

        heard.expect("news=1");
    }

    @Test
    void waitingLosesNothingThroughCutsAndSlowsThePublisher() {
        serverSettings.maxMessageSize(100_000).maxPending(512 << 10);
        start();
        Heard heard = new Heard();
        RdmaLane lane = subscribe("a.*", heard, "a.0").lane();
        lane.pause();
        List<String> taken = new ArrayList<>();
        List<CompletableFuture<Object>> futures = new ArrayList<>();
        for (int i = 0; ; i++) {
            String text = i + " ".repeat(i % 40 == 1 ? 70_000 : i % 40 == 2 ? 5000 : 0);
            CompletableFuture<Object> future =
                    server.send(RdmaCall.publish("a." + i % 3).withoutBlocking(), bytes(text), reply -> null);
            if (future.isCompletedExceptionally()) {
                failureOf(future, Outcome.NOT_SENT, Reason.BACK_PRESSURE);
                break;
            }
            futures.add(future);
            taken.add("a." + i % 3 + "=" + i);
        }

        medium.cutLinks();
        lane.resume();

        futures.forEach(CompletableFuture::join);
        heard.expect(taken.toArray(String[]::new));
        assertThat(gaps).isEmpty();
    }

    @ParameterizedTest
    @EnumSource(WhenSlow.class)
    void whatASlowSubscriberMissesIsCountedExactlyAndItGetsTheNewest(WhenSlow policy) {
        govern("a.*", policy, false);
        serverSettings.maxMessageSize(1000).maxPending(policy == WhenSlow.WAIT ? 8 << 20 : 256 << 10);
        start();
        Heard slow = new Heard();
        RdmaLane lane = subscribe("a.*", slow, "a.0").lane();
        lane.pause();
        int count = 2000;

        List<CompletableFuture<Object>> futures = IntStream.range(0, count)
                .mapToObj(i -> server.send(
                        RdmaCall.publish("a." + i % 2)
                                .withTimeout(Duration.ofSeconds(policy == WhenSlow.WAIT ? 2 : 30)),
                        bytes("" + i),
                        reply -> (Object) null))
                .toList();
        long failed = futures.stream()
                .filter(future ->
                        future.handle((value, failure) -> failure != null).join())
                .count();
        lane.resume();
        publish("a.end", "").join();

        until(() -> slow.contains("a.end="));
        List<Integer> numbers = slow.stream()
                .filter(text -> text.matches("a\\.\\d=.*"))
                .map(text -> Integer.valueOf(text.substring(4)))
                .toList();
        assertThat(numbers).isSorted().doesNotHaveDuplicates().hasSizeLessThan(count);
        long missed = (long) count - numbers.size();
        assertThat(client.counters().topicMessagesMissed()).isEqualTo(missed);
        until(() -> gaps.stream().mapToLong(TopicGap::missed).sum() == missed);
        assertThat(slow.stream()
                        .filter(text -> text.startsWith("("))
                        .mapToLong(text -> Long.parseLong(text.replaceAll("\\D", "")))
                        .sum())
                .isEqualTo(missed);
        assertThat(failed).isEqualTo(policy == WhenSlow.WAIT ? missed : 0);
        if (policy != WhenSlow.WAIT) {
            assertThat(numbers).endsWith(count - 2, count - 1);
        }
    }

    @Test
    void aNewSubscriberGetsTheRetainedMessagesAndThenTheUpdatesWithNoGapAndNoRepeat() {
        govern("kept.**", WhenSlow.WAIT, true);
        start();
        List.of("kept.a", "other", "kept.b", "kept.a")
                .forEach(topic -> publish(topic, "" + topic.length()).join());
        Heard heard = new Heard();
        subscribe("*.*", heard, "x.y").lane();
        heard.expect("kept.b=6", "kept.a=6");

        Heard counted = new Heard();
        publish("kept.n.n", "0").join();
        for (int i = 1; i < 600; i++) {
            CompletableFuture<?> unused = publish("kept.n.n", "" + i);
            if (i == 200) {
                client.subscribe(
                        LaneSettings.builder("n").route("kept.n.n", counted).build());
            }
        }

        until(() -> counted.contains("kept.n.n=599"));
        counted.expect(IntStream.range(600 - counted.size(), 600)
                .mapToObj(i -> "kept.n.n=" + i)
                .toArray(String[]::new));
    }

    @Test
    void pausedSubscriptionsLeaveTheMemoryForLargeMessagesToTheOthers() {
        clientSettings.maxMessageSize(200_000).maxPending(512 << 10);
        start();
        Heard paused = new Heard();
        Heard active = new Heard();
        List<RdmaLane> stuck = Stream.generate(
                        () -> subscribe("big", paused, "big").lane())
                .limit(4)
                .toList();
        stuck.forEach(RdmaLane::pause);
        subscribe("big", active, "big");

        List.of("1", "2").forEach(text -> publish("big", text + " ".repeat(190_000)));

        active.expect("big=1", "big=2");
        stuck.forEach(RdmaLane::resume);
        until(() -> paused.size() == 8);
    }

    @Test
    void aListenerThatFailsDefersOrPausesInTheMiddleOfABurstMissesNothing() {
        start();
        Heard heard = new Heard();
        AtomicReference<RdmaLane> lane = new AtomicReference<>();
        lane.set(subscribe(
                        "n",
                        delivery -> {
                            heard.onMessage(delivery);
                            int number = Integer.parseInt(text(delivery));
                            if (number % 100 == 10) {
                                delivery.fail(Reason.LISTENER, null, "No.");
                            } else if (number % 100 == 20) {
                                CompletableFuture<?> unused =
                                        CompletableFuture.runAsync(delivery.deferInOrder()::complete);
                            } else if (number == 530) {
                                lane.get().pause();
                            }
                        },
                        "n")
                .lane());
        RdmaCall call = RdmaCall.publish("n");

        IntStream.range(0, 1000).forEach(i -> server.send(call, bytes("" + i), reply -> null));

        until(() -> lane.get().isPaused() && lane.get().running() == 0);
        assertThat(heard.size()).isEqualTo(531);
        lane.get().resume();
        heard.expect(IntStream.range(0, 1000).mapToObj(i -> "n=" + i).toArray(String[]::new));
        until(() -> lane.get().timing("n").count() == 1000);
    }

    @Test
    void retainedMessagesHaveABound() {
        govern("**", WhenSlow.WAIT, true);
        serverSettings.maxMessageSize(100_000).maxPending(256 << 10);
        start();
        publish("a", "x".repeat(60_000)).join();

        assertThat(failureOf(publish("b", "x".repeat(70_000)), Outcome.NOT_SENT, Reason.BACK_PRESSURE))
                .hasMessageContaining("Retained");
        assertThat(publish("a", "x".repeat(70_000))).succeedsWithin(PATIENCE);
    }

    @Test
    void aSubscriptionReturnsAfterEitherEndRestartsAndTellsOfTheGap() {
        start();
        Heard heard = new Heard();
        subscribe("news", heard, "news");

        client.stop();
        until(() -> server.subscribers("news") == 0);
        client.start();
        until(() -> server.subscribers("news") == 1);
        publish("news", "1").join();
        heard.expect("(-1 missed)", "news=1");
        server.stop();
        server.start();
        until(() -> server.subscribers("news") == 1);
        publish("news", "2").join();
        heard.expect("(-1 missed)", "news=2");
        until(() -> gaps.size() == 2);
        assertThat(gaps)
                .extracting(TopicGap::cause)
                .containsExactly(TopicGap.Cause.RESTARTED, TopicGap.Cause.PEER_LOST);
    }

    @Test
    void aPublisherCopiesOnceHoweverManySubscribeAndItsBufferIsItsOwnAgain() {
        start();
        Queue<Long> stamps = new ConcurrentLinkedQueue<>();
        List<RdmaLane> all = Stream.generate(() -> subscribe(
                                "big", delivery -> stamps.add(BufferBehaviour.stampOf(delivery.buffer())), "big")
                        .lane())
                .limit(5)
                .toList();

        try (RdmaBuffer buffer = BufferBehaviour.stamped(server, BufferBehaviour.LARGE, 7)) {
            server.send(RdmaCall.publish("big"), buffer, reply -> null).join();
            buffer.memory().putLong(0, 8);
        }

        until(() -> stamps.size() == all.size());
        assertThat(stamps).containsOnly(7L);
        boolean rdma = provider() == Provider.VERBS || provider() == Provider.SIMULATED;
        assertThat(server.counters().bytesCopiedOut()).isEqualTo((rdma ? 1L : 6L) * BufferBehaviour.LARGE);
    }

    @Test
    void whatWasPublishedBeforeADrainIsDelivered() {
        start();
        Heard heard = new Heard();
        RdmaLane lane = subscribe("news", heard, "news").lane();
        lane.pause();
        IntStream.range(0, 1000).forEach(i -> publish("news", "" + i));

        CompletableFuture<Void> drained = server.drain(PATIENCE);
        lane.resume();
        drained.join();
        server.close();

        heard.expect(IntStream.range(0, 1000).mapToObj(i -> "news=" + i).toArray(String[]::new));
    }
}
