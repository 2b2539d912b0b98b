package dev.rdmaspring.transport.fuzz;

import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaCallback;
import dev.rdmaspring.transport.RdmaDelivery;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaHandler;
import dev.rdmaspring.transport.RdmaLane;
import dev.rdmaspring.transport.RdmaPayload;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.RdmaResponder;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.RdmaStreamHandler;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.TransportSettings;
import dev.rdmaspring.transport.internal.engine.Engine;
import dev.rdmaspring.transport.internal.engine.Platform;
import dev.rdmaspring.transport.internal.session.CreditAudit;
import dev.rdmaspring.transport.internal.simulator.ManualLoop;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;

/** An engine on stub links and virtual time, with an application that listens and sends, and the checks on both. */
final class Subject implements RdmaCallback {
    static final int MAX_SIZE = 100_000;
    static final int MAX_PENDING = 512 << 10;
    static final long MILLIS = 1_000_000;
    static final List<InetSocketAddress> PEERS =
            List.of(new InetSocketAddress("192.0.2.2", 1), new InetSocketAddress("192.0.2.3", 1));
    /** Its own messages, and for each of a few peers the answers that are always allowed and those under way. */
    private static final int MAX_QUEUED = 6 * MAX_PENDING;

    private static final int MAX_PASSES = 10_000;

    final SubjectChannels channels = new SubjectChannels(this);
    final StubFabric fabric;
    final RdmaEndpoint endpoint;
    final List<RdmaLane> lanes = new ArrayList<>();
    final List<String> routes = new ArrayList<>();
    final Set<String> reached = new HashSet<>();
    private final ManualLoop loop;
    private final Engine engine;
    private final ArrayDeque<Runnable> workers = new ArrayDeque<>();
    private final ArrayDeque<Runnable> deferred = new ArrayDeque<>();
    /** The deadlines of the sends that have not ended, by token. */
    private final Map<Long, Long> unended = new HashMap<>();

    private final List<CompletableFuture<byte[]>> futures = new ArrayList<>();
    /** The engine catches what handlers and callbacks throw, so their findings wait here. */
    private Throwable swallowed;

    private long tokens;
    private long now;

    Subject(boolean listens, int packetSize, UnaryOperator<EndpointSettings.Builder> tuning) {
        fabric = new StubFabric(packetSize);
        loop = new ManualLoop(() -> now, 1);
        engine = new Engine(
                TransportSettings.builder()
                        .provider(Provider.SIMULATED)
                        .instanceId("subject")
                        .build(),
                new Platform(
                        "host",
                        provider -> fabric,
                        (name, polling) -> loop,
                        workers::add,
                        new SplittableRandom(1),
                        host -> {
                            throw new java.net.UnknownHostException(host);
                        }));
        EndpointSettings.Builder settings = EndpointSettings.builder("subject")
                .maxMessageSize(MAX_SIZE)
                .maxPending(MAX_PENDING)
                .maxConnections(3)
                .peerTimeout(Duration.ofSeconds(2))
                .resumeWindow(Duration.ofSeconds(2))
                .connectTimeout(Duration.ofSeconds(2));
        endpoint = engine.endpoint(tuning.apply(listens ? settings.listen(StubLink.LOCAL) : settings.connect(PEERS))
                .build());
        addLane("inline", Dispatch.INLINE, 1, this::answerAtOnce);
        addLane("worker", Dispatch.WORKER, 2, message -> message.reply(message.payload(), message.headers()));
        addLane("", Dispatch.WORKER, 1, this::answerLater);
        if (endpoint.settings().qpType() != QpType.UC) {
            channels.subscribe();
        }
        endpoint.start();
        pass(MILLIS);
    }

    private void addLane(String route, Dispatch dispatch, int concurrency, RdmaHandler handler) {
        lanes.add(endpoint.lane(LaneSettings.builder("lane" + lanes.size())
                .dispatch(dispatch)
                .concurrency(concurrency)
                .route(route, (RdmaStreamHandler) message -> guard(() -> {
                    reached.add("delivery");
                    routes.add(message.route());
                    requireWithinLimits(message);
                    Findings.require(message.route().length() <= 255, "a route's name is within its limit");
                    Findings.require(
                            route.isEmpty() || route.equals(message.route()), "a listener sees only its own route");
                    handler.onMessage(message);
                    return null;
                }))
                .build()));
    }

    private void answerAtOnce(RdmaDelivery message) {
        switch (message.payload().remaining() % 4) {
            case 1 -> {
                message.reply(new byte[MAX_SIZE], Map.of());
                now += MILLIS;
            }
            case 2 -> message.fail(Reason.CONVERSION, "code", "No.");
            case 3 -> message.reply(new byte[1], Map.of());
            default -> message.complete();
        }
    }

    private void answerLater(RdmaDelivery message) {
        if (message.kind().isStream()) {
            channels.use(message.acceptStream(), message.kind().receivesStream());
            return;
        }
        RdmaResponder responder = message.defer();
        byte[] payload = message.payloadBytes();
        deferred.add(() -> responder.reply(payload, Map.of()));
    }

    static void requireWithinLimits(RdmaPayload content) {
        Findings.require(content.payload().remaining() <= MAX_SIZE, "a payload is within max-message-size");
        Findings.require(
                content.headers().size() <= (content.headers().containsKey(RdmaCall.GROUP_HEADER) ? 65 : 64),
                "there are at most 64 headers, besides the group that the receiver adds");
    }

    void send(RdmaCall call, int size, long timeoutMillis) {
        unended.put(++tokens, now + timeoutMillis * MILLIS);
        endpoint.send(call.withTimeout(Duration.ofMillis(timeoutMillis)), ByteBuffer.allocate(size), this, tokens);
    }

    CompletableFuture<byte[]> sendForFuture(RdmaCall call, byte[] payload) {
        CompletableFuture<byte[]> future = endpoint.send(call, payload, RdmaReply::payloadBytes);
        futures.add(future);
        return future;
    }

    void cancelOne(Input in) {
        if (!futures.isEmpty()) {
            in.pick(futures).cancel(false);
        }
    }

    void finishDeferred(int count) {
        for (int i = 0; i < count && !deferred.isEmpty(); i++) {
            deferred.remove().run();
        }
    }

    @Override
    public void onSuccess(long token, RdmaReply reply) {
        guard(() -> {
            requireWithinLimits(reply);
            return onEnd(token, reply.hasValue() ? "reply" : "done");
        });
    }

    @Override
    public void onFailure(long token, RdmaSendException failure) {
        guard(() -> {
            Findings.requirePrintable(failure.getMessage() + failure.errorCode());
            Findings.requireClean(failure.failure());
            return onEnd(token, failure.outcome().name());
        });
    }

    private Object onEnd(long token, String how) {
        Findings.require(unended.remove(token) != null, "a send ends only once");
        return reached.add(how);
    }

    void guard(Callable<?> code) {
        try {
            code.call();
        } catch (Exception | AssertionError e) {
            swallowed = e;
        }
    }

    /** Lets time pass in one jump. */
    void pass(long nanos) {
        settle();
        now += nanos;
        long overdue = now - 2 * MILLIS;
        settle();
        Findings.require(
                unended.values().stream().allMatch(deadline -> deadline > overdue), "a send ends by its deadline");
    }

    /** Runs the loop and the workers until neither has anything to do. */
    void settle() {
        check();
        for (int passes = 0; loop.runOnce() > 0 || !workers.isEmpty() || loop.sleepsUntil() <= now; passes++) {
            Findings.require(passes < MAX_PASSES, "the loop comes to rest");
            if (!workers.isEmpty()) {
                workers.remove().run();
            }
        }
        check();
    }

    void check() {
        if (swallowed != null) {
            throw new AssertionError("In a handler or callback: " + swallowed, swallowed);
        }
        RdmaFailure failure = endpoint.status().lastFailure();
        Findings.requireClean(failure);
        if (failure != null) {
            reached.add(failure.cause().name());
        }
        long queued = endpoint.counters().queuedBytes();
        Findings.require(queued >= 0 && queued <= MAX_QUEUED, "outgoing memory is bounded");
        if (fabric.port == null) {
            CreditAudit.assertWithinLimit(endpoint);
        }
    }

    /** Closes the engine, and checks that all it held came back. */
    void close() {
        settle();
        while (!deferred.isEmpty()) {
            finishDeferred(deferred.size());
            settle();
        }
        channels.close();
        settle();
        if (fabric.port == null) {
            CreditAudit.assertNoChannelCredit(endpoint);
        }
        engine.close();
        settle();
        Findings.require(unended.isEmpty() && futures.stream().allMatch(CompletableFuture::isDone), "every send ends");
        Findings.require(endpoint.counters().queuedBytes() == 0, "the budget comes back");
        Findings.require(endpoint.counters().openStreams() == 0, "every stream ends");
        Findings.require(fabric.links.stream().allMatch(link -> link.closed), "every link is closed");
        if (fabric.port == null) {
            CreditAudit.assertBalanced(List.of(endpoint));
        }
    }
}
