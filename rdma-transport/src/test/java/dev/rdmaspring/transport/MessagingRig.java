package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A listening and a dialling endpoint, each in a transport of its own. Subclasses of the suite say on what. */
abstract class MessagingRig {
    static final byte[] EMPTY = {};

    final EndpointSettings.Builder serverSettings = EndpointSettings.builder("server");
    final EndpointSettings.Builder clientSettings = EndpointSettings.builder("client");
    final List<LaneSettings.Builder> serverLanes = new ArrayList<>();
    final List<LaneSettings.Builder> clientLanes = new ArrayList<>();
    final Map<String, RdmaLane> lanes = new HashMap<>();
    final List<RdmaTransport> transports = new ArrayList<>();
    Polling polling = Polling.ADAPTIVE;
    int threads = 1;
    RdmaEndpoint server;
    RdmaEndpoint client;

    @RegisterExtension
    final Medium medium = newMedium();

    Medium newMedium() {
        return new Medium();
    }

    final Provider provider() {
        return medium.provider();
    }

    InetAddress serverAddress() {
        return medium.serverAddress();
    }

    final InetAddress clientAddress() {
        return medium.clientAddress();
    }

    /** Shared memory is not asked for: it is what ends get that name no provider and no address of their own. */
    final Provider providerSetting() {
        return provider() == Provider.SHM ? Provider.AUTO : provider();
    }

    final InetSocketAddress localAddressSetting() {
        return provider() == Provider.SHM ? null : new InetSocketAddress(clientAddress(), 0);
    }

    RdmaTransport createTransport(TransportSettings settings, boolean listening) {
        return medium.create(settings, listening);
    }

    /** The address that the client dials to reach the server. */
    InetSocketAddress pathTo(InetSocketAddress address) {
        return address;
    }

    void assertNothingLeft() {
        medium.assertNothingLeft();
    }

    LaneSettings.Builder listen(String route, RdmaHandler handler) {
        LaneSettings.Builder lane = LaneSettings.builder(route).route(route, handler);
        serverLanes.add(lane);
        return lane;
    }

    LaneSettings.Builder listenWithEcho() {
        return listen("echo", delivery -> delivery.reply(delivery.payload(), delivery.headers()));
    }

    void start() {
        startServer(0);
        startClient(server.localAddress());
        await().atMost(Duration.ofSeconds(30))
                .pollInterval(Duration.ofMillis(2))
                .until(() -> client.status().state() == EndpointStatus.State.UP);
    }

    void startServer(int port) {
        server = open(
                "the-server", true, serverSettings.listen(new InetSocketAddress(serverAddress(), port)), serverLanes);
    }

    void startClient(InetSocketAddress address) {
        client = open(
                "the-client",
                false,
                clientSettings.connect(List.of(pathTo(address))).localAddress(localAddressSetting()),
                clientLanes);
    }

    private RdmaEndpoint open(
            String id, boolean listening, EndpointSettings.Builder settings, List<LaneSettings.Builder> wanted) {
        RdmaTransport transport = createTransport(
                TransportSettings.builder()
                        .provider(providerSetting())
                        .polling(polling)
                        .threads(threads)
                        .instanceId(id)
                        .build(),
                listening);
        transports.add(transport);
        RdmaEndpoint endpoint = transport.endpoint(settings.build());
        wanted.stream().map(LaneSettings.Builder::build).forEach(lane -> lanes.put(lane.name(), endpoint.lane(lane)));
        endpoint.start();
        return endpoint;
    }

    CompletableFuture<String> request(String route, String text) {
        return request(RdmaCall.request(route), text);
    }

    CompletableFuture<String> request(RdmaCall call, String text) {
        return client.send(call, bytes(text), reply -> reply.hasValue() ? text(reply) : null);
    }

    static byte[] bytes(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }

    static String text(RdmaPayload message) {
        return new String(message.payloadBytes(), StandardCharsets.UTF_8);
    }

    static RdmaSendException failureOf(CompletableFuture<?> future, Outcome outcome, Reason reason) {
        Throwable thrown = catchThrowable(future::join);
        assertThat(thrown).hasCauseInstanceOf(RdmaSendException.class);
        RdmaSendException failure = (RdmaSendException) thrown.getCause();
        assertThat(List.of(failure.outcome(), failure.reason()))
                .as(failure.getMessage())
                .isEqualTo(List.of(outcome, reason));
        return failure;
    }

    static void until(java.util.concurrent.Callable<Boolean> condition) {
        await().atMost(Duration.ofSeconds(30))
                .pollInterval(Duration.ofMillis(2))
                .until(condition);
    }

    @AfterEach
    void closeEverything() {
        transports.forEach(RdmaTransport::close);
        transports.clear();
        assertNothingLeft();
    }
}
