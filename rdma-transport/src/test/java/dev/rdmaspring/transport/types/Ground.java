package dev.rdmaspring.transport.types;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.transport.DeviceSettings;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaDelivery;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaHandler;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.RdmaTransport;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.TransportSettings;
import dev.rdmaspring.transport.faults.Lab;
import dev.rdmaspring.transport.internal.engine.Engine;
import dev.rdmaspring.transport.internal.engine.Platform;
import dev.rdmaspring.transport.internal.link.rdma.RdmaFabric;
import dev.rdmaspring.transport.internal.verbs.jna.LabFixture;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedDevice;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedHost;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedNetwork;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;

/** Two hosts of one provider, and the endpoints that a test has opened on them. */
abstract class Ground implements AutoCloseable {
    final Provider provider;
    final String near;
    final String far;
    final List<DeviceSettings> devices = new ArrayList<>();
    private final List<RdmaTransport> transports = new ArrayList<>();

    Ground(Provider provider, String near, String far) {
        this.provider = provider;
        this.near = near;
        this.far = far;
    }

    static final class Sockets extends Ground {
        Sockets() {
            super(Provider.SOCKET, "127.0.0.1", "127.0.0.1");
        }
    }

    /** Ends that name no provider and no address of their own, as shared memory needs. */
    static final class Shared extends Ground {
        Shared() {
            super(Provider.AUTO, "127.0.0.1", "127.0.0.1");
        }

        @Override
        EndpointSettings.Builder dialling(QpType type, InetSocketAddress... peers) {
            return super.dialling(type, peers).localAddress(null);
        }
    }

    static final class Simulated extends Ground {
        final SimulatedNetwork network = new SimulatedNetwork(1, System::nanoTime);
        final SimulatedHost nearHost = network.addHost("near");
        final SimulatedHost farHost = network.addHost("far");
        final SimulatedDevice nearDevice = nearHost.addDevice("sim0", near, "2001:db8::1");
        final SimulatedDevice farDevice = farHost.addDevice("sim0", far, "2001:db8::2");

        Simulated() {
            super(Provider.SIMULATED, "192.0.2.1", "192.0.2.2");
        }

        @Override
        RdmaTransport create(TransportSettings settings, boolean onFar) {
            return new Engine(
                    settings,
                    Platform.of(settings).withFabrics(kind -> new RdmaFabric((onFar ? farHost : nearHost).open())));
        }

        @Override
        AutoCloseable losing() {
            network.lose(0.05);
            return () -> network.lose(0);
        }

        @Override
        AutoCloseable farMtu1024() {
            farDevice.mtu(1024);
            return () -> farDevice.mtu(4096);
        }

        @Override
        AutoCloseable farCablePulled() {
            farDevice.cut();
            return farDevice::restore;
        }

        @Override
        public void close() {
            super.close();
            assertThat(network.liveObjects()).isEmpty();
        }
    }

    static final class Verbs extends Ground {
        private final LabFixture lab = new LabFixture();

        Verbs() {
            super(Provider.VERBS, "192.0.2.1", "192.0.2.2");
        }

        @Override
        AutoCloseable losing() {
            // At the switch, since a send fails while its own interface changes qdisc, and that ends the queue pair.
            return Lab.stage(
                    "for n in a b; do tc qdisc add dev sw-eth-$n root netem loss 5% limit 100000; done",
                    "for n in a b; do tc qdisc del dev sw-eth-$n root; done");
        }

        @Override
        AutoCloseable farMtu1024() {
            lab.setMtu(lab.server(), 1024);
            return () -> lab.setMtu(lab.server(), 4096);
        }

        @Override
        AutoCloseable farCablePulled() {
            return Lab.stage("lab-link down eth-b", "lab-link up eth-b");
        }

        @Override
        public void close() {
            super.close();
            assertThat(lab.liveObjects()).isEmpty();
        }
    }

    RdmaTransport create(TransportSettings settings, boolean onFar) {
        return RdmaTransport.create(settings);
    }

    AutoCloseable losing() {
        throw new UnsupportedOperationException();
    }

    AutoCloseable farMtu1024() {
        throw new UnsupportedOperationException();
    }

    AutoCloseable farCablePulled() {
        throw new UnsupportedOperationException();
    }

    EndpointSettings.Builder listening(QpType type) {
        return EndpointSettings.builder("far").qpType(type).listen(at(far, 0));
    }

    EndpointSettings.Builder dialling(QpType type, InetSocketAddress... peers) {
        return EndpointSettings.builder("near")
                .qpType(type)
                .localAddress(at(near, 0))
                .connect(List.of(peers));
    }

    /** Starts an endpoint in a transport of its own, on the host that its name says. The handler takes every route. */
    RdmaEndpoint start(EndpointSettings.Builder builder, RdmaHandler handler) {
        RdmaEndpoint endpoint = open(builder);
        if (handler != null) {
            endpoint.lane(LaneSettings.builder("all").route("", handler).build());
        }
        endpoint.start();
        return endpoint;
    }

    RdmaEndpoint open(EndpointSettings.Builder builder) {
        EndpointSettings settings = builder.build();
        RdmaTransport transport = create(
                TransportSettings.builder()
                        .provider(provider)
                        .instanceId(settings.name())
                        .devices(devices)
                        .build(),
                settings.name().equals("far"));
        transports.add(transport);
        return transport.endpoint(settings);
    }

    @Override
    public void close() {
        transports.forEach(RdmaTransport::close);
    }

    static InetSocketAddress at(String host, int port) {
        return new InetSocketAddress(host, port);
    }

    static void echo(RdmaDelivery delivery) {
        delivery.reply(delivery.payload(), delivery.headers());
    }

    static CompletableFuture<String> send(RdmaEndpoint from, RdmaCall call, String text) {
        return from.send(
                call, text.getBytes(UTF_8), reply -> reply.hasValue() ? new String(reply.payloadBytes(), UTF_8) : null);
    }

    static CompletableFuture<byte[]> send(RdmaEndpoint from, RdmaCall call, byte[] bytes) {
        return from.send(call, bytes, RdmaReply::payloadBytes);
    }

    static RdmaSendException failureOf(CompletableFuture<?> future, Outcome outcome, Reason reason) {
        Throwable thrown = catchThrowable(future::join);
        assertThat(thrown).hasCauseInstanceOf(RdmaSendException.class);
        RdmaSendException failure = (RdmaSendException) thrown.getCause();
        assertThat(List.of(failure.outcome(), failure.reason()))
                .as(failure.getMessage())
                .containsExactly(outcome, reason);
        return failure;
    }

    static RdmaFailure awaitFailure(RdmaEndpoint endpoint, Cause cause) {
        return await().atMost(Duration.ofSeconds(30))
                .pollInterval(Duration.ofMillis(5))
                .until(() -> endpoint.status().lastFailure(), failure -> failure != null && failure.cause() == cause);
    }

    static void until(Callable<Boolean> condition) {
        await().atMost(Duration.ofSeconds(30))
                .pollInterval(Duration.ofMillis(5))
                .until(condition);
    }
}
