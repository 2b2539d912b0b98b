package dev.rdmaspring.messaging;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rdmaspring.Apps;
import dev.rdmaspring.transport.Quorum;
import dev.rdmaspring.transport.QuorumException;
import dev.rdmaspring.transport.Reason;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class QuorumTest {
    static class Replica {
        @RdmaListener(endpoint = "shop", route = "put")
        void put(byte[] value) {}
    }

    @Test
    void aStuckPeerSlowsNoQuorumThatTheOthersCanMake() {
        try (var healthy = Apps.server(Replica.class);
                var stuck = Apps.server(Replica.class, "rdma.instance-id=stuck");
                var client = Apps.client(
                        healthy,
                        Apps.NoBeans.class,
                        "rdma.endpoints.shop.connect=127.0.0.1:%s,127.0.0.1:%s"
                                .formatted(Apps.port(stuck), Apps.port(healthy)),
                        "rdma.endpoints.shop.max-message-size=100KB",
                        "rdma.endpoints.shop.max-pending=256KB",
                        "rdma.endpoints.shop.max-block=1h",
                        "rdma.endpoints.shop.request-timeout=1h")) {
            RdmaSender sender = client.getBean(RdmaTemplate.class).to("shop", "put");
            sender.sendToQuorum(2, new byte[0]).join();
            RdmaListenerContainer listener =
                    stuck.getBean(RdmaListenerRegistry.class).container("shop.put");
            listener.pause();

            List<Quorum<Void>> writes = Stream.generate(
                            () -> sender.sendToQuorum(1, new byte[10_000]).join())
                    .limit(40)
                    .toList();

            assertThat(writes).allSatisfy(write -> assertThat(write.successes()).containsOnlyKeys("server"));
            assertThat(Apps.failureOf(writes.get(39).calls().get("stuck")).reason())
                    .isEqualTo(Reason.BACK_PRESSURE);
            assertThatThrownBy(() -> sender.withoutBlocking()
                            .sendToQuorum(3, new byte[0])
                            .join())
                    .hasCauseInstanceOf(QuorumException.class);
            listener.resume();
        }
    }
}
