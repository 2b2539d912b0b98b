package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** The promises that span the peers of an endpoint, when those are on different loops. */
abstract class SpreadBehaviour extends CrowdRig {
    /** Makes the paths of later clients break by themselves, where {@link Medium#cutLinks()} cannot break them. */
    void expectCuts() {}

    @Test
    void cutsLoseAndReorderNothingEitherWayAndEachSessionKeepsItsLoop() {
        expectCuts();
        AtomicInteger arrived = new AtomicInteger();
        List<Traffic> ups = new ArrayList<>();
        List<Traffic> downs = new ArrayList<>();
        for (int i = 0; i < CLIENTS; i++) {
            ups.add(new Traffic(1, 2000, 500_000, count -> {
                if (arrived.incrementAndGet() % 8000 == 1000) {
                    medium.cutLinks();
                }
            }));
            downs.add(new Traffic(1, 2000, 500_000, count -> {}));
        }
        listen(
                "up",
                delivery ->
                        ups.get(Integer.parseInt(delivery.peer().instanceId())).onMessage(delivery));
        startServer(0);
        for (int i = 0; i < CLIENTS; i++) {
            join("" + i, LaneSettings.builder("down").route("down", downs.get(i)));
        }
        List<String> before = loops();

        IntStream.range(0, CLIENTS)
                .mapToObj(i -> CompletableFuture.allOf(
                        ups.get(i).send(crowd.get(i), "up"),
                        downs.get(i).send(server, RdmaCall.send("down").toPeer("" + i))))
                .toList()
                .forEach(CompletableFuture::join);

        ups.forEach(Traffic::assertAllArrived);
        downs.forEach(Traffic::assertAllArrived);
        assertThat(Set.copyOf(before)).hasSizeGreaterThan(1);
        assertThat(loops()).isEqualTo(before);
        assertThat(server.counters().reconnects()).isGreaterThanOrEqualTo(CLIENTS);
        until(() -> server.counters().queuedBytes() == 0);
    }

    @Test
    void aLanesPauseAndConcurrencyHoldOverAllLoops() {
        AtomicInteger inside = new AtomicInteger();
        AtomicInteger most = new AtomicInteger();
        CountDownLatch pair = new CountDownLatch(2);
        listen("work", delivery -> {
                    most.accumulateAndGet(inside.incrementAndGet(), Math::max);
                    pair.countDown();
                    pair.await();
                    LockSupport.parkNanos(100_000);
                    inside.decrementAndGet();
                })
                .concurrency(2)
                .paused(true);
        startCrowd();

        List<CompletableFuture<String>> results = IntStream.range(0, 20)
                .mapToObj(i -> askFromAll("work"))
                .flatMap(List::stream)
                .toList();
        until(() -> server.counters().messagesReceived() == 21 * CLIENTS);
        assertThat(most).hasValue(0);
        lanes.get("work").resume();

        results.forEach(CompletableFuture::join);
        assertThat(most).hasValue(2);
        assertThat(lanes.get("work").running()).isZero();
    }

    @Test
    void messagesThatWereSentBeforeTheStartReachPeersOfEveryLoopOneByOne() {
        RdmaTransport transport = createTransport(
                TransportSettings.builder()
                        .provider(providerSetting())
                        .threads(threads)
                        .build(),
                true);
        transports.add(transport);
        server = transport.endpoint(
                serverSettings.listen(new InetSocketAddress(serverAddress(), 0)).build());
        List<String> heard = new CopyOnWriteArrayList<>();
        List<CompletableFuture<?>> results = new ArrayList<>();
        for (int i = 0; i < CLIENTS; i++) {
            RdmaCall call = RdmaCall.send("tell").toPeer("c" + i);
            IntStream.range(0, 20).forEach(unused -> results.add(server.send(call, bytes("one"), reply -> null)));
        }

        server.start();
        for (int i = 0; i < CLIENTS; i++) {
            join("c" + i, LaneSettings.builder("tell").route("tell", delivery -> heard.add(text(delivery))));
        }

        results.forEach(CompletableFuture::join);
        assertThat(heard).hasSize(20 * CLIENTS).containsOnly("one");
    }

    @Test
    void aBatchMayHoldMessagesFromSeveralLoops() {
        List<Integer> sizes = new CopyOnWriteArrayList<>();
        listen("batch", new RdmaBatchHandler() {
                    @Override
                    public int limit() {
                        return CLIENTS;
                    }

                    @Override
                    public void onBatch(List<RdmaDelivery> batch) {
                        sizes.add(batch.size());
                    }
                })
                .paused(true);
        startCrowd();
        List<CompletableFuture<String>> results = askFromAll("batch");
        // Each client's next message is offered after that one.
        awaitCrowd();

        lanes.get("batch").resume();

        results.forEach(CompletableFuture::join);
        assertThat(sizes).containsExactly(CLIENTS);
    }

    @Test
    void anInlineLaneKeepsTheEndpointOnOneLoop() {
        listen("inline", delivery -> {}).dispatch(Dispatch.INLINE);
        startCrowd();

        assertThat(Set.copyOf(loops())).hasSize(1);
    }

    @Test
    void memoryForOnlyOneLoopKeepsTheEndpointThere() {
        serverSettings.maxPending(3 << 20);
        startCrowd();

        assertThat(Set.copyOf(loops())).hasSize(1);
    }

    @Test
    void anInlineLaneOrARegionThatComesLaterServesAllLoopsFromOne() {
        startCrowd();
        server.lane(LaneSettings.builder("inline")
                .dispatch(Dispatch.INLINE)
                .route("inline", delivery -> delivery.reply(bytes(loopName()), Map.of()))
                .build());
        server.regions().offer(new RegionSettings("count", 8, Set.of(Access.ATOMIC)));
        // A peer hears of the region after the lane.
        crowd.forEach(each -> until(() -> each.regions()
                .lookUp("count")
                .handle((region, thrown) -> thrown == null)
                .join()));

        assertThat(askFromAll("inline").stream().map(CompletableFuture::join).distinct())
                .hasSize(1);
        assertThat(crowd.stream()
                        .map(each -> each.regions()
                                .lookUp("count")
                                .join()
                                .fetchAndAdd(0, 1)
                                .join()))
                .containsExactlyElementsOf(LongStream.range(0, CLIENTS).boxed().toList());
        assertThat(Set.copyOf(loops())).hasSizeGreaterThan(1);
    }

    @Test
    void maxConnectionsCountsThePeersOfAllLoops() {
        serverSettings.maxConnections(CLIENTS);
        List<PeerEvent.Type> events = new CopyOnWriteArrayList<>();
        startServer(0);
        server.observePeers(event -> events.add(event.type()));
        IntStream.range(0, CLIENTS).forEach(i -> join("c" + i));
        until(() -> events.size() == CLIENTS);
        events.clear();

        RdmaEndpoint late = join("late");
        until(() -> late.status().lastFailure() != null);
        assertThat(late.status().lastFailure().description()).contains("max-connections");
        crowd.get(0).close();

        assertThat(ask(server, RdmaCall.request("who").toPeer("late")).join()).isEqualTo("late");
        until(() -> events.size() == 2);
        assertThat(events).containsExactlyInAnyOrder(PeerEvent.Type.LOST, PeerEvent.Type.CONNECTED);
    }

    @Test
    void pushesWaitForAPeerAndThenTakeTurnsOverAllLoops() {
        serverSettings.balance(Balance.ROUND_ROBIN);
        startServer(0);
        CompletableFuture<String> any = ask(server, RdmaCall.request("who"));
        CompletableFuture<String> named = ask(server, RdmaCall.request("who").toPeer("c7"));
        failureOf(
                ask(server, RdmaCall.request("who").withTimeout(Duration.ofMillis(20))),
                Outcome.NOT_SENT,
                Reason.NO_PEER);

        IntStream.range(0, CLIENTS).forEach(i -> join("c" + i));

        assertThat(any.join()).startsWith("c");
        assertThat(named.join()).isEqualTo("c7");
        crowd.forEach(
                each -> ask(server, RdmaCall.request("who").toPeer(each.name())).join());
        assertThat(crowd.stream()
                        .map(each -> ask(server, RdmaCall.request("who")).join()))
                .hasSize(CLIENTS)
                .doesNotHaveDuplicates();
    }

    @Test
    void pushesThatStoppingPeersGiveBackMoveOnInOrder() {
        serverSettings.balance(Balance.FAILOVER);
        List<Integer> ran = new CopyOnWriteArrayList<>();
        RdmaHandler note = delivery -> ran.add(Integer.valueOf(text(delivery)));
        startServer(0);
        join("first", LaneSettings.builder("job").route("job", note).paused(true));
        List<CompletableFuture<?>> results = new ArrayList<>();

        for (int i = 0; i < CLIENTS; i++) {
            RdmaEndpoint holder = crowd.get(i);
            until(() -> holder.status().state() == EndpointStatus.State.UP);
            join("c" + i, LaneSettings.builder("job").route("job", note).paused(i < CLIENTS - 1));
            CompletableFuture<Void> stopped = holder.drain(Duration.ofSeconds(30));
            // These race with the news that the holder is stopping.
            for (int n = 0; n < 50; n++) {
                results.add(server.send(RdmaCall.send("job"), bytes("" + results.size()), reply -> null));
                LockSupport.parkNanos(10_000);
            }
            stopped.join();
        }

        results.forEach(CompletableFuture::join);
        assertThat(ran).hasSize(results.size()).isSorted();
    }

    @Test
    void aPushEndsByItsDeadlineItsCancellationOrTheClose() {
        startServer(0);
        IntStream.range(0, CLIENTS)
                .forEach(i -> join(
                        "c" + i,
                        LaneSettings.builder("paused")
                                .route("paused", delivery -> {})
                                .paused(true)));
        List<RdmaCall> calls = crowd.stream()
                .map(each -> RdmaCall.send("paused").toPeer(each.name()))
                .toList();
        List<CompletableFuture<String>> cancelled =
                calls.stream().map(call -> ask(server, call)).toList();
        List<CompletableFuture<String>> kept =
                calls.stream().map(call -> ask(server, call)).toList();
        CompletableFuture<String> waiting = ask(server, RdmaCall.send("paused").toPeer("nobody"));
        until(() -> server.counters().messagesSent() == 2 * CLIENTS);

        cancelled.forEach(future -> future.cancel(false));
        calls.stream()
                .map(call -> ask(server, call.withTimeout(Duration.ofMillis(500))))
                .toList()
                .forEach(future -> failureOf(future, Outcome.UNKNOWN, Reason.DEADLINE));
        until(() -> server.counters().sendFailures(Outcome.UNKNOWN) == 2 * CLIENTS);
        transports.get(0).close();

        kept.forEach(future -> failureOf(future, Outcome.UNKNOWN, Reason.CLOSED));
        failureOf(waiting, Outcome.NOT_SENT, Reason.CLOSED);
        assertThat(server.counters().queuedBytes()).isZero();
    }

    @Test
    void pushesToAllLoopsShareOneMaxPending() {
        serverSettings
                .maxMessageSize(64 << 10)
                .maxPending(1 << 20)
                .maxBlock(Duration.ZERO)
                .balance(Balance.ROUND_ROBIN);
        startServer(0);
        IntStream.range(0, CLIENTS)
                .forEach(i -> join(
                        "c" + i,
                        LaneSettings.builder("paused")
                                .route("paused", delivery -> {})
                                .paused(true)));
        awaitCrowd();

        List<CompletableFuture<Object>> results = IntStream.range(0, 100)
                .mapToObj(i -> server.send(RdmaCall.send("paused"), new byte[16 << 10], reply -> null))
                .toList();

        failureOf(results.get(99), Outcome.NOT_SENT, Reason.BACK_PRESSURE);
        assertThat(server.counters().queuedBytes()).isBetween(400L << 10, 600L << 10);
    }

    @Test
    void aDrainWaitsForTheAnswersOnEveryLoop() {
        Queue<RdmaResponder> pending = new ConcurrentLinkedQueue<>();
        listen("later", delivery -> pending.add(delivery.defer()));
        startCrowd();
        List<CompletableFuture<String>> results = askFromAll("later");
        until(() -> pending.size() == CLIENTS);

        CompletableFuture<Void> drained = server.drain(Duration.ofMinutes(5));
        until(() -> crowd.stream().allMatch(each -> each.status().state() == EndpointStatus.State.DOWN));
        assertThat(drained).isNotDone();
        pending.forEach(responder -> responder.reply(new byte[300_000], Map.of()));
        drained.join();
        server.close();

        assertThat(results).allSatisfy(result -> assertThat(result.join()).hasSize(300_000));
    }

    @Test
    void clientsWithOneInstanceIdAreKeptApartOnAnyLoops() {
        serverSettings.peerTimeout(Duration.ofSeconds(2));
        startServer(0);
        IntStream.range(0, 4).forEach(i -> join("twin"));
        awaitCrowd();
        failureOf(ask(server, RdmaCall.request("who").toPeer("twin")), Outcome.NOT_SENT, Reason.NO_PEER);
        assertThat(server.status().conflicts()).hasSize(1);
        server.toAll(RdmaCall.request("who"))
                .values()
                .forEach(call -> ask(server, call).join());
        assertThat(crowd).allMatch(client -> client.counters().messagesReceived() == 2);
    }
}
