package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Streams and topics with peers on every loop of an endpoint. */
class SpreadChannelsTest extends LoopbackRig {
    @Test
    void streamsAndTopicsFlowBothWaysOnEveryLoop() {
        threads = 3;
        serverSettings
                .maxMessageSize(1 << 20)
                .topics(List.of(new TopicSettings(TopicPattern.of("down"), WhenSlow.WAIT, true)));
        RdmaHandler numbers = delivery -> delivery.acceptStream()
                .writeAll(
                        IntStream.range(0, 500).boxed(),
                        (Integer i, RdmaStream out) -> out.write(bytes("" + i), Map.of()));
        List<String> expected = IntStream.range(0, 500).mapToObj(i -> "" + i).toList();
        RdmaCall download = RdmaCall.request("numbers").as(RdmaCall.Kind.DOWNLOAD);
        listen("numbers", numbers);
        startServer(0);
        AtomicInteger heardByServer = new AtomicInteger();
        server.subscribe(LaneSettings.builder("up")
                .route("up", delivery -> heardByServer.incrementAndGet())
                .build());
        server.send(RdmaCall.publish("down"), bytes("0"), reply -> null).join();
        List<Queue<String>> heard = new ArrayList<>();
        List<RdmaEndpoint> clients = new ArrayList<>();
        for (int i = 0; i < 12; i++) {
            Queue<String> own = new ConcurrentLinkedQueue<>();
            RdmaEndpoint each = transport(Provider.SOCKET)
                    .endpoint(EndpointSettings.builder("client")
                            .connect(List.of(server.localAddress()))
                            .build());
            each.lane(LaneSettings.builder("numbers").route("numbers", numbers).build());
            each.subscribe(LaneSettings.builder("down")
                    .route("down", delivery -> own.add(text(delivery)))
                    .build());
            each.start();
            heard.add(own);
            clients.add(each);
        }
        until(() -> server.subscribers("down") == 12 && clients.stream().allMatch(each -> each.subscribers("up") == 1));

        expected.stream()
                .skip(1)
                .map(text -> server.send(RdmaCall.publish("down"), bytes(text), reply -> null))
                .toList()
                .forEach(CompletableFuture::join);
        for (RdmaEndpoint each : clients) {
            each.send(RdmaCall.publish("up"), EMPTY, reply -> null).join();
            assertThat(each.openStream(download, ByteBuffer.allocate(0))
                            .items(MessagingRig::text)
                            .toList())
                    .isEqualTo(expected);
        }
        for (RdmaPeer peer : server.peers()) {
            assertThat(server.openStream(download.toPeer(peer), ByteBuffer.allocate(0))
                            .items(MessagingRig::text)
                            .toList())
                    .isEqualTo(expected);
        }

        until(() -> heardByServer.get() == 12 && heard.stream().allMatch(own -> own.size() >= 500));
        assertThat(heard).allSatisfy(own -> assertThat(own).containsExactlyElementsOf(expected));
    }
}
