package dev.rdmaspring.actuate.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.transport.DeviceStatus;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaDevice;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.RdmaTransport;
import dev.rdmaspring.transport.TransportSettings;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.boot.health.contributor.Status;

class DeviceHealthTest {
    private record Unusable(String id) implements RdmaDevice {
        @Override
        public DeviceStatus status() {
            return new DeviceStatus(
                    id, false, List.of(), List.of(), 0, null, new DeviceStatus.Completions(0, 0, 0), List.of());
        }
    }

    @Test
    void anUnusableDeviceIsDownWhenADatagramEndpointHasAQueuePairOnIt() {
        try (RdmaTransport transport = RdmaTransport.create(
                TransportSettings.builder().provider(Provider.SIMULATED).build())) {
            RdmaEndpoint endpoint = transport.endpoint(EndpointSettings.builder("ticks")
                    .qpType(QpType.UD)
                    .listen(new InetSocketAddress("192.0.2.100", 0))
                    .build());
            endpoint.start();
            endpoint.send(RdmaCall.send("tick").to(endpoint.localAddress()), new byte[0], RdmaReply::hasValue)
                    .join();
            String used = await().pollInterval(Duration.ofMillis(5))
                    .until(() -> endpoint.status().queuePairs(), pairs -> !pairs.isEmpty())
                    .get(0)
                    .device();

            assertThat(new DeviceHealth(new Unusable(used), () -> Stream.of(endpoint))
                            .health()
                            .getStatus())
                    .isEqualTo(Status.DOWN);
            assertThat(new DeviceHealth(new Unusable("spare"), () -> Stream.of(endpoint))
                            .health()
                            .getStatus())
                    .isEqualTo(Status.UNKNOWN);
        }
    }
}
