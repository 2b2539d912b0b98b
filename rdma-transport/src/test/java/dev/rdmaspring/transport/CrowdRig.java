package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A listening endpoint on three loops, and many clients, each in a transport of its own. */
abstract class CrowdRig extends MessagingRig {
    /** With this many, a run has them all on one loop once in 14 million. */
    static final int CLIENTS = 16;

    final List<RdmaEndpoint> crowd = new ArrayList<>();

    CrowdRig() {
        threads = 3;
        serverSettings.maxMessageSize(1 << 20).bufferSize(4096).bufferCount(8);
        // An executor that runs the handler at once does so on the loop that the message came by.
        listen("loop", delivery -> delivery.reply(bytes(loopName()), Map.of())).executor(Runnable::run);
    }

    static String loopName() {
        return Thread.currentThread().getName().replaceAll("-\\d+$", "");
    }

    /** Starts a client, which answers "who" with its instance id. */
    RdmaEndpoint join(String id, LaneSettings.Builder... more) {
        RdmaTransport transport = createTransport(
                TransportSettings.builder()
                        .provider(providerSetting())
                        .polling(Polling.EVENT)
                        .instanceId(id)
                        .build(),
                false);
        transports.add(transport);
        RdmaEndpoint endpoint = transport.endpoint(EndpointSettings.builder(id)
                .connect(List.of(pathTo(server.localAddress())))
                .localAddress(localAddressSetting())
                .bufferSize(4096)
                .bufferCount(8)
                .build());
        endpoint.lane(LaneSettings.builder("who")
                .route("who", delivery -> delivery.reply(bytes(id), Map.of()))
                .build());
        Stream.of(more).forEach(lane -> endpoint.lane(lane.build()));
        endpoint.start();
        crowd.add(endpoint);
        return endpoint;
    }

    void startCrowd() {
        startServer(0);
        IntStream.range(0, CLIENTS).forEach(i -> join("c" + i));
        awaitCrowd();
    }

    void awaitCrowd() {
        crowd.forEach(each -> ask(each, RdmaCall.request("loop")).join());
    }

    static CompletableFuture<String> ask(RdmaEndpoint from, RdmaCall call) {
        return from.send(call, EMPTY, reply -> reply.hasValue() ? text(reply) : null);
    }

    List<CompletableFuture<String>> askFromAll(String route) {
        return crowd.stream().map(each -> ask(each, RdmaCall.request(route))).toList();
    }

    /** The loop of each client's connection. */
    List<String> loops() {
        return crowd.stream()
                .map(each -> ask(each, RdmaCall.request("loop")).join())
                .toList();
    }

    @Test
    void connectionsAreOnSeveralLoopsAndShowAsOneEndpoint() {
        startCrowd();

        assertThat(Set.copyOf(loops())).hasSizeGreaterThan(1).allMatch(name -> name.startsWith("rdma-loop-"));
        for (RdmaEndpoint each : crowd) {
            assertThat(ask(server, RdmaCall.request("who").toPeer(each.name())).join())
                    .isEqualTo(each.name());
        }
        assertThat(server.status().state()).isEqualTo(EndpointStatus.State.UP);
        assertThat(server.status().connections()).hasSize(CLIENTS);
        assertThat(server.peers()).hasSize(CLIENTS);
        assertThat(server.counters().connections(provider())).isEqualTo(CLIENTS);
        assertThat(server.counters().messagesReceived()).isEqualTo(3 * CLIENTS);
        assertThat(server.counters().messagesSent()).isEqualTo(3 * CLIENTS);
    }
}
