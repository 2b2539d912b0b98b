package dev.rdmaspring.test;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.messaging.PayloadCodec;
import dev.rdmaspring.messaging.RdmaEndpoints;
import dev.rdmaspring.messaging.RdmaSender;
import dev.rdmaspring.messaging.RdmaTemplate;
import dev.rdmaspring.messaging.RdmaTopic;
import dev.rdmaspring.messaging.internal.Buffers;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaDelivery;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaPayload;
import dev.rdmaspring.transport.RdmaResponder;
import dev.rdmaspring.transport.RdmaTransport;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.TopicSettings;
import dev.rdmaspring.transport.TransportSettings;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Plays a remote service or client, and records what it gets. A message with no answer succeeds, and a request with none
 * fails with the code {@code NOT_STUBBED}. Thread-safe.
 */
public final class StubPeer extends FabricHost implements AutoCloseable {
    private final String instanceId;
    /** The name of the application's endpoint. */
    private final String opposite;

    private final EndpointSettings settings;
    private final @Nullable String principal;
    private final PayloadCodec codec;
    private final Script script;
    private final List<String> patterns = new ArrayList<>();
    private @Nullable RdmaTransport transport;
    private @Nullable RdmaEndpoint endpoint;

    private StubPeer(
            SimulatedFabric fabric,
            Machine machine,
            String opposite,
            EndpointSettings settings,
            @Nullable String principal,
            PayloadCodec codec) {
        super(fabric, machine);
        this.opposite = opposite;
        this.instanceId = settings.name();
        this.settings = settings;
        this.principal = principal;
        this.codec = codec;
        script = new Script(codec, this::endpoint, settings.framing() == Framing.RAW);
    }

    static StubPeer opposite(
            SimulatedFabric fabric, String endpoint, int index, String name, @Nullable String principal) {
        Network network = fabric.network;
        Machine home = fabric.home();
        EndpointSettings theirs = home.endpoints.get(endpoint);
        if (theirs == null) {
            throw new IllegalArgumentException(
                    "The application has no endpoint '%s'. It has %s.".formatted(endpoint, home.endpoints.keySet()));
        }
        if (principal != null && theirs.ssl() == null) {
            throw new IllegalArgumentException(
                    "Endpoint '%s' has no TLS, so its peers have no principal. Set its ssl.bundle."
                            .formatted(endpoint));
        }
        EndpointSettings.Builder ours = theirs.toBuilder(name)
                .device(null)
                .polling(null)
                .peerSource(null)
                .localAddress(null)
                .listen(null)
                .connect(List.of())
                .multicast(List.of())
                .regions(List.of())
                // The application's lists name its peers, and would shut it out of the stub's topics.
                .topics(theirs.topics().stream()
                        .map(topic -> new TopicSettings(topic.pattern(), topic.whenSlow(), topic.retain()))
                        .toList());
        Machine machine = null;
        List<InetSocketAddress> targets = Stream.concat(
                        theirs.connect().stream(),
                        Stream.ofNullable(theirs.peerSource()).flatMap(source -> source.get().stream()))
                .toList();
        if (targets.isEmpty()) {
            ours.connect(List.of(wayTo(network, home, theirs)));
        } else if (index < 0 || index >= targets.size()) {
            throw new IllegalArgumentException(
                    "Endpoint '%s' dials %s, so there is no index %d.".formatted(endpoint, targets, index));
        } else {
            InetSocketAddress address = new InetSocketAddress(
                    network.resolve(targets.get(index)), targets.get(index).getPort());
            if (address.getAddress().isMulticastAddress()) {
                ours.multicast(List.of(address));
            } else {
                ours.listen(address);
                machine = network.ownerOf(address.getAddress());
            }
        }
        return new StubPeer(
                fabric,
                machine != null ? machine : network.add(name),
                endpoint,
                ours.build(),
                principal,
                home.codec.get());
    }

    private static InetSocketAddress wayTo(Network network, Machine home, EndpointSettings theirs) {
        InetSocketAddress listen = theirs.listen();
        if (!theirs.multicast().isEmpty()) {
            return theirs.group(theirs.multicast().get(0));
        }
        if (listen == null || listen.getPort() == 0) {
            throw new IllegalArgumentException(
                    "Endpoint '%s' has no fixed port for a stub to dial. Give it one; simulated ports are never taken."
                            .formatted(theirs.name()));
        }
        String device = theirs.device() == null ? null : home.deviceNames.get(theirs.device());
        return listen.getAddress().isAnyLocalAddress()
                ? new InetSocketAddress(network.device(home, device).addresses().get(0), listen.getPort())
                : listen;
    }

    /** Its instance id, which stays the same across restarts. */
    public String instanceId() {
        return instanceId;
    }

    /**
     * Answers a route with what the function makes of each payload. Null is no value, and an exception fails the caller. As
     * for a listener, an {@code RdmaBuffer} that the function takes is valid until it returns, and one that it returns is closed.
     */
    public <T> StubPeer on(String route, Class<T> payloadType, Function<? super T, ? extends @Nullable Object> answer) {
        return script(route, (message, delivery) -> {
            Object value = answer.apply(
                    payloadType == RdmaBuffer.class && delivery instanceof RdmaPayload content
                            ? payloadType.cast(content.buffer())
                            : message.payload(payloadType));
            boolean streams = false;
            try {
                streams = script.reply(delivery, value);
            } finally {
                Buffers.discard(streams ? null : value);
            }
        });
    }

    /** Answers a route with one value. An {@code RdmaBuffer} stays the caller's, who closes it after its last use. */
    public StubPeer reply(String route, Object value) {
        return script(route, (message, delivery) -> script.reply(delivery, value));
    }

    /** Fails each message of a route, as a listener that throws {@code RdmaListenerException} does. */
    public StubPeer fail(String route, String errorCode, String text) {
        return script(route, (message, delivery) -> delivery.fail(Reason.LISTENER, errorCode, text));
    }

    /** Takes each message of a route and never finishes it. */
    public StubPeer hang(String route) {
        return script(route, (message, responder) -> {
            if (responder instanceof RdmaDelivery delivery) {
                delivery.defer();
            }
        });
    }

    private StubPeer script(String route, BiConsumer<ReceivedMessage, RdmaResponder> answer) {
        script.answers.put(route, answer);
        return this;
    }

    /** What it has received so far, in order; at most the last 100,000. */
    public List<ReceivedMessage> received() {
        return script.received();
    }

    /**
     * Waits until it has received that many, and returns all that it has.
     *
     * @throws AssertionError after 10 s
     */
    public List<ReceivedMessage> awaitReceived(int count) {
        return script.await(count);
    }

    /** Sends to a route of the application. */
    public RdmaSender to(String route) {
        return template().to(instanceId, route);
    }

    /** Publishes to the application.  */
    public RdmaTopic topic(String topic) {
        return template().topic(instanceId, topic);
    }

    /** Records the application's messages of these topics, in this run and later ones. Each has its topic as its route. */
    public synchronized StubPeer subscribe(String pattern) {
        subscribe(endpoint(), pattern);
        patterns.add(pattern);
        return this;
    }

    private void subscribe(RdmaEndpoint run, String pattern) {
        run.subscribe(LaneSettings.builder(pattern).route(pattern, script).build());
    }

    private synchronized RdmaTemplate template() {
        return new RdmaTemplate(new RdmaEndpoints(requireNonNull(transport, "The stub is stopped"), List.of()), codec);
    }

    /** The endpoint of its current run, for example to offer a region. */
    public synchronized RdmaEndpoint endpoint() {
        return requireNonNull(endpoint, "The stub is stopped");
    }

    /**
     * Ends its run, if it has one, and starts another. What it had not finished fails as {@code UNKNOWN}. Returns once it
     * is connected with the application, unless a fault of the test's making or a stopped application prevents that.
     *
     * @throws AssertionError if they have not connected after 10 s
     */
    public void restart() {
        StubConnection connection = new StubConnection(fabric, machine, opposite);
        connection.await(startRun());
    }

    private synchronized RdmaEndpoint startRun() {
        close();
        transport = new AdaptedTransport(
                network,
                machine,
                TransportSettings.builder().instanceId(instanceId).build(),
                machine.codec,
                principal);
        RdmaEndpoint made = transport.endpoint(settings);
        endpoint = made;
        made.lane(LaneSettings.builder(instanceId).route("", script).build());
        patterns.forEach(pattern -> subscribe(made, pattern));
        try {
            made.start();
        } catch (RdmaException e) {
            close();
            throw e;
        }
        return made;
    }

    /** Ends its run. */
    @Override
    public synchronized void close() {
        if (transport != null) {
            transport.close();
            transport = null;
            endpoint = null;
        }
    }
}
